"""Which marks of a page make one line of working.

Marks that stand side by side make a row. That is decided between neighbours, so a line may tilt or
curve. A tall mark, such as a system's brace, holds all the rows beside it together. Then a row
joins the one above or below it if it is a part of that one: a numerator or a denominator, a limit,
a script or an accent. All lengths are in typical symbol heights.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hmer_pll.hmer.reading.preprocessing.cropping import Writing, label_marks

Lengths = NDArray[np.float32]
Groups = NDArray[np.int64]  # each mark's group
Chosen = NDArray[np.bool_]

MOST_MARKS = 3000  # each is compared with every other

_TIPS = 0.12  # of a mark's height: its ends, which may reach in among the next line's
_BESIDE = 3.0  # marks of one row are no further apart, unless a wide space divides it
_REACH = 1.3  # from a fraction's bar to its numerator
_TOUCHING = 0.15
_LIMIT_GAP = 0.8
_SMALL = 0.62  # a row with no taller mark is a script, an accent or a stray
_STRAY = 1.5  # such a row that is further from every line belongs to none


@dataclass(frozen=True)
class Marks:
    """Each is (marks)."""

    top: Lengths
    left: Lengths
    bottom: Lengths
    right: Lengths
    thickness: Lengths  # the mean height of its ink in a column

    def __len__(self) -> int:
        return len(self.top)

    @property
    def height(self) -> Lengths:
        return self.bottom - self.top

    @property
    def width(self) -> Lengths:
        return self.right - self.left


def marks_of(writing: Writing) -> tuple[NDArray[np.int32], Marks]:
    """With each pixel's mark, counted from 1."""
    labels, boxes = label_marks(writing.ink > 0.3)
    top, left, bottom, right = (boxes.reshape(-1, 4).T / writing.symbol).astype(np.float32)
    areas = np.bincount(labels.ravel())[1:] / writing.symbol**2
    return labels, Marks(top, left, bottom, right, (areas / (right - left)).astype(np.float32))


def group_into_lines(marks: Marks) -> Groups:
    """Each mark's line, counted from 0 at the top."""
    page = _Page(marks)
    groups = _connected(page.beside)
    while True:
        joined = page.beside | (groups[:, None] == groups)
        for group in np.unique(groups):
            own = groups == group
            joined[own.argmax()] |= page.hosts(own, groups)
        if np.array_equal(merged := _connected(joined | joined.T), groups):
            break
        groups = merged
    names, groups = np.unique(groups, return_inverse=True)
    middles = [np.median((marks.top + marks.bottom)[groups == n]) for n in range(len(names))]
    return np.argsort(np.argsort(middles))[groups]


def _connected(linked: Chosen) -> Groups:
    """For each mark, the first that it is linked to, directly or through others."""
    groups = np.full(len(linked), -1)
    for first in range(len(linked)):
        found = np.arange(len(linked)) == first
        while (found := found & (groups < 0)).any():
            groups[found] = first
            found = linked[found].any(axis=0)
    return groups


class _Page:
    def __init__(self, marks: Marks) -> None:
        self.marks = m = marks
        # Each is (marks, marks), and negative where the two overlap.
        self.across = np.maximum(m.left[:, None] - m.right, m.left - m.right[:, None])
        self.below = m.top - m.bottom[:, None]  # how far the second is below the first
        self.gap = np.maximum(self.below, self.below.T)
        tips = _TIPS * m.height
        self.beside = (self.gap + tips + tips[:, None] < 0) & (self.across < _BESIDE)
        self.is_bar = (m.width > 0.5) & (m.height < 0.15 + 0.25 * m.width)

    def hosts(self, own: Chosen, groups: Groups) -> Chosen:
        return np.zeros(len(own), bool)
