"""Padding images of any sizes to one, and dividing a batch whose padding would cost too much."""

import math
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")


def split_by_padding(
    items: Iterable[tuple[Item, Sequence[int]]], most: float, small: float = 0, multiple: int = 1
) -> list[list[Item]]:
    """Divide items, each with its height and width, into batches of at `most` so many pixels.

    The pixels include the padding, which is at most half of a batch that is larger than `small`.
    The order is kept, and an item may stand alone at any size.
    """
    batches: list[list[Item]] = []
    height = width = filled = 0
    for item, size in items:
        own = [math.ceil(side / multiple) * multiple for side in size]
        height, width = max(height, own[0]), max(width, own[1])
        filled += math.prod(own)
        area = (len(batches[-1]) + 1) * height * width if batches else math.inf
        if area > most or area > max(small, 2 * filled):
            batches.append([])
            height, width, filled = *own, math.prod(own)
        batches[-1].append(item)
    return batches


def pad_maps(maps: Sequence[NDArray[np.float32]]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Maps (..., rows, columns) of any sizes -> one zero-padded batch, and its mask."""
    shape = np.max([values.shape for values in maps], axis=0)
    batch = np.zeros((len(maps), *shape), np.float32)
    mask = np.zeros((len(maps), *shape[-2:]), bool)
    for n, values in enumerate(maps):
        rows, columns = values.shape[-2:]
        batch[n, ..., :rows, :columns], mask[n, :rows, :columns] = values, True
    return batch, mask
