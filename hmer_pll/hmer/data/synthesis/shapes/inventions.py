"""Symbols that nobody uses, to be written as `UNKNOWN`.

A model that meets only a few dozen real strangers learns them as one more known class. These are
all different, and are made as mathematicians make new signs: from old ones.
"""

from random import Random

import numpy as np

from hmer_pll.hmer.data.synthesis import symbols
from hmer_pll.hmer.data.synthesis.shapes.glyphs import Collection, Glyph, Glyphs, Points, curve

_SIGNS = (*symbols.OPERATORS, *symbols.RELATIONS, r"\square", r"\Delta", r"\nabla", r"\circ")
_LETTERS = (*symbols.LATIN, *symbols.GREEK)
_ADDITIONS = ("-", "=", "/", "|", r"\sim", r"\circ", r"\neq")
# So simple that most additions would make a token of ours of them.
_PLAIN = frozenset(["-", "=", "|", "/", ":", r"\cdot", r"\circ", r"\sim", r"\setminus"])
# Pairs that would make a token of ours, such as ≤, ± and ⊕.
_TAKEN = frozenset(
    [(sign, "-") for sign in ("<", ">", "+", r"\subset", r"\supset")]
    + [(sign, "=") for sign in ("<", ">", r"\subset", r"\supset")]
    + [(r"\in", "/"), (r"\in", "|"), (r"\subseteq", "/"), (r"\subset", r"\neq")]
    + [("<", "<"), (">", ">"), ("+", r"\circ"), (r"\times", r"\circ")]
)


def inventions(glyphs: Glyphs, count: int) -> Collection:
    """Invent `count` symbols, the same ones every time."""
    random = Random(0)
    makers = random.choices([_joined_signs, _overlaid_letters, _doodle], [6, 1, 3], k=count)
    return {symbols.UNKNOWN: [Glyph(make(glyphs, random)) for make in makers]}


def _placed(glyph: Glyph, size: float, x: float = 0, y: float = 0) -> list[Points]:
    """A glyph's strokes, with its longer side `size` long and its middle at (x, y)."""
    factor, middle = size / (glyph.extent.max() + 1e-6), glyph.corner + glyph.extent / 2
    return [((stroke - middle) * factor + (x, y)).astype(np.float32) for stroke in glyph.strokes]


def _joined_signs(glyphs: Glyphs, random: Random) -> list[Points]:
    """A sign with another one through it, above it or below it."""
    signs = [sign for sign in _SIGNS if sign in glyphs and sign not in _PLAIN]
    first = random.choice(signs)
    additions = [*(sign for sign in _ADDITIONS if sign in glyphs), first, *random.sample(signs, 3)]
    second = random.choice([sign for sign in additions if (first, sign) not in _TAKEN])
    base, added = glyphs.draw(first, random), glyphs.draw(second, random)
    size = random.uniform(0.3, 0.5) if second == r"\circ" else random.uniform(0.8, 1.15)
    y = random.gauss(0, 0.06)
    # A level line through a sign is ruling, and a sign over itself is a pen that went over it.
    if second in ("-", first) or (second not in "/|" and random.random() < 0.7):
        heights = 1 / max(base.aspect, 1) + size / max(added.aspect, 1)
        y = random.choice([-1, 1]) * (heights / 2 + random.uniform(0.05, 0.2))
    return _placed(base, 1) + _placed(added, size, random.gauss(0, 0.06), y)


def _overlaid_letters(glyphs: Glyphs, random: Random) -> list[Points]:
    first, second = random.sample([letter for letter in _LETTERS if letter in glyphs], 2)
    added = _placed(glyphs.draw(second, random), 0.9, random.gauss(0, 0.12), random.gauss(0, 0.12))
    return _placed(glyphs.draw(first, random), 1) + added


def _doodle(_: Glyphs, random: Random) -> list[Points]:
    """Curves and corners through random points, half of the time with their mirror image."""
    mirrored, strokes = random.random() < 0.5, []
    for knots in random.choice([[4], [3, 2], [5]] if mirrored else [[8], [5, 3], [4, 3, 2]]):
        points = np.array([(random.uniform(-1, 1), random.uniform(-1, 1)) for _ in range(knots)])
        corners = [1 + (0 < n < knots - 1 and random.random() < 0.35) for n in range(knots)]
        strokes.append(curve(np.repeat(points, corners, axis=0)))
    flip = np.array(random.choice([(-1, 1), (1, -1)]), np.float32)
    return strokes + [stroke * flip for stroke in strokes if mirrored]
