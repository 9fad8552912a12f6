"""An image classifier: an encoder, which can be replaced, and a linear map to the classes."""

from collections.abc import Callable
from typing import Protocol

import torch
from torch import Tensor, nn

from hmer_pll.core.compute.precision import widen
from hmer_pll.pll.models.resnet import ResNet18


class Encoder(Protocol):
    channels: int

    def __call__(self, images: Tensor, /) -> Tensor:
        """(batch, 3, height, width) -> features, (batch, channels)."""


class ImageNetwork(nn.Module):
    """An `Encoder` and a linear classifier of its features."""

    def __init__(self, classes: int, encoder: Callable[[], Encoder] = ResNet18) -> None:
        super().__init__()
        self.encoder = encoder()
        self.classifier = nn.Linear(self.encoder.channels, classes)
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (batch, classes), in at least fp32, and features (batch, channels)."""
        features = self.encoder(images)
        return widen(self.classifier(features)), features
