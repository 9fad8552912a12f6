"""Which marks of a page make one line of working, and in which order the lines are read.

Marks that stand side by side make a row. That is decided between neighbours, so a line may tilt or
curve. A tall mark, such as a system's brace, holds all the rows beside it together, and a
fraction's bar holds those above and below it. A row that is close to another may still be a part
of it, such as a limit or an exponent. Shapes alone cannot tell, so the caller is asked.

Lengths are in symbols: the typical height of the marks nearby, which may differ from line to line.
"""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from hmer_pll.hmer.preprocessing.geometry import Box
from hmer_pll.hmer.preprocessing.picture import Pixels
from hmer_pll.hmer.preprocessing.writing import Boxes, label_marks, writing_in

Groups = NDArray[np.int64]  # each mark's group
Chosen = NDArray[np.bool_]  # of the marks
Judge = Callable[[Chosen, Chosen], bool]  # whether a row is part of a larger one nearby

MOST_MARKS = 3000  # each is compared with every other

_INK = 0.3  # the least shade of a mark
_DOT = 6  # pixels: no symbol that can be read is lower
_FEWEST = 8  # symbols, to tell which way the writing runs
_TIPS = 0.07  # of a mark's height: its ends, which may reach in among the next line's
_BESIDE = 3.0  # marks of one row are no further apart
_FLAT = 0.5  # a lower row has nothing but bars and dots
_SLIVER = 0.9  # of height and width together: a line has a larger mark
_NEAR = 1.3  # a row that is further from another is no part of it
_TOUCHING = 0.6  # a mark that is illegible alone, but so close to a line, is part of it
_SYMBOL = 1.1  # how far apart two marks of one numerator may be
_ROOM = (1.0, 0.5, 3.5)  # above and below a fraction's bar: at least, by its width, at most
_OVERHANG = 0.35  # the share of that which is left if a row goes on past the bar
_COLUMN = 3.0  # a column is wider, unlike exercises' numbers, and two of its lines start so close


class Marks:
    """A page's marks, given as their boxes, and as which of them are a single stroke thick."""

    def __init__(self, boxes: Boxes, thin: Chosen | bool = True) -> None:
        top, left, bottom, right = boxes.reshape(-1, 4).T.astype(np.float32)
        self.top, self.left, self.bottom, self.right = top, left, bottom, right
        height, width = bottom - top, right - left
        # Each is (marks, marks), and negative where the two overlap.
        across = np.maximum(left[:, None] - right, left - right[:, None])
        down = np.maximum(top[:, None] - bottom, top - bottom[:, None])
        # Neighbours in a row have the most say in a mark's symbol; dots and bars have little.
        slight = (thin & (3 * height < width)) | (height < _DOT)
        say = np.where(slight, np.float32(1e-5), np.minimum(height, 2 * width))
        apart = (across.clip(0) / 3 + 6 * down.clip(0)) / np.minimum(height, 3 * width)
        weights = np.sqrt(say) * np.exp(-apart.clip(max=12))
        symbol = np.exp(weights @ np.log(height) / weights.sum(axis=1))
        self.usual = float(np.median(symbol)) if len(symbol) else 1.0
        self.symbol = symbol.clip(self.usual / 3, 4 * self.usual)
        between = np.sqrt(self.symbol * self.symbol[:, None])
        tips = _TIPS * height
        self.across, self.down = across / between, down / between
        self.height, self.width = height / self.symbol, width / self.symbol
        flat = np.minimum(0.15 + self.width / 4, 0.45 + self.width / 12)  # a long root is higher
        self.is_bar = thin & (self.width > 0.5) & (self.height < flat)
        self.is_symbol = (self.height >= _FLAT) & (self.height + self.width >= _SLIVER) & ~slight
        self.is_dot = self.height + self.width < _FLAT
        self.beside = (down + tips + tips[:, None] < 0) & (self.across < _BESIDE)
        self.beside &= ~(self.is_dot & self.is_dot[:, None])  # or a dotted line would be a row

    def rows(self) -> list[Chosen]:
        """Group the marks as far as their shapes leave no doubt. Specks are in no row."""
        linked = self.beside.copy()
        for bar in np.flatnonzero(self.is_bar).tolist():
            linked[bar] |= self._fraction_of(bar)
        groups = _connected(linked | linked.T)
        self._join(groups, self._certain_host)
        return [groups == group for group in np.unique(groups[self.is_symbol])]

    def lines(self, rows: list[Chosen], is_part_of: Judge) -> list[Chosen]:
        """Join some of the rows into lines, each with the other marks that nearly touch it."""
        groups = np.zeros(len(self.top), int)  # 0 is for the marks of no line
        for number, row in enumerate(rows, 1):
            groups[row] = number
        if rows and (loose := groups == 0).any():
            gaps = np.hypot(self.down[loose].clip(0), self.across[loose].clip(0))[:, ~loose]
            groups[loose] = groups[~loose][gaps.argmin(axis=1)] * (gaps.min(axis=1) < _TOUCHING)
        self._join(groups, lambda own, of: self._likely_host(own, of, is_part_of))
        return [groups == group for group in np.unique(groups[groups > 0])]

    def box(self, chosen: Chosen, margin: float = 0) -> Box:
        """The box around some marks, with a margin of so many symbols."""
        more = margin * self.symbol_of(chosen)
        left, top = (int(side[chosen].min() - more) for side in (self.left, self.top))
        right, bottom = (int(side[chosen].max() + more) for side in (self.right, self.bottom))
        return left, top, right, bottom

    def symbol_of(self, chosen: Chosen) -> float:
        return float(np.median(self.symbol[chosen]))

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
        least, by_width, most = _ROOM
        room = min(least + by_width * self.width[bar], most)
        parts, taken = np.zeros_like(within), 0.0
        for side in (level < level[bar], level > level[bar]):
            gaps = np.where(side & within, self.down[bar], np.inf)
            part = gaps < gaps.min() + _SYMBOL
            if not (part & ~self.is_bar).any():
                return np.zeros_like(within)
            next_to = (self.beside[part] & (self.across[part] < _SYMBOL)).any(axis=0)
            goes_on = (next_to & side & (self.across[bar] > 0.2)).any()
            parts, taken = parts | part, taken + max(gaps.min(), 0)
            room *= _OVERHANG if goes_on else 1
        return parts & (taken < room)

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
        """The nearest row for bars and dots, and for any other row one within which it lies."""
        _, top, _, bottom = self.box(own)
        distances = np.where(self.is_dot, np.inf, self.distances(own))
        if bottom - top < _FLAT * self.symbol_of(own):
            return int(groups[distances.argmin()]) if distances.min() < _NEAR else None
        middles = (self.top + self.bottom)[own] / 2
        for other in np.unique(groups[distances < _BESIDE / 2]).tolist():
            # Mark by mark, since a row may bend.
            near = (groups == other) & (self.across[own] < 2 * _BESIDE)
            above, below = self.top < middles[:, None], self.bottom > middles[:, None]
            if np.mean((near & above).any(axis=1) & (near & below).any(axis=1)) > 0.5:
                return int(other)
        return None

    def _likely_host(self, own: Chosen, groups: Groups, is_part_of: Judge) -> int | None:
        distances = np.where((groups > 0) & groups[own].all(), self.distances(own), np.inf)
        nearest_first = np.argsort(distances)[: np.count_nonzero(distances < _NEAR)]
        for other in dict.fromkeys(groups[nearest_first].tolist()):
            pair = np.array([self.box(own), self.box(theirs := groups == other)])
            across, down = pair[:, 2:].min(axis=0) - pair[:, :2].max(axis=0)  # their overlap
            if across < self.symbol_of(own) and down > np.min(pair[:, 3] - pair[:, 1]) / 3:
                return int(other)  # they stand side by side, though no two of their marks do
            if self.size(own) <= self.size(theirs) and is_part_of(own, theirs):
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


