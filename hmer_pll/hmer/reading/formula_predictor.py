"""What `hmer_pll.load` returns for a formula reader of either design. It needs no PyTorch."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL import Image

from hmer_pll.core.errors import FileError, InputError, require
from hmer_pll.core.io.images import Source
from hmer_pll.core.predictor import Given, Portable, Predictor, Unanswered
from hmer_pll.hmer.data.vocabulary import MARKERS, Vocabulary
from hmer_pll.hmer.latex.commands import TAG, named
from hmer_pll.hmer.latex.comparing import as_read, writable
from hmer_pll.hmer.latex.looks import look
from hmer_pll.hmer.latex.normal_form.captions import from_either
from hmer_pll.hmer.latex.oneof import Tokens, nearest
from hmer_pll.hmer.latex.rendering.printing import to_latex
from hmer_pll.hmer.latex.tree import LatexError, TokenLimits
from hmer_pll.hmer.latex.written_sets import SetError
from hmer_pll.hmer.preprocessing.geometry import Box, Crop
from hmer_pll.hmer.preprocessing.inkml import InkFile
from hmer_pll.hmer.preprocessing.lines import count_lines
from hmer_pll.hmer.preprocessing.picture import Pixels
from hmer_pll.hmer.preprocessing.writing import ImageError
from hmer_pll.hmer.reading.confidence import UNCALIBRATED, alternative_confidences, confidences
from hmer_pll.hmer.reading.decoding import DEFAULT_BEAM, Decoding, Maps, Reader
from hmer_pll.hmer.reading.matching import (
    MOST_ANSWERS,
    UNFITTED,
    Fit,
    match_of,
    rescore_tokens,
    scored_symbols,
)
from hmer_pll.hmer.reading.pages import find_lines
from hmer_pll.hmer.reading.prediction import Alternative, FormulaPrediction, Symbol
from hmer_pll.hmer.reading.prior import Prior

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_EXCERPT_PIXELS = 400_000  # many are held at once, and they serve only to be drawn
_NOT_BY_HAND = named("mathbf boldsymbol mathsf mathtt mathrm")  # an answer may lack these styles
_UNREAD = 48  # tokens by which an answer that matches may be longer than twice the reading


class _Formula(NamedTuple):
    crop: Crop
    box: Box
    excerpt: Image.Image
    unread: list[Box]  # on its whole page


Text = str | Sequence[str]
Found = FormulaPrediction | list[FormulaPrediction]


class FormulaPredictor(Predictor[list[_Formula], Found]):
    """A predictor of formulas, from photos, scans, screenshots and InkML files.

    Attributes:
        beam: How many readings the search follows. 1 is greedy decoding.
        as_is: Treat each image as training did, with no cropping, scaling or evening of the light.
        lines: Take each image for a page, and give a list with a prediction for each of its lines.
    """

    settings = (*Predictor.settings, "beam", "as_is", "lines")

    def __init__(self, reader: Reader, calibration: Mapping[str, Any] | None = None) -> None:
        self.reader, self.calibration = reader, dict(calibration or {})
        if "look" in self.calibration:
            self.reader = replace(reader, statistics=self.calibration["look"])
        if "prior" in self.calibration:
            self.reader = replace(self.reader, prior=Prior(self.calibration["prior"]))
        super().__init__(calibrated="confidence" in self.calibration)
        self._vocabulary = Vocabulary(reader.vocabulary)
        self.beam, self.as_is, self.lines = DEFAULT_BEAM, self.reader.needs_as_is, False
        self._defaults = {n: getattr(self, n) for n in self.settings if n not in Predictor.settings}

    def open(self, path: str) -> Source:
        is_ink = path.lower().endswith(".inkml")
        return InkFile(path, self.max_file_pixels) if is_ink else super().open(path)

    def model_input(self, source: Source, name: str) -> Pixels:
        return self.preprocess(source, name)[0].crop.pixels

    def preprocess(self, source: Source, name: str) -> list[_Formula]:
        picture = source.read("L")
        try:
            if self.lines:
                crops, unread = find_lines(picture, self.reader, self.as_is)
            else:
                crops, unread = [self.reader.preprocess(picture, self.as_is)], []
        except ImageError as error:
            raise FileError(name, str(error)) from None
        formulas = []
        for crop in crops:
            excerpt = picture.crop(box := crop.box_within(picture.size))
            factor = math.ceil(math.sqrt(excerpt.width * excerpt.height / _EXCERPT_PIXELS))
            formulas.append(_Formula(crop, box, excerpt.reduce(factor), unread))
        return formulas

    def predict(self, prepared: Sequence[list[_Formula]]) -> list[Found | Unanswered]:
        require(self.beam > 0, "beam", self.beam, "1 or more")
        images = [formula.crop.pixels for formulas in prepared for formula in formulas]
        decodings = iter(self.reader.read(images, self.beam, self.top or 1, self.batch_size))
        return [self._answer([(one, next(decodings)) for one in formulas]) for formulas in prepared]

    def _answer(self, read: Sequence[tuple[_Formula, Decoding]]) -> Found | Unanswered:
        predictions = [self._prediction(one, decoding) for one, decoding in read if decoding.ids]
        if not predictions:
            problem = f"was not read to its end in {self.reader.max_tokens} tokens"
            return Unanswered(f"{problem}; crop it to one formula")
        for box in [*read[0][0].unread, *(one.box for one, decoding in read if not decoding.ids)]:
            min(predictions, key=lambda found: math.dist(found.box, box)).unread.append(box)
        return predictions if self.lines else predictions[0]

    def _prediction(self, formula: _Formula, decoding: Decoding) -> FormulaPrediction:
        fitted = self.calibration.get("confidence", {})
        weights = fitted.get("greedy" if self.beam == 1 else "beam", UNCALIBRATED)
        (confidence,) = confidences([decoding], weights)
        chances = [confidence, *alternative_confidences(decoding, confidence)][: self.top or 1]
        readings = map(self._vocabulary.decode, [decoding.ids, *decoding.alternatives])
        pairs = zip(readings, chances, strict=False)
        alternatives = [Alternative(tokens, to_latex(tokens), chance) for tokens, chance in pairs]
        tokens, latex, _ = alternatives[0]
        crop, box, excerpt, _ = formula
        symbols = [
            Symbol(tokens[one.position], math.exp(one.log_probability), one.at, one.position)
            for one in scored_symbols(tokens, decoding, crop, box)[:-1]
        ]
        return FormulaPrediction(
            tokens=tokens,
            latex=latex,
            confidence=confidence,
            image=Image.fromarray(crop.pixels),
            symbols=symbols,
            alternatives=alternatives if self.top else [],
            box=box,
            excerpt=excerpt,
            line_count=1 if self.lines else count_lines(crop.pixels),
            crop=crop,
            text_boxes=[crop.box_around(run, box) for run in decoding.prose],
            accept=self.accepts(confidence),
        )

    @property
    def threshold(self) -> float | None:
        """The threshold of `calibrate`, which holds only for the way that it read: the default."""
        usual = all(getattr(self, name) == value for name, value in self._defaults.items())
        return self.calibration.get("accept", {}).get("threshold") if usual else None

    @property
    def match_is_calibrated(self) -> bool:
        return "match" in self.calibration.get("confidence", {})

    def score(self, image: Given | FormulaPrediction, transcription: Text) -> Fit:
        """How well LaTeX, or a list of tokens, fits the picture."""
        return self.expect(image, [transcription]).answers[0]

    def expect(
        self, image: Given | FormulaPrediction, answers: str | Sequence[Text]
    ) -> FormulaPrediction:
        """Read a picture, and add how well these acceptable answers fit it."""
        answers = [answers] if isinstance(answers, str) else answers
        count = len(answers)
        require(0 < count <= MOST_ANSWERS, "The number of answers", count, f"1 to {MOST_ANSWERS}")
        expected = list(map(self._tokens, answers))
        found = image if isinstance(image, FormulaPrediction) else self(image)
        if isinstance(found, list):
            raise InputError("With lines, give each line's prediction in place of the image.")
        fits = self._fits(found, expected)
        lacking = self._vocabulary.unknown(t for f in fits for t in f.tokens)
        return replace(found, answers=fits, unknown=lacking)

    def _fits(self, found: FormulaPrediction, answers: Sequence[Tokens]) -> list[Fit]:
        """Fit each answer to the picture, in whichever spelling suits the model best."""
        read, (crop, box) = tuple(found.tokens), (found.crop, found.box)
        spellings = [_spellings(answer, read, self._vocabulary.known) for answer in answers]
        distinct = list(dict.fromkeys(chain([read], *spellings)))
        rescored = rescore_tokens(self.reader, crop.pixels, distinct, 2 * len(read) + _UNREAD)
        decodings = dict(zip(distinct, rescored, strict=True))
        weights = self.calibration.get("confidence", {}).get("match", UNFITTED)
        matches = {own: match_of(of, decodings[read], weights) for own, of in decodings.items()}
        fits = []
        for answer, own in zip(answers, spellings, strict=True):
            best = max(own, key=matches.__getitem__)
            symbols = scored_symbols(best, decodings[best], crop, box)
            fits.append(Fit(list(best), to_latex(nearest(answer, best)), symbols, matches[best]))
        return fits

    def _tokens(self, text: Text) -> Tokens:
        if not isinstance(text, str):
            tokens = tuple(text)
        else:
            try:
                known = frozenset(self.reader.vocabulary)
                tokens = from_either(text, TokenLimits(), known, MARKERS).sound().tokens
            except (LatexError, SetError) as problem:
                raise InputError(f"The transcription {problem}.") from None
        if not tokens:
            raise InputError("The transcription is empty.")
        return tokens

    def maps(self, prediction: FormulaPrediction) -> Maps:
        return self.reader.maps(np.asarray(prediction.image), prediction.tokens)

    def figures(self, prediction: FormulaPrediction) -> dict[str, "Figure"]:
        from hmer_pll.hmer.reading.figures import draw_maps, draw_symbols  # slow to import

        maps = draw_maps(prediction.image, self.maps(prediction))
        return {"symbols": draw_symbols(prediction)} | maps

    def portable(self) -> Portable:
        kind, engine, settings = self.reader.portable()
        return Portable(kind, engine, settings | {"calibration": self.calibration})


def _spellings(answer: Tokens, read: Tokens, vocabulary: frozenset[str]) -> list[Tokens]:
    """An answer as it was read if that is the same formula, and else as the model may write it."""
    if TAG in read and TAG not in answer:  # an equation's number is no part of it
        answer += read[read.index(TAG) :]
    own = as_read(answer, read, vocabulary)
    looks = (look(own, without) or own for without in (frozenset(), _NOT_BY_HAND))
    return [own] if own == read else [own, *(writable(one, vocabulary) for one in looks)]
