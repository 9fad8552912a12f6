"""A small residual encoder, for images that have been scaled down."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hmer_pll.core.errors import require


def _conv_norm(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class ResidualBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = _conv_norm(channels, channels)
        self.second = _conv_norm(channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        change = self.second(F.relu(self.first(features), inplace=True))
        return F.relu(features + change, inplace=True)


class ResidualEncoder(nn.Module):
    """Stages that each halve the size, rounding up, and then apply `depths[i]` residual blocks."""

    def __init__(
        self, widths: Sequence[int] = (32, 64, 128), depths: Sequence[int] = (0, 1, 2)
    ) -> None:
        super().__init__()
        require(len(depths) == len(widths), "network.encoder.depths", depths, "as long as widths")
        self.stages = nn.Sequential()
        self.channels = 1
        for width, depth in zip(widths, depths, strict=True):
            halve = _conv_norm(self.channels, width, 5 if self.channels == 1 else 3, stride=2)
            blocks = (ResidualBlock(width) for _ in range(depth))
            self.stages.append(nn.Sequential(halve, nn.ReLU(inplace=True), *blocks))
            self.channels = width
        self.stride = 2 ** len(widths)

    def forward(self, images: Tensor) -> Tensor:
        return self.stages(images.contiguous(memory_format=torch.channels_last))
