"""Erasing the lines of ruled and squared paper, where they are as dark as the ink.

A line of the paper is far longer than it is wide, and comes with others of its length. A fraction's
bar does not.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from hmer_pll.hmer.preprocessing.background import Shades, pen_width

RULE = 60  # in pens: the shortest line of the paper
_STRAIGHT = 25  # in pens: for so long, a slanted line stays within a pen of one row
_ALIKE = 0.9  # of the longest line
_FEWEST, _FEWEST_FROM_EDGE_TO_EDGE = 4, 2

Mask = NDArray[np.bool_]
Corners = NDArray[np.int64]  # (lines, 2): a row and a column


def without_ruling(ink: Shades, pen: float) -> Shades:
    return _without_rows(_without_rows(ink, pen).T, pen).T


def _without_rows(ink: Shades, pen: float) -> Shades:
    if ink.shape[1] < RULE * pen:
        return ink
    bands, first, last = _bands(ink, pen)
    if not len(first):
        return ink
    lengths = (last - first)[:, 1]
    lines = lengths >= max(RULE * pen, _ALIKE * lengths.max())
    across = lines & (lengths == ink.shape[1])
    if lines.sum() < _FEWEST and across.sum() < _FEWEST_FROM_EDGE_TO_EDGE:
        return ink
    lines |= ((first == 0) | (last == ink.shape)).all(axis=1)  # one that cuts across a corner
    ruled, mask = np.append(False, lines)[bands], ink > 0.5
    if not (mask & ruled).any():
        return ink
    # A line is thicker where a stroke crosses it or runs along it.
    return ink * (~ruled | _runs(mask, pen_width(mask & ruled) + 2, axis=0))


def _bands(ink: Shades, pen: float) -> tuple[NDArray[np.integer], Corners, Corners]:
    """Number the straight lines across the picture from 1. Gives each pixel's, and their ends."""
    thick = ndimage.maximum_filter1d(ink > 0.3, 2 * round(pen) + 1, axis=0)
    bands, _ = ndimage.label(_runs(thick, _STRAIGHT * pen, axis=1))
    spans = [((r.start, r.stop), (c.start, c.stop)) for r, c in ndimage.find_objects(bands)]
    first, last = np.moveaxis(np.array(spans, np.int64).reshape(-1, 2, 2), 2, 0)
    return bands, first, last


def _runs(mask: Mask, length: float, axis: int) -> Mask:
    """The pixels that lie in an unbroken run of that length."""
    size = round(length) // 2 * 2 + 1
    middles = ndimage.minimum_filter1d(mask, size, axis, mode="constant")
    return ndimage.maximum_filter1d(middles, size, axis)
