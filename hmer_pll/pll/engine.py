"""A classifier as its predictor calls it, on PyTorch."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from hmer_pll.core.compute.precision import without_tf32
from hmer_pll.core.predictor import Graph


class _Probabilities(nn.Module):
    def __init__(self, classifier: nn.Module, temperature: float) -> None:
        super().__init__()
        self.classifier, self.temperature = classifier, temperature

    def forward(self, images: Tensor) -> Tensor:
        return (self.classifier(images.float()) / self.temperature).softmax(dim=1)


class TorchClassEngine:
    """A `ClassEngine` on PyTorch. `classifier` maps images (batch, height, width, 3) to logits."""

    def __init__(self, classifier: nn.Module, size: Sequence[int], temperature: float) -> None:
        self.probabilities, self.size = _Probabilities(classifier, temperature), size

    @torch.no_grad()
    @without_tf32()
    def __call__(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        device = next(self.probabilities.parameters()).device
        return self.probabilities(torch.from_numpy(images).to(device)).cpu().numpy()

    def graphs(self) -> dict[str, Graph]:
        images = {"images": (torch.zeros(5, *self.size, 3, dtype=torch.uint8), (0, 1, 2))}
        # A transformer takes no other height and width than its own.
        return {"classifier": Graph(self.probabilities, images, ["probabilities"], may_fix=(1, 2))}
