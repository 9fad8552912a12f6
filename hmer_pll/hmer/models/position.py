"""The decoder's two-dimensional position term."""

import math

import torch
from torch import Tensor


def position_term(mask: Tensor, size: int) -> Tensor:
    """Sinusoids of each cell's place within its own image.

    A floating-point mask, (batch, rows, columns) -> (batch, rows, columns, size). The first half of
    the channels says how far down, the second how far across.
    """
    down, across = mask.cumsum(1), mask.cumsum(2)
    places = torch.stack([down / (down[:, -1:] + 1e-6), across / (across[:, :, -1:] + 1e-6)], -1)
    return sinusoids(2 * math.pi * places, size // 2).flatten(3)


def sinusoids(values: Tensor, size: int) -> Tensor:
    """Sines and cosines in turn, of ever longer waves: (...) -> (..., size)."""
    pairs = torch.arange(size // 2, device=values.device, dtype=values.dtype)
    angles = values[..., None] / 10000 ** (pairs / (size // 2))
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(-2)
