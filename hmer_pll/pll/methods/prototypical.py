"""What PaPi and PiCO share: a projector on the encoder's features, and a prototype a class."""

from collections.abc import Callable
from typing import NamedTuple

import torch.nn.functional as F
from torch import Tensor, nn

from hmer_pll.core.compute.precision import widen
from hmer_pll.pll.data.images import ImageSpec
from hmer_pll.pll.models.network import ImageNetwork
from hmer_pll.pll.models.prototypes import Prototypes
from hmer_pll.pll.module import PartialLabelMethod


class Output(NamedTuple):
    logits: Tensor  # (batch, classes)
    projections: Tensor  # (batch, size), of length 1


class PrototypeMethod(PartialLabelMethod):
    needs = frozenset({"strong"})

    def __init__(
        self, spec: ImageSpec, network: Callable[..., ImageNetwork], projection_size: int
    ) -> None:
        super().__init__(spec, network)
        channels = self.network.encoder.channels
        self.projector = nn.Sequential(
            nn.Linear(channels, channels), nn.ReLU(), nn.Linear(channels, projection_size)
        )
        self.prototypes = Prototypes(len(spec["classes"]), projection_size)

    def project(self, features: Tensor) -> Tensor:
        return F.normalize(widen(self.projector(features)), dim=1)

    def embed(self, images: Tensor) -> Output:
        logits, features = self.network(images)
        return Output(logits, self.project(features))

    def feature_scores(self, features: Tensor, labels: Tensor) -> dict[str, Tensor]:
        return {"prototype_accuracy": self.prototypes(self.project(features)).argmax(1) == labels}
