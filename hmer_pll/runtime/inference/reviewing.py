"""Ranking a user's formulas by how much each needs a person, and the page to label them on."""

import logging
from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import partial
from hashlib import sha256
from html import escape
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
from PIL import Image, ImageOps
from tqdm import tqdm

from hmer_pll.core.data.hashes import writing_hash
from hmer_pll.core.errors import FileError
from hmer_pll.core.io.files import write_folder
from hmer_pll.core.io.images import Source
from hmer_pll.core.review.label_file import Cells, LabelFile, label_file
from hmer_pll.core.review.page import Section, Shown, Suspect, review_page
from hmer_pll.core.tables.cells import unmarked
from hmer_pll.core.tables.columns import picked
from hmer_pll.core.tables.json_rows import is_json
from hmer_pll.core.tables.sheets import read_table
from hmer_pll.core.tables.writing import Rows, as_csv
from hmer_pll.hmer.data.formats.label_files.cells import transcription
from hmer_pll.hmer.data.formats.label_files.columns import columns_of
from hmer_pll.hmer.data.formats.label_files.rows import label_sheets
from hmer_pll.hmer.data.formats.labels import Label
from hmer_pll.hmer.data.formats.sources import SourceFinder
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.evaluation.error_analysis import marked
from hmer_pll.hmer.latex.comparing import in_style_of, spelt_as, writable
from hmer_pll.hmer.latex.looks import look
from hmer_pll.hmer.latex.oneof import Tokens, nearest, sets_in
from hmer_pll.hmer.latex.rendering.mathml import to_mathml
from hmer_pll.hmer.latex.rendering.printing import to_latex
from hmer_pll.hmer.preprocessing.geometry import Box, turned_by
from hmer_pll.hmer.reading.correcting import doubt_of, examine, suggest
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.hmer.reading.matching import scored_symbols, worst_of
from hmer_pll.hmer.reading.prediction import FormulaPrediction
from hmer_pll.runtime.inference.labelled import labelled_formulas
from hmer_pll.runtime.inference.latex_table import latex_table
from hmer_pll.runtime.runs.naming import checkpoint_path

log = logging.getLogger(__name__)

Point = tuple[float, float]
Ranking = tuple[Rows, Section, LabelFile, str]  # the last is a summary

_PICTURE = (720, 200)
_READINGS = 4
_progress = partial(tqdm, leave=False, disable=None)


class Doubt(NamedTuple):
    label: Label
    source: Source
    score: float
    tokens: Tokens  # as they were judged
    at: Point | None  # of the worst symbol


def review(predictor: FormulaPredictor, options: Namespace) -> str:
    """Write the folder `--out`, and return a line on what was done."""
    rank = _of_labels if options.labels else _of_images
    rows, section, file, summary = rank(predictor, options)
    latex = latex_table() | {"in_tokens": bool(options.labels) and options.label_format == "tokens"}
    page = review_page([section], file, latex=latex)
    write_folder(options.out, {"suspects.csv": as_csv(rows).encode(), "review.html": page.encode()})
    return summary


def _of_labels(predictor: FormulaPredictor, options: Namespace) -> Ranking:
    samples = labelled_formulas(predictor, options)
    file, texts = _as_written(options.labels, options.encoding)
    if (path := checkpoint_path(options.checkpoint)).is_file():  # an export has no hashes
        _warn_of_learnt(path, [source for _, source in samples])
    doubts = sorted(_doubts(predictor, samples), key=lambda doubt: -doubt.score)
    first = _progress(doubts[: options.top], "suggesting")
    pairs = [_suspect(predictor, doubt, texts[doubt.label.name]) for doubt in first]
    suspects = [suspect for suspect, _ in pairs]
    suggestions = {suspect.name: " ".join(tokens) for suspect, tokens in pairs}
    rows = [
        {"name": label.name, "label": " ".join(label.tokens)}
        | {"suggestion": suggestions.get(label.name, ""), "score": round(score, 3)}
        for label, _, score, *_ in doubts
    ]
    explanation = "The likeliest mistake comes first. The ring is on the symbol that fits worst."
    section = Section(f"{len(suspects)} of {len(samples)} labels", explanation, suspects)
    return rows, section, file, f"Judged {len(doubts)} of {len(samples)} labels"


def _warn_of_learnt(checkpoint: Path, sources: Sequence[Source]) -> None:
    from hmer_pll.core.checkpoint import load_checkpoint  # an export does without PyTorch
    from hmer_pll.core.data.seen import TRAINED, unpacked, uses_of_images

    seen = unpacked(load_checkpoint(checkpoint)["seen"])
    if seen and (trained := uses_of_images(sources, writing_hash, seen).count(TRAINED)):
        log.warning("The model was trained on %s of these, so it may share a mistake.", trained)