def reading_order(boxes: Sequence[Box], symbol: float) -> list[int]:
    """Order lines by rows, each from the left, but by columns where a gutter runs between them."""
    left, top, right, bottom = np.reshape(boxes, (-1, 4)).T / symbol
    middles = (2 * top + bottom) / 3, (top + 2 * bottom) / 3

    def are_columns(*sides: Groups) -> bool:
        starts = np.sort([left[row].min() for row in _runs(sides[1], *middles)])
        return (
            len(_runs(sides[0], *middles)) > 1
            and bool((np.diff(starts) < _COLUMN).any())
            and all((right - left)[side].max() > _COLUMN for side in sides)
        )

    def ordered(among: Groups) -> list[int]:
        rows = _runs(among, *middles)
        for first, last in product(range(len(rows)), range(len(rows), 0, -1)):
            columns = _runs(np.concatenate(rows[first:last]), left, right) if last > first else []
            for cut in range(1, len(columns)):
                if are_columns(*(sides := [*map(np.concatenate, (columns[:cut], columns[cut:]))])):
                    parts = [*rows[:first], *sides, np.concatenate([among[:0], *rows[last:]])]
                    return [n for part in parts for n in ordered(part)]
        piles = (pile.tolist() for row in rows for pile in _runs(row, left, right))
        return [n for pile in piles for n in sorted(pile, key=lambda n: top[n] + bottom[n])]

    return ordered(np.arange(len(boxes)))


def _runs(among: Groups, starts: NDArray[np.number], ends: NDArray[np.number]) -> list[Groups]:
    """Split intervals wherever there is a gap between them."""
    among = among[np.argsort(starts[among], kind="stable")]
    gaps = starts[among[1:]] > np.maximum.accumulate(ends[among])[:-1]
    return np.split(among, np.flatnonzero(gaps) + 1)


def runs_down(boxes: Boxes) -> bool:
    """Whether most symbols have their nearest neighbour above or below, as on a sideways page."""
    sides = np.diff(boxes, axis=1)[:, 0]
    shorter, longer = sides.min(axis=1), sides.max(axis=1)
    if len(middles := boxes[(3 * shorter > longer) & (longer > _DOT)].mean(axis=1)) < _FEWEST:
        return False
    distances = np.hypot(*(axis - axis[:, None] for axis in middles.T))
    np.fill_diagonal(distances, np.inf)
    down, across = np.abs(middles - middles[distances.argmin(axis=1)]).T
    return bool(np.mean(down > across) > 0.55)


def count_lines(pixels: Pixels) -> int:
    """Guess, from shapes alone, how many lines a preprocessed formula has."""
    if (writing := writing_in(np.divide(pixels, 255, dtype=np.float32))) is None:
        return 1
    if len(boxes := label_marks(writing.ink > _INK)[1]) > MOST_MARKS:
        return 1
    marks = Marks(boxes)
    lines = marks.lines(marks.rows(), lambda a, b: marks.size(a) < max(marks.size(b) / 3, 6))
    return max(len(lines), 1)
