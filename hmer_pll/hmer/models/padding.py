"""Padding maps of any sizes into one batch."""

from collections.abc import Sequence

import torch
from torch import Tensor


def pad_together(maps: Sequence[Tensor], multiple: int = 1) -> tuple[Tensor, Tensor]:
    """Maps (channels, height, width) of any sizes -> one zero-padded batch, and its mask."""
    height, width = (-(-max(m.shape[axis] for m in maps) // multiple) * multiple for axis in (1, 2))
    batch = maps[0].new_zeros(len(maps), len(maps[0]), height, width)
    mask = batch.new_zeros(len(maps), height, width, dtype=torch.bool)
    for row, values in enumerate(maps):
        batch[row, :, : values.shape[1], : values.shape[2]] = values
        mask[row, : values.shape[1], : values.shape[2]] = True
    return batch, mask
