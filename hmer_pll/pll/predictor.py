"""What `hmer_pll.load` returns for an image classifier."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from hmer_pll.core.fitting import minimise
from hmer_pll.core.io.images import Source
from hmer_pll.core.predictor import Predictor
from hmer_pll.core.soft_targets import only_candidates
from hmer_pll.pll.data.images import ImageSpec, squared

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CLASSES_DRAWN = 5


@dataclass(frozen=True)
class ClassPrediction:
    label: str
    confidence: float
    probabilities: dict[str, float] = field(repr=False)  # of every class, the likeliest first
    image: Image.Image = field(repr=False, compare=False)  # as the network got it

    def __str__(self) -> str:
        return self.label

    def as_dict(self) -> dict[str, Any]:
        return {"label": self.label, "confidence": self.confidence}


def fit_temperature(logits: Tensor, candidates: Tensor) -> float:
    """That under which the candidate sets are likeliest. It needs no true label."""
    known = candidates.any(dim=1)
    logits, candidates = logits[known].double(), candidates[known]

    def loss(log_temperature: Tensor) -> Tensor:
        scaled = (logits / log_temperature.exp()).log_softmax(dim=1)
        # The second term keeps it near 1 where there are few images.
        return log_temperature**2 - only_candidates(scaled, candidates).logsumexp(dim=1).sum()

    return float(minimise(loss, logits.new_zeros(())).exp())


class ClassPredictor(Predictor[NDArray[np.uint8], ClassPrediction]):
    """`classify` maps uint8 images (batch, height, width, 3) to logits."""

    def __init__(
        self,
        classify: Callable[[Tensor], Tensor],
        spec: ImageSpec,
        calibration: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(calibrated=bool(calibration))
        self.classify = classify
        self.spec = spec
        self.temperature = calibration["temperature"] if calibration else 1.0
        self.batch_size = 64

    def prepare(self, source: Source, name: str) -> NDArray[np.uint8]:
        return squared(source, self.spec["size"][0])

    def predict(self, prepared: Sequence[NDArray[np.uint8]]) -> list[ClassPrediction]:
        logits = self.classify(torch.from_numpy(np.stack(prepared))) / self.temperature
        shares, order = logits.softmax(dim=1).sort(dim=1, descending=True, stable=True)
        predictions = []
        for row, indices, pixels in zip(shares.tolist(), order.tolist(), prepared, strict=True):
            names = [self.spec["classes"][index] for index in indices]
            every = dict(zip(names, row, strict=True))
            predictions.append(ClassPrediction(names[0], row[0], every, Image.fromarray(pixels)))
        return predictions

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
