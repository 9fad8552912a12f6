"""A residual encoder with a cell for every 8 pixels, and a coarser branch for context.

It has no batch norm. Its batches each have one shape, and so statistics of their own, on which a
network would learn to rely.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def _conv(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, gain: float = 2
) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2)
    nn.init.normal_(conv.weight, std=(gain / (inputs * kernel**2)) ** 0.5)
    assert conv.bias is not None
    nn.init.zeros_(conv.bias)
    return conv


class _CellNorm(nn.LayerNorm):
    """Layer norm over each cell's channels."""

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class _Residual(nn.Sequential):
    def __init__(self, channels: int, inner: int, normed: bool = True) -> None:
        super().__init__(
            _CellNorm(channels, eps=0.01) if normed else nn.Identity(),
            _conv(channels, inner),
            nn.ReLU(inplace=True),
            _conv(inner, channels, gain=0.1),
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class ContextEncoder(nn.Module):
    """The pointer network's encoder.

    Args:
        stem: The channels at a quarter of the image's size.
        channels: Those at an eighth, and `context` those at a sixteenth.
        depth: The residual blocks before the coarser branch, in it, and after it.
    """

    stride = 8

    def __init__(
        self, stem: int = 64, channels: int = 128, context: int = 192, depth: int = 2
    ) -> None:
        super().__init__()
        self.channels = channels
        self.fine = nn.Sequential(
            _conv(1, stem // 2, kernel=5, stride=2, gain=8),
            nn.ReLU(inplace=True),
            _conv(stem // 2, stem, stride=2),
            nn.ReLU(inplace=True),
            _Residual(stem, stem, normed=False),
            _conv(stem, channels, stride=2),
            *(_Residual(channels, channels * 3 // 4) for _ in range(depth)),
        )
        self.coarse = nn.Sequential(
            _CellNorm(channels, eps=0.01),
            _conv(channels, context, stride=2, gain=1),
            *(_Residual(context, channels) for _ in range(depth)),
            _conv(context, channels, kernel=1, gain=0.1),
        )
        self.merged = nn.Sequential(*(_Residual(channels, channels * 3 // 4) for _ in range(depth)))

    def forward(self, images: Tensor) -> Tensor:
        fine = self.fine(images.contiguous(memory_format=torch.channels_last))
        context = F.interpolate(self.coarse(fine), scale_factor=2.0).to(fine.dtype)
        return self.merged(fine + context[:, :, : fine.shape[2], : fine.shape[3]])
