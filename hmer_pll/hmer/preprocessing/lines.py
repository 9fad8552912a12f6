"""Which marks of a page make one line of working.

Marks that stand side by side make a row. That is decided between neighbours, so a line may tilt or
curve. A tall mark, such as a system's brace, holds all the rows beside it together, and a
fraction's bar holds those above and below it. A row that is close to another may still be a part
of it, such as a limit or an exponent. Shapes alone cannot tell, so the caller is asked.

Lengths between marks are in typical symbol heights.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from hmer_pll.hmer.preprocessing.background import pen_width
from hmer_pll.hmer.preprocessing.picture import Pixels
from hmer_pll.hmer.preprocessing.ruling import without_margins
from hmer_pll.hmer.preprocessing.writing import Boxes, Writing, label_marks, writing_in

Groups = NDArray[np.int64]  # each mark's group
Chosen = NDArray[np.bool_]  # of the marks

MOST_MARKS = 3000  # each is compared with every other
INK = 0.3  # the least shade of a mark

_SHEETS_EDGE = 50  # of 255
_WHOLE_SHEET = 40  # in steps of three pens: a picture with a shorter side is a close crop
_TIPS = 0.07  # of a mark's height: its ends, which may reach in among the next line's
_BESIDE = 5.0  # marks of one row are no further apart, unless a wide space divides it
_FLAT = 0.5  # a lower row has nothing but bars and dots
_SLIVER = 0.9  # of height and width together: a line has a larger mark
_STRAY = 2.5  # a flat row that is further from all others is dirt, or the grain of a desk
_NEAR = 1.3  # a row that is further from another is no part of it
_SYMBOL = 1.1  # how far apart two marks of one numerator may be
_ROOM = (1.0, 0.5, 3.5)  # above and below a fraction's bar: at least, by its width, at most
_OVERHANG = 0.85  # the room that it costs if a row goes on past the bar


class Marks:
    """A page's marks, given as their boxes and the typical height of a symbol in pixels."""

    def __init__(self, boxes: Boxes, symbol: float) -> None:
        top, left, bottom, right = (boxes.reshape(-1, 4).T / symbol).astype(np.float32)
        self.top, self.left, self.bottom, self.right = top, left, bottom, right
        self.height, self.width = bottom - top, right - left
        # Each is (marks, marks), and negative where the two overlap.
        self.across = np.maximum(left[:, None] - right, left - right[:, None])
        self.down = np.maximum(top[:, None] - bottom, top - bottom[:, None])
        tips = _TIPS * self.height
        self.beside = (self.down + tips + tips[:, None] < 0) & (self.across < _BESIDE)
        flat = np.minimum(0.15 + self.width / 4, 0.45 + self.width / 12)  # a long root is higher
        self.is_bar = (self.width > 0.5) & (self.height < flat)

    def lines(self, is_part_of: Callable[[Chosen, Chosen], bool]) -> list[Chosen]:
        """Group the marks into lines, top first. `is_part_of` judges a row and a close one."""
        linked = self.beside.copy()
        for bar in np.flatnonzero(self.is_bar).tolist():
            linked[bar] |= self._fraction_of(bar)
        groups = _connected(linked | linked.T)
        # What is certain comes first, so that the caller sees each row as whole as can be.
        self._join(groups, self._certain_host)
        self._join(groups, lambda own, of: self._likely_host(own, of, is_part_of))
        lines = [groups == group for group in np.unique(groups)]
        is_symbol = (self.height >= _FLAT) & (self.height + self.width >= _SLIVER)
        lines = [line for line in lines if is_symbol[line].any()] or [groups >= 0]
        return sorted(lines, key=lambda line: np.median((self.top + self.bottom)[line]))

    def size(self, chosen: Chosen) -> float:
        return float((self.width + self.height)[chosen].sum())

    def distances(self, own: Chosen) -> NDArray[np.float32]:
        """Each other mark's distance. Sideways counts less, since a script stands aside."""
        apart = np.hypot(self.down[own].clip(0), self.across[own].clip(0) / 2)
        return np.where(own, np.inf, apart.min(axis=0))

    def _fraction_of(self, bar: int) -> Chosen:
        """The marks right above and below a fraction's bar. A minus sign has none."""
        middle, level = (self.left + self.right) / 2, self.top + self.bottom
        within = (middle > self.left[bar]) & (middle < self.right[bar])
        within &= self.width < self.width[bar] + _SYMBOL
        parts, room = np.zeros_like(within), 0.0
        for side in (level < level[bar], level > level[bar]):
            gaps = np.where(side & within, self.down[bar], np.inf)
            part = gaps < gaps.min() + _SYMBOL
            if not (part & ~self.is_bar).any():
                return np.zeros_like(within)
            next_to = (self.beside[part] & (self.across[part] < _SYMBOL)).any(axis=0)
            goes_on = (next_to & side & (self.across[bar] > 0.2)).any()
            parts, room = parts | part, room + max(gaps.min(), 0) + _OVERHANG * goes_on
        least, by_width, most = _ROOM
        return parts & (room < min(least + by_width * self.width[bar], most))

    def _join(self, groups: Groups, host_of: Callable[[Chosen, Groups], int | None]) -> None:
        """Join each group to its host, if it has one, the smallest first."""
        pending = np.unique(groups).tolist()
        while pending:
            sizes = np.bincount(groups, self.width + self.height)
            pending.remove(group := min(pending, key=sizes.__getitem__))
            if not (own := groups == group).all() and (host := host_of(own, groups)) is not None:
                groups[own] = host
                if host not in pending:
                    pending.append(host)

    def _certain_host(self, own: Chosen, groups: Groups) -> int | None:
        top, bottom = self.top[own].min(), self.bottom[own].max()
        if bottom - top < _FLAT:
            distances = self.distances(own)
            return int(groups[distances.argmin()]) if distances.min() < _STRAY else None
        for other in np.unique(groups[~own & (self.top < bottom) & (self.bottom > top)]).tolist():
            if self._lies_along(own, groups == other):
                return int(other)
        return None

    def _lies_along(self, own: Chosen, theirs: Chosen) -> bool:
        """Whether most of a row's height is within that of another, along the other's tilt."""
        x, y = (self.left + self.right) / 2, (self.top + self.bottom) / 2
        is_long = np.ptp(x[theirs]) > 2 * _BESIDE
        fall = x * (np.polyfit(x[theirs], y[theirs], 1)[0] if is_long else 0)
        top, bottom = self.top - fall, self.bottom - fall
        first, last = top[own].min(), bottom[own].max()
        shared = min(bottom[theirs].max(), last) - max(top[theirs].min(), first)
        return bool(shared > (last - first) / 2)

    def _likely_host(
        self, own: Chosen, groups: Groups, is_part_of: Callable[[Chosen, Chosen], bool]
    ) -> int | None:
        distances = self.distances(own)
        nearest_first = np.argsort(distances)[: np.count_nonzero(distances < _NEAR)]
        for other in dict.fromkeys(groups[nearest_first].tolist()):
            if self.size(own) <= self.size(theirs := groups == other) and is_part_of(own, theirs):
                return int(other)
        return None