def _of_images(predictor: FormulaPredictor, options: Namespace) -> Ranking:
    sources, readings = SourceFinder(options.encoding).find(options.images), []
    results = predictor.configured(top=_READINGS).each(sources.values())
    for name, found in zip(_progress(sources, "reading"), results, strict=True):
        if isinstance(found, FormulaPrediction):
            readings.append((found.confidence, name, found.box, found.turned, found.alternatives))
        else:
            log.warning("Not read: %s", found)
    rows, suspects = [], list[Suspect]()
    for sure, name, box, turned, own in sorted(readings):
        rows.append({"name": name, "suggestion": own[0].latex, "confidence": round(sure, 4)})
        if len(suspects) < options.top:
            best, *others = (_shown(latex, tokens, escape(latex)) for tokens, latex, _ in own)
            picture, _ = _excerpt(sources[name], box, turned)
            suspects.append(Suspect(name, None, best, f"{sure:.0%} sure", picture, None, others))
    explanation = "The picture of which the model is least sure comes first."
    section = Section(f"{len(suspects)} of {len(sources)} images", explanation, suspects)
    images = sha256(ascii([options.images.resolve(), *sources]).encode()).hexdigest()
    file = LabelFile(name="labels.csv", text="\ufeffimage,latex\n", sheets=[], images=images)
    return rows, section, file, f"Read {len(readings)} of {len(sources)} images"


def _doubts(
    predictor: FormulaPredictor, samples: Sequence[tuple[Label, Source]]
) -> Iterator[Doubt]:
    vocabulary, lacking = Vocabulary(predictor.reader.vocabulary), set[str]()
    for label, source in _progress(samples, "scoring"):
        try:
            ((crop, box, *_),) = predictor.preprocess(source, label.name)
            reading = predictor(source).tokens if sets_in(label.tokens) else ()
        except FileError as error:
            log.warning("Not judged: %s", error)
            continue
        tokens = nearest(writable(label.tokens, vocabulary.known), reading)
        both = dict.fromkeys([tokens, spelt_as(look(tokens), vocabulary.known)])
        if not (spellings := [one for one in both if one and not vocabulary.unknown(one)]):
            lacking.update(vocabulary.unknown(tokens))
            continue
        pairs = zip(spellings, examine(predictor.reader, crop.pixels, spellings), strict=True)
        tokens, decoding = min(pairs, key=lambda pair: doubt_of(pair[1]))
        worst = worst_of(scored_symbols(tokens, decoding, crop, box))
        yield Doubt(label, source, doubt_of(decoding), tokens, worst.at)
    if lacking:
        log.warning(
            "Not judged: labels with tokens that the model lacks: %s", " ".join(sorted(lacking))
        )


def _suspect(predictor: FormulaPredictor, doubt: Doubt, written: str) -> tuple[Suspect, Tokens]:
    """A doubt's card, and the tokens that it suggests."""
    label, source, score, tokens, at = doubt
    ((crop, box, *_),) = predictor.preprocess(source, label.name)
    suggestion = suggest(predictor.reader, crop.pixels, tokens)
    suggestion = in_style_of(label.tokens, suggestion, frozenset(predictor.reader.vocabulary))
    picture, mark = _excerpt(source, box, crop.turned, at)
    both = label.tokens, suggestion
    texts = [" ".join(side) for side in both]
    if label.typed:  # then so is what takes its place
        texts = [transcription(written, predicted=False), to_latex(suggestion)]
    given, suggested = map(_shown, texts, both, marked(*both, ("mark", "mark")))
    return Suspect(label.name, given, suggested, f"score {score:.1f}", picture, mark), suggestion


def _excerpt(
    source: Source, box: Box, turned: int, at: Point | None = None
) -> tuple[Image.Image, Point | None]:
    """A box with what is around it, which the model may have missed, and a point's place there."""
    whole, start, end = source.read("L"), np.array(box[:2]), np.array(box[2:])
    start, end = (2 * start - end).clip(0), np.minimum(2 * end - start, whole.size)
    upright, to_part = turned_by(whole.crop((*start, *end)), turned)
    place = at and np.linalg.solve(to_part, [*(at - start), 1])[:2] / upright.size
    picture = ImageOps.contain(upright, _PICTURE, Image.Resampling.LANCZOS)
    return picture, None if place is None else tuple(place)


def _shown(text: str, tokens: Sequence[str], as_html: str) -> Shown:
    return Shown(text, f"{to_mathml(tokens)}<code>{as_html}</code>")


def _as_written(path: Path, encoding: str) -> tuple[LabelFile, dict[str, str]]:
    """The label file, and each name's text in it."""
    lines, sheets, texts = read_table(path, encoding), [], dict[str, str]()
    for sheet in label_sheets(path, lines, []):
        name, text, *_ = cast(list[int], columns_of(sheet, predictions=False))
        texts |= {unmarked(row[name]): unmarked(row[text]) for _, row in sheet.rows}
        places = {unmarked(row[name]): [line] for line, row in sheet.rows}
        sheets.append(Cells(separator=sheet.separator, lines=places, answers=[text]))
        if is_json(lines):
            sheets[-1]["keys"] = picked(sheet.header, name, text)
    return label_file(path, encoding, sheets), texts
