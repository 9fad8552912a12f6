"""What `hmer_pll.load` returns for a formula reader."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from PIL import Image

from hmer_pll.core.errors import FileError, require
from hmer_pll.core.io.images import Source
from hmer_pll.core.predictor import Predictor, Unanswered
from hmer_pll.hmer.data.formats.inkml import InkFile
from hmer_pll.hmer.data.formats.picture import Pixels
from hmer_pll.hmer.latex.printing import to_latex
from hmer_pll.hmer.reading.confidence import UNCALIBRATED, confidences
from hmer_pll.hmer.reading.maps import Maps
from hmer_pll.hmer.reading.verdict import DEFAULT_BEAM, ImageError, Reads, cut_short

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class FormulaPrediction:
    tokens: list[str]
    latex: str
    confidence: float  # that every token is right
    image: Image.Image = field(repr=False, compare=False)  # after preprocessing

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

    def __init__(self, reader: Reads, calibration: Mapping[str, Any] | None = None) -> None:
        stored = calibration or {}
        super().__init__(calibrated="confidence" in stored)
        self.reader = reader
        self.weights = stored.get("confidence", {})
        self.beam = DEFAULT_BEAM
        self.as_is = False

    @abstractmethod
    def prepared(self, image: Image.Image) -> Pixels:
        """Light ink on black, from a grey picture. Raises an `ImageError` where it cannot be."""

    @abstractmethod
    def maps(self, prediction: FormulaPrediction) -> Maps: ...

    def open(self, path: str) -> Source:
        is_ink = path.lower().endswith(".inkml")
        return InkFile(path, self.max_file_pixels) if is_ink else super().open(path)

    def prepare(self, source: Source, name: str) -> Pixels:
        try:
            return self.prepared(source.read("L"))
        except ImageError as error:
            raise FileError(name, str(error)) from None

    def cost(self, prepared: Pixels) -> int:
        return prepared.size

    def predict(self, prepared: Sequence[Pixels]) -> list[FormulaPrediction | Unanswered]:
        require(self.beam > 0, "beam", self.beam, "1 or more")
        verdicts = self.reader.read(prepared, self.beam)
        vocabulary = self.reader.vocabulary
        readings = [[vocabulary[index] for index in verdict.ids] for verdict in verdicts]
        weights = self.weights.get("greedy" if self.beam == 1 else "beam", UNCALIBRATED)
        columns = readings, confidences(verdicts, weights), prepared
        return [
            FormulaPrediction(tokens, to_latex(tokens), confidence, Image.fromarray(pixels))
            if tokens
            else Unanswered(cut_short(self.reader.max_tokens))
            for tokens, confidence, pixels in zip(*columns, strict=True)
        ]

    def figures(self, prediction: FormulaPrediction) -> dict[str, "Figure"]:
        from hmer_pll.hmer.reading.figures import draw_maps  # matplotlib is slow to import

        return draw_maps(prediction.image, self.maps(prediction))
