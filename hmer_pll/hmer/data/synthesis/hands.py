"""Who writes a formula: a hand with habits of its own, or a printer.

Lengths are in digit heights, and y points down from the baseline.
"""

import math
from dataclasses import dataclass, field
from random import Random

from hmer_pll.hmer.data.synthesis import symbols
from hmer_pll.hmer.data.synthesis.shapes.fonts import FAMILIES, Font, Type, printed
from hmer_pll.hmer.data.synthesis.shapes.glyphs import Glyph, Glyphs

_AXIS = -0.45  # the height of a minus sign and of a fraction's bar
_WIDEST = 1.45  # a letter's width over its height
_SMALL_AT_TIMES = (r"\angle", r"\Delta")
_ON_THE_LINE = (".", r"\ldots")


@dataclass(slots=True)
class Mark:
    """A symbol, or a part of one, stretched to fill a box."""

    index: int  # of its token; -1 for ink that is no part of the formula
    shape: Glyph | Type
    x: float
    y: float
    width: float
    height: float


@dataclass
class Hand:
    glyphs: Glyphs
    font: Font  # for the symbols that it has no glyph of, and for all if it `prints`
    random: Random
    prints: bool = False
    mess: float = 0.0  # how uneven it is: 0 for print, about 1 for most people
    gap: float = 0.13  # between symbols
    room: float = 0.3  # more, on each side of an operator
    narrow: float = 1.0  # the factor on widths
    x_height: float = symbols.X_HEIGHT
    operators: float = 1.0  # the factor on their size
    signs: float = 1.0  # the same for those of an angle and a triangle
    script: float = 0.7  # the size of a script
    fraction: float = 1.0  # the size of a numerator
    clearance: float = 0.3  # above and below a fraction's bar
    axis: float = _AXIS
    _habits: dict[str, Glyph] = field(default_factory=dict)

    @classmethod
    def writer(cls, glyphs: Glyphs, random: Random, cramped: bool) -> "Hand":
        between = random.uniform
        gap = between(-0.01, 0.3) if cramped else between(0.08, 0.55)
        return cls(
            glyphs,
            Font(random.choice(FAMILIES), "mathit"),
            random,
            mess=between(0.5, 1.4),
            gap=gap,
            room=between(0, 0.35) ** 2 * 2.5 if cramped else between(0.05, 0.5),
            narrow=between(0.7, 1.15) if cramped else between(0.85, 1.25),
            x_height=between(0.62, 0.95) if cramped else between(0.55, 0.85),
            operators=between(0.7, 1.25) if cramped else between(0.85, 1.4),
            signs=between(0.65 if cramped else 0.9, 1.15),
            script=between(0.42, 0.72) if cramped else between(0.45, 0.78),
            fraction=between(0.65, 1.0) if cramped else between(0.8, 1.0),
            clearance=between(0.02, 0.33) if cramped else between(0.15, 0.5),
        )

    @classmethod
    def printer(cls, glyphs: Glyphs, random: Random) -> "Hand":
        between = random.uniform
        style = random.choices(["mathit", "mathrm", "mathbf"], [10, 3, 0.7])[0]
        return cls(
            glyphs,
            Font(random.choices(FAMILIES, [3, 3, 1, 1, 1.5])[0], style),
            random,
            prints=True,
            gap=between(0.06, 0.2),
            room=between(0.1, 0.45),
            narrow=between(0.88, 1.15),
            script=between(0.62, 0.78),
            fraction=random.choice([1.0, 1.0, 0.72]),
            clearance=between(0.18, 0.45),
            axis=between(-0.42, -0.35),
        )

    def about(self, value: float, spread: float) -> float:
        """The value, missed by as much as this hand does."""
        return value + spread * self.mess * self.random.triangular(-2.4, 2.4)

    def glyph(self, token: str) -> Glyph:
        """A token's glyph, mostly the last one: people write a symbol much the same each time."""
        if token not in self._habits or self.random.random() < 0.35:
            self._habits[token] = self.glyphs.draw(token, self.random)
        return self._habits[token]

    def write(self, index: int, token: str, size: float) -> Mark:
        """One symbol, starting at x = 0."""
        if self.prints or token not in self.glyphs:
            sort = printed(token, self.font)
            width = size * sort.width * self.narrow
            return Mark(index, sort, 0, size * sort.top, width, size * sort.height)
        glyph, own = self.glyph(token), size * math.exp(self.about(0, 0.09))
        if (length := symbols.length(token)) is not None:
            length *= own * self.operators * math.exp(self.about(0, 0.12))
            width, height = length * min(glyph.aspect, 1), length / max(glyph.aspect, 1)
            height = min(height, 0.14 * size) if token == "-" else height
            if token == "=" and self.random.random() < 0.04:  # as in a chemical equation
                width *= self.random.uniform(1.5, 3.5)
            middle = -0.06 if token in _ON_THE_LINE else self.axis
            return Mark(
                index, glyph, 0, size * self.about(middle, 0.06) - height / 2, width, height
            )
        top, bottom = symbols.band(token)
        top = -self.x_height if top == -symbols.X_HEIGHT else top
        if token in _SMALL_AT_TIMES:
            top *= self.signs
        height = own * (bottom - top)
        aspect = glyph.aspect if token in symbols.FUNCTIONS else min(glyph.aspect, _WIDEST)
        width = height * aspect * self.narrow * math.exp(self.about(0, 0.08))
        return Mark(index, glyph, 0, size * (top + bottom) / 2 - height / 2, width, height)

    def bar(self, index: int, x: float, y: float, width: float, size: float) -> Mark:
        """A horizontal line, centred on `y`."""
        if self.prints:
            height = size * printed("-", self.font).height
            return Mark(index, printed("-", self.font), x, y - height / 2, width, height)
        glyph = self.glyph("-")
        height = min(width / glyph.aspect, 0.2 * size)
        return Mark(index, glyph, x, y - height / 2, width, height)
