"""What `hmer_pll.load` returns for an image classifier. It needs no PyTorch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from hmer_pll.core.calibration.fitting import minimise
from hmer_pll.core.io.images import Source
from hmer_pll.core.predictor import Portable, Predictor

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# From images (batch, height, width, 3) to their calibrated probabilities (batch, classes).
ClassEngine = Callable[[NDArray[np.uint8]], NDArray[np.float32]]

_CLASSES_DRAWN = 5


class Alternative(NamedTuple):
    label: str
    confidence: float


@dataclass(frozen=True)
class ClassPrediction:
    label: str
    confidence: float
    probabilities: dict[str, float] = field(repr=False)  # of every class, the likeliest first
    image: Image.Image = field(repr=False, compare=False)  # as the network got it
    alternatives: list[Alternative] = field(repr=False, default_factory=list)
    accept: bool | None = field(repr=False, default=None)  # None where there is no threshold

    hint = None

    def __str__(self) -> str:
        return self.label

    def as_dict(self) -> dict[str, Any]:
        row: dict[str, Any] = {"label": self.label, "confidence": self.confidence}
        if self.alternatives:
            row["alternatives"] = [alternative._asdict() for alternative in self.alternatives]
        if self.accept is not None:
            row["accept"] = self.accept
        return row


def fit_temperature(logits: ArrayLike, candidates: ArrayLike) -> float:
    """Find the temperature under which the candidate sets are likeliest, with no true label."""
    known = np.asarray(candidates).any(axis=1)
    scores, sets = np.asarray(logits).astype(np.float64)[known], np.asarray(candidates)[known]

    def loss(log_temperature: NDArray[np.float64]) -> float:
        scaled = scores / np.exp(log_temperature)
        among_sets = np.logaddexp.reduce(np.where(sets, scaled, -np.inf), axis=1)
        surprise = (np.logaddexp.reduce(scaled, axis=1) - among_sets).sum()
        # The first term keeps it near 1 where there are few images.
        return float(log_temperature[0] ** 2 + surprise)

    return float(np.exp(minimise(loss, [0.0])[0]))


class ClassPredictor(Predictor[NDArray[np.uint8], ClassPrediction]):
    """A predictor of classes, whose engine was trained on images of this height and width."""

    def __init__(
        self,
        engine: ClassEngine,
        classes: Sequence[str],
        size: Sequence[int],
        calibrated: bool,
        threshold: float | None = None,
    ) -> None:
        super().__init__(calibrated)
        self.engine, self.classes, self.size = engine, list(classes), list(size)
        self.batch_size, self._threshold = 64, threshold

    @property
    def threshold(self) -> float | None:
        return self._threshold

    def preprocess(self, source: Source, name: str) -> NDArray[np.uint8]:
        height, width = self.size
        image = source.read("RGB", at_least=(height, width))
        return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))

    def model_input(self, source: Source, name: str) -> NDArray[np.uint8]:
        return self.preprocess(source, name)

    def predict(self, prepared: Sequence[NDArray[np.uint8]]) -> list[ClassPrediction]:
        starts = range(0, len(prepared), self.batch_size)
        batches = (np.stack(prepared[n : n + self.batch_size]) for n in starts)
        predictions = []
        for shares, pixels in zip(chain(*map(self.engine, batches)), prepared, strict=True):
            order = np.argsort(-shares, kind="stable").tolist()
            every = {self.classes[index]: float(shares[index]) for index in order}
            best = [Alternative(*pair) for pair in islice(every.items(), self.top or 1)]
            image, listed = Image.fromarray(pixels), best if self.top else []
            predictions.append(
                ClassPrediction(*best[0], every, image, listed, self.accepts(best[0].confidence))
            )
        return predictions

    def portable(self) -> Portable:
        settings = {"classes": self.classes, "size": self.size, "calibrated": self.calibrated}
        return Portable("classifier", self.engine, settings | {"threshold": self.threshold})

    def figures(self, prediction: ClassPrediction) -> dict[str, "Figure"]:
        from matplotlib.figure import Figure  # slow to import

        names, shares = zip(*list(prediction.probabilities.items())[:_CLASSES_DRAWN], strict=True)
        figure = Figure(figsize=(6.5, 2.4), layout="constrained")
        picture, bars = figure.subplots(1, 2, width_ratios=[1, 1.6])
        picture.imshow(prediction.image)
        picture.set_axis_off()
        bars.bar_label(bars.barh(range(len(names)), shares), fmt="%.2f", padding=3)
        bars.set_yticks(range(len(names)), names, parse_math=False)
        bars.set(xlim=(0, 1.15), xticks=[0, 0.5, 1], xlabel="probability")
        bars.invert_yaxis()
        return {"classes": figure}
