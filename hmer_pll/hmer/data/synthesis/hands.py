"""Who writes a formula: a hand with habits of its own, or a printer.

Lengths are in digit heights, and y points down from the baseline.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from hmer_pll.hmer.data.synthesis import symbols
from hmer_pll.hmer.data.synthesis.shapes.fonts import FAMILIES, LARGE, Family, Type, printed
from hmer_pll.hmer.data.synthesis.shapes.glyphs import Glyph, Glyphs

_AXIS = -0.45  # the height of a minus sign and of a fraction's bar
_WIDEST = 1.45  # a letter's width over its height
_SMALL_AT_TIMES = (r"\angle", r"\Delta")
_ON_THE_LINE = (".", r"\ldots")
_LETTERS = frozenset(symbols.LATIN)
_SLANTED = {letter for letter in symbols.GREEK if letter[1].islower()}
_SLANTED |= {r"\partial", r"\epsilon", r"\imath", r"\jmath"}


@dataclass(slots=True)
class Mark:
    """A symbol, or a part of one, stretched to fill a box."""

    index: int  # of its token; -1 for ink that is no part of the formula
    shape: Glyph | Type
    x: float
    y: float
    width: float
    height: float
    after: float = 0.0  # in print, from its ink to the next symbol: negative where it overhangs
    joined: bool = False  # the pen stays down on its way here


def _stamped(index: int, sort: Type, across: float, down: float) -> Mark:
    box = across * sort.left, down * sort.top, across * sort.width, down * sort.height
    return Mark(index, sort, *box, across * (sort.advance - sort.left - sort.width))


@dataclass
class Hand:
    glyphs: Glyphs
    family: Family  # for the symbols that it has no glyph of, and for all if it `prints`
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
    letters: str = "ITALIC"  # the style of a printed variable
    tex_like: bool = False  # it prints TeX's own tall brackets and operators
    _habits: dict[str, Glyph] = field(default_factory=dict)

    @classmethod
    def writer(cls, glyphs: Glyphs, random: Random, cramped: bool) -> "Hand":
        between = random.uniform
        gap = between(-0.01, 0.3) if cramped else between(0.08, 0.55)
        return cls(
            glyphs,
            random.choice(FAMILIES),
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
    def printer(cls, glyphs: Glyphs, random: Random, families: Sequence[Family] = ()) -> "Hand":
        """A printer. Its `gap` is in ems, and its `room` is a factor on TeX's."""
        between, exact = random.uniform, random.random() < 0.5
        return cls(
            glyphs,
            random.choice([*FAMILIES, *families]),
            random,
            prints=True,
            gap=0 if exact else between(-0.02, 0.06),
            room=1 if exact else between(0.3, 1.5),
            narrow=1 if exact else between(0.92, 1.1),
            script=0.7 if exact else between(0.62, 0.78),
            clearance=between(0.1, 0.35),
            axis=between(-0.39, -0.35),
            letters=random.choices(["ITALIC", "", "SANS-SERIF ITALIC"], [20, 2, 1])[0],
            tex_like=random.random() < 0.65,
        )

    def about(self, value: float, spread: float) -> float:
        """The value, missed by as much as this hand does."""
        return value + spread * self.mess * self.random.triangular(-2.4, 2.4)

    def glyph(self, token: str) -> Glyph:
        """A token's glyph, mostly the last one: people write a symbol much the same each time."""
        if token not in self._habits or self.random.random() < 0.35:
            self._habits[token] = self.glyphs.draw(token, self.random)
        return self._habits[token]

    def write(self, index: int, token: str, size: float, style: str | None = None) -> Mark:
        """One symbol, starting at x = 0. With no `style`, a letter is a variable."""
        if self.prints or token not in self.glyphs:
            if token == r"\varepsilon" and self.random.random() < 0.65:
                token = r"\epsilon"
            if style is None:
                style = self.letters if token in _LETTERS else "ITALIC" * (token in _SLANTED)
            # TeX's fonts for scripts are wider than those for text.
            wide = self.narrow * (1 + (1 - size) * self.random.choice([0, 0.4]))
            return _stamped(index, printed(token, self.family, style), size * wide, size)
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

    def tall(self, index: int, token: str, height: float, size: float) -> Mark:
        """A printed bracket or operator of that height, centred on the axis."""
        sort = printed(token, self.family, LARGE if self.tex_like else "")
        down = height / sort.height
        wider = min((down / size) ** (0.75 if token in symbols.LARGE else 0.45), 1.5)
        mark = _stamped(index, sort, size * (1 if token[-1] == "|" else wider), down)
        mark.y = size * self.axis - height / 2
        return mark

    def bar(self, index: int, x: float, y: float, width: float, size: float) -> Mark:
        """A horizontal line, centred on `y`."""
        if self.prints:
            rule = printed("-", self.family)
            return Mark(index, rule, x, y - rule.height / 2, width, rule.height)
        glyph = self.glyph("-")
        height = min(width / glyph.aspect, 0.2 * size)
        return Mark(index, glyph, x, y - height / 2, width, height)