def _connected(linked: Chosen) -> Groups:
    """For each mark, the first that it is linked to, directly or through others."""
    groups = np.full(len(linked), -1)
    for first in range(len(linked)):
        found = np.arange(len(linked)) == first
        while (found := found & (groups < 0)).any():
            groups[found] = first
            found = linked[found].any(axis=0)
    return groups


def count_lines(pixels: Pixels) -> int:
    """Guess, from shapes alone, how many lines a preprocessed formula has."""
    if (writing := writing_in(np.divide(pixels, 255, dtype=np.float32))) is None:
        return 1
    if len(boxes := label_marks(writing.ink > INK)[1]) > MOST_MARKS:
        return 1
    marks = Marks(boxes, writing.symbol)
    return len(marks.lines(lambda row, host: marks.size(row) < max(marks.size(host) / 3, 6)))


def writing_on_page(picture: Image.Image, ink: Image.Image) -> Writing | None:
    """The writing in a page's ink, without what would pass for a line or join two."""
    shades = np.asarray(ink, np.float32)
    # The strongest strokes set the scale, or on squared paper the grid would.
    strength = np.quantile(shades[shades >= 0.6 * shades.max()], 0.3)
    shades = np.minimum(shades / max(float(strength), 1), 1)
    if not (mask := shades > 0.5).any():
        return None
    pen = pen_width(mask)
    edges, desk = _around_the_sheet(picture, ink.size, pen)
    grain = desk & (shades < 0.9)  # writing in a deep shadow is stronger
    return writing_in(without_margins(shades * ~(edges | grain), pen))


def _around_the_sheet(
    picture: Image.Image, size: tuple[int, int], pen: float
) -> list[NDArray[np.bool_]]:
    """Two masks: where the paper itself changes at a step, and where it is dark."""
    columns, rows = (math.ceil(side / (3 * pen)) for side in size)
    samples = np.asarray(picture.resize((columns, rows), Image.Resampling.NEAREST))
    paper = ndimage.median_filter(samples, 9)
    steps = ndimage.maximum_filter(ndimage.morphological_gradient(paper, (3, 3)) > _SHEETS_EDGE, 7)
    is_whole = min(columns, rows) >= _WHOLE_SHEET  # in a close crop, thick writing makes steps
    masks = (Image.fromarray(mask & is_whole) for mask in (steps, paper < paper.max() / 2))
    return [np.asarray(mask.resize(size, Image.Resampling.NEAREST)) for mask in masks]
