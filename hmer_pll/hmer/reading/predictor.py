"""What `hmer_pll.load` returns for a formula reader."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from hmer_pll.core.errors import FileError, require
from hmer_pll.core.images import Source
from hmer_pll.core.predictor import Predictor, Unanswered
from hmer_pll.hmer.data.inkml import InkFile
from hmer_pll.hmer.data.picture import Pixels
from hmer_pll.hmer.decoding import MAX_TOKENS
from hmer_pll.hmer.reading.confidence import UNCALIBRATED, confidences
from hmer_pll.hmer.reading.look import (
    MAX_PIXELS,
    STANDARD_LOOK,
    TooLargeError,
    as_in_training,
    bring_to_look,
)
from hmer_pll.hmer.reading.maps import Maps, find_maps
from hmer_pll.hmer.reading.reader import DEFAULT_BEAM, Reader
from hmer_pll.hmer.reading.typed import as_typed
from hmer_pll.hmer.reading.writing import find_writing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TOO_MUCH = "has too much for one formula; crop it to one"


@dataclass(frozen=True)
class FormulaPrediction:
    tokens: list[str]
    latex: str
    confidence: float  # that every token is right
    image: Image.Image = field(repr=False, compare=False)  # brought to the training look

    def __str__(self) -> str:
        return " ".join(self.tokens)

    def as_dict(self) -> dict[str, Any]:
        return {"tokens": self.tokens, "latex": self.latex, "confidence": self.confidence}

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.latex}$"


class FormulaPredictor(Predictor[Pixels, FormulaPrediction]):
    """Reads photos, scans, screenshots and InkML files.

    Attributes:
        beam: How many readings the search follows. 1 is greedy decoding.
        as_is: Treat each image as training did, with no cropping, scaling or evening of the light.
    """

    def __init__(self, reader: Reader, calibration: Mapping[str, Any] | None = None) -> None:
        stored = calibration or {}
        super().__init__(calibrated="confidence" in stored)
        self.reader = reader
        self.weights = stored.get("confidence", {})
        self.look = stored.get("look", STANDARD_LOOK)
        self.beam = DEFAULT_BEAM
        # How large the symbols are at a common height, only the training images could tell.
        self.as_is = "look" not in stored and reader.spec.get("height") is not None

    def open(self, path: str) -> Source:
        is_ink = path.lower().endswith(".inkml")
        return InkFile(path, self.max_file_pixels) if is_ink else super().open(path)

    def prepare(self, source: Source, name: str) -> Pixels:
        image, height = source.read("L"), self.reader.spec.get("height")
        if (writing := find_writing(image)) is None:
            raise FileError(name, "has no ink")
        if writing.exceeds(max(self.reader.max_tokens, MAX_TOKENS)):
            raise FileError(name, _TOO_MUCH)
        most = MAX_PIXELS / self.reader.spec["scale"] ** 2
        try:
            if self.as_is:
                return as_in_training(image, height, most)
            return bring_to_look(image, writing, self.look, height, most)
        except TooLargeError:
            raise FileError(name, _TOO_MUCH) from None

    def cost(self, prepared: Pixels) -> int:
        return prepared.size

    def predict(self, prepared: Sequence[Pixels]) -> list[FormulaPrediction | Unanswered]:
        require(self.beam > 0, "beam", self.beam, "1 or more")
        verdicts = self.reader.read(prepared, self.beam)
        vocabulary = self.reader.spec["vocabulary"]
        readings = [[vocabulary[index] for index in verdict.ids] for verdict in verdicts]
        weights = self.weights.get("greedy" if self.beam == 1 else "beam", UNCALIBRATED)
        columns = readings, confidences(verdicts, weights), prepared
        limit = (
            f"was not read to its end in {self.reader.max_tokens} tokens; crop it to one formula"
        )
        return [
            FormulaPrediction(tokens, as_typed(tokens), confidence, Image.fromarray(pixels))
            if tokens
            else Unanswered(limit)
            for tokens, confidence, pixels in zip(*columns, strict=True)
        ]

    def maps(self, prediction: FormulaPrediction) -> Maps:
        return find_maps(self.reader, np.asarray(prediction.image), prediction.tokens)

    def figures(self, prediction: FormulaPrediction) -> dict[str, "Figure"]:
        from hmer_pll.hmer.reading.figures import draw_maps  # matplotlib is slow to import

        return draw_maps(prediction.image, self.maps(prediction))
