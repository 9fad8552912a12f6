"""Deciding on a sample: what it says, who writes it, and how the picture frames it.

A draft knows the size of its picture before any pixel is drawn, so batches can be planned.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from random import Random
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from hmer_pll.core.io.images import Size
from hmer_pll.hmer.data.synthesis import symbols
from hmer_pll.hmer.data.synthesis.hands import Hand, Mark
from hmer_pll.hmer.data.synthesis.layout import Block, Setter
from hmer_pll.hmer.data.synthesis.shapes.expressions import Expression
from hmer_pll.hmer.data.synthesis.shapes.fonts import Family
from hmer_pll.hmer.data.synthesis.shapes.glyphs import Glyphs
from hmer_pll.hmer.data.synthesis.transcriptions.grammar import invent, namesake, renamed
from hmer_pll.hmer.data.synthesis.transcriptions.papers import Papers
from hmer_pll.hmer.data.synthesis.transcriptions.recombining import Recombiner
from hmer_pll.hmer.data.synthesis.typesetting import Typesetter
from hmer_pll.hmer.latex.commands import PROSE
from hmer_pll.hmer.latex.looks import look
from hmer_pll.hmer.latex.normal_form.normalising import Form, tokenise

# Each kind of sample, its share, and the chance that it is photographed and not scanned.
_KINDS = {
    "as written": (0.14, 0.4),
    "written in place": (0.11, 0.4),
    "written anew": (0.08, 0.4),
    "recombined": (0.16, 0.4),
    "university": (0.12, 0.45),
    "school": (0.46, 0.92),
    "modern": (0.012, 0.45),
    "paper": (0.012, 0.45),
    "worded": (0.025, 0.7),
    "side by side": (0.045, 0.6),
    "printed": (0.03, 0.25),
    "printed modern": (0.025, 0.08),
    "printed paper": (0.11, 0.06),
    "printed worded": (0.018, 0.25),
    "no formula": (0.013, 0.8),
}
_REAL = ("as written", "written in place", "written anew")
_STRANGER_RATE = 0.08
_TAG_RATE = 0.08  # of print, and a quarter of that of a university hand
_SIZED = frozenset([*symbols.DIGITS, *symbols.LATIN, *symbols.GREEK, *symbols.FUNCTIONS])


@dataclass(slots=True)
class Draft:
    tokens: list[str]
    marks: list[Mark]
    linear: NDArray[np.float32]  # from the marks' units to pixels: point @ linear + offset
    offset: NDArray[np.float32]
    box: tuple[float, float, float, float]  # around the formula: left, top, right, bottom
    size: Size
    unit: float  # the height that its symbols would have as digits, in pixels
    tilt: float  # radians, clockwise
    mess: float
    photo: bool
    roomy: bool
    plain: bool  # nothing but the formula, as in CROHME's bitmaps
    seed: int

    @property
    def name(self) -> str:
        return f"synthetic_{self.seed:x}"


def typical_height(tokens: Sequence[str], marks: Sequence[Mark]) -> float:
    """The geometric mean height of the letters and digits, each taken as if it were a digit."""
    heights = []
    for mark in marks:
        if mark.index >= 0 and tokens[mark.index] in _SIZED:
            top, bottom = symbols.band(tokens[mark.index])
            heights.append(max(mark.height, 0.3 * mark.width, 1e-6) / (bottom - top))
        elif mark.index >= 0 and tokens[mark.index] == PROSE:
            heights.append(1.0)
    heights = heights or [max(mark.height, 0.7 * mark.width, 1e-6) for mark in marks]
    return math.exp(fmean(map(math.log, heights)))


@dataclass(frozen=True)
class Drafter:
    """Drafts samples from real expressions, glyphs and the grammar.

    Args:
        digit_height: In pixels: the size at which formulas will be read. Most are drawn near it.
        grammar: Whether our own grammar writes formulas. If not, the expressions are recombined.
        photos: Whether some are photographed, have clutter around them, or are no formula.
        families: Typefaces beside matplotlib's.
        known: The tokens of the model that learns. No draft has another.
    """

    expressions: Sequence[Expression]
    careful: Glyphs
    quick: Glyphs
    digit_height: float
    grammar: bool = True
    photos: bool = True
    most_tokens: int | None = None
    papers: Papers | None = None
    families: Sequence[Family] = ()
    known: Collection[str] = frozenset(symbols.TOKENS)

    @cached_property
    def kinds(self) -> dict[str, float]:
        """The kinds of sample that it can make, with their weights."""
        possible = dict.fromkeys(_KINDS, self.grammar) | {"recombined": not self.grammar}
        possible |= dict.fromkeys(_REAL, bool(self.expressions)) | {"no formula": self.photos}
        possible |= {"printed paper": bool(self.papers)}
        possible["paper"] &= bool(self.papers)
        return {kind: share for kind, (share, _) in _KINDS.items() if possible[kind]}

    @cached_property
    def recombiner(self) -> Recombiner:
        return Recombiner(expression.tokens for expression in self.expressions)

    def draft(self, random: Random) -> Draft:
        drafts = (self._any_draft(random) for _ in count())
        short = (d for d in drafts if len(d.tokens) <= (self.most_tokens or math.inf))
        return next(d for d in short if all(token in self.known for token in d.tokens))

    def _any_draft(self, random: Random) -> Draft:
        kind = random.choices(list(self.kinds), list(self.kinds.values()))[0]
        photo = self.photos and random.random() < _KINDS[kind][1]
        if kind.startswith("printed"):
            hand = Hand.printer(self.careful, random, self.families)
        else:
            cramped = random.random() < (0.85 if kind == "school" else 0.25)
            hand = Hand.writer(self.quick if cramped else self.careful, random, cramped)
        written = self._side_by_side(hand) if kind == "side by side" else self._written(kind, hand)
        draft = self.framed(*written, hand, photo)
        if kind == "no formula":
            draft.tokens, draft.marks = [symbols.UNKNOWN] if random.random() < 0.4 else [], []
        return draft

    def _written(self, kind: str, hand: Hand) -> tuple[list[str], list[Mark]]:
        if kind in ("as written", "written in place"):
            written = self._real(hand, kind == "written in place")
            hand.mess *= 0.55
            return written
        random = hand.random
        tokens = self._transcription(kind.removeprefix("printed "), random)
        if kind in ("modern", "paper"):  # a hand shows no bold, and no upright letters
            tokens = list(look(tokenise(" ".join(tokens), form=Form.PLAIN)))
        numbered = self.grammar and (hand.prints or kind == "university") and PROSE not in tokens
        if numbered and random.random() < _TAG_RATE * (1 if hand.prints else 0.25):
            tokens += invent("tag", 12, random)
        return tokens, (Typesetter if hand.prints else Setter)(tokens, hand).marks()

    def _side_by_side(self, hand: Hand) -> tuple[list[str], list[Mark]]:
        """Two to four formulas in a row, so that a reading does not end at a wide gap."""
        random, tokens, row = hand.random, list[str](), Block()
        kinds = ["school", "school", "university", *(_REAL if self.expressions else ())]
        for _ in range(random.randint(2, 4)):
            own, marks = self._written(random.choice(kinds), replace(hand))
            if r"\tag" not in own:
                part, left = Block(marks), min(mark.x for mark in marks)
                part.width = max(mark.x + mark.width for mark in marks)
                for mark in marks:
                    mark.index += len(tokens) * (mark.index >= 0)
                y = random.gauss(0, 0.15) - (part.top + part.bottom) / 2
                row.add(part, row.width + random.uniform(0.8, 4) - left, y)
                tokens += own
        return (tokens, row.marks) if tokens else self._side_by_side(hand)

    def _transcription(self, kind: str, random: Random) -> list[str]:
        if self.papers and kind == "paper":
            return self.papers.transcription(random)
        if not self.grammar and kind != "written anew":
            return self._renamed(self.recombiner.transcription(random), random.random(), random)
        if kind in ("modern", "worded"):
            return invent(kind, random.choice([25, 45, 80] if kind == "modern" else [30]), random)
        if kind == "printed":
            real = ["written anew"] if self.expressions else []
            kind = random.choice(["school", "university", "university", *real])
        elif self.grammar and symbols.UNKNOWN in self.careful and random.random() < _STRANGER_RATE:
            tokens = invent(random.choice(["statement", "symbol"]), 14, random)
            if places := [n for n, t in enumerate(tokens) if t in _SIZED or t in symbols.RELATIONS]:
                tokens[random.choice(places)] = symbols.UNKNOWN
            return tokens
        if kind == "written anew":
            return self._renamed(random.choice(self.expressions).tokens, random.random(), random)
        most = random.choice([24, 36, 36, 60] if kind == "university" else [45, 45, 70])
        return invent("school" if kind == "school" else "university", most, random)

    def _renamed(
        self, tokens: Sequence[str], share: float, random: Random, in_place: bool = False
    ) -> list[str]:
        other = namesake if self.grammar else self.recombiner.namesake
        return renamed(tokens, share, random, in_place, other)

    def _real(self, hand: Hand, rewritten: bool) -> tuple[list[str], list[Mark]]:
        """A real layout. If `rewritten`, other people's symbols stand in some of its places."""
        random = hand.random
        real = random.choice(self.expressions)
        tokens = self._renamed(real.tokens, random.uniform(0.2, 1) * rewritten, random, True)
        pairs = zip(tokens, real.tokens, strict=True)
        tokens = [new if new in hand.glyphs else old for new, old in pairs]
        marks = [
            Mark(index, glyph, *glyph.corner.tolist(), *glyph.extent.tolist())
            for index, glyph in enumerate(real.glyphs)
            if glyph
        ]
        unit = typical_height(real.tokens, marks)
        for mark in marks:
            mark.x, mark.y = mark.x / unit, mark.y / unit
            mark.width, mark.height = mark.width / unit, mark.height / unit
            if (token := tokens[mark.index]) != real.tokens[mark.index]:
                mark.shape = glyph = hand.glyph(token)
                width = min(mark.height * glyph.aspect, mark.width + 0.3)
                mark.x, mark.width = mark.x + (mark.width - width) / 2, width
        return tokens, marks

    def framed(self, tokens: list[str], marks: list[Mark], hand: Hand, photo: bool) -> Draft:
        random = hand.random
        # A few are far too large or small, so that a model learns to tell by how much.
        usual = (-0.32, 0.11) if self.photos else (-0.48, 0.11)  # CROHME's hands differ so much
        least, most = usual if random.random() < 0.9 else (-1.02, 0.43)
        unit = self.digit_height * math.exp(random.uniform(least, most))
        unit *= 1.1 if hand.gap < 0.3 else 1  # close writing needs more cells, and can afford them
        tilt = random.gauss(0, 0.022) * (photo or not hand.prints)
        if random.random() < 0.06 and (photo or not hand.prints):
            tilt = random.uniform(-0.17, 0.17)
        shear = random.gauss(0, 0.07) * (not hand.prints)
        wide = math.exp(random.uniform(-0.17, 0.12) * (0.5 if hand.prints else 1))
        cos, sin = math.cos(tilt), math.sin(tilt)
        linear = np.array([[wide, 0], [shear, 1]]) @ np.array([[cos, sin], [-sin, cos]])
        linear *= unit / (1 if hand.prints else typical_height(tokens, marks))

        boxes = np.array([(m.x, m.y, m.width, m.height) for m in marks])
        middles, halves = (boxes[:, :2] + boxes[:, 2:] / 2) @ linear, boxes[:, 2:] @ abs(linear) / 2
        first, last = (middles - halves).min(axis=0), (middles + halves).max(axis=0)
        # A school exercise is cropped closely more often than a formula on a sheet of its own.
        roomy = self.photos and random.random() < (0.45 if photo and hand.gap >= 0.3 else 0.17)
        least, most = (-0.05 if photo else 0.1), 0.45
        if roomy:
            least, most = 0.3, random.choice([1.2, 1.2, 2.0])
        before, after = unit * np.reshape([random.uniform(least, most) for _ in "ltrb"], (2, 2))
        width, height = np.ceil(np.maximum(last - first + before + after, 8)).astype(int).tolist()
        left, top, right, bottom = np.append(before, before + last - first).tolist()
        return Draft(
            tokens,
            marks,
            linear.astype(np.float32),
            (before - first).astype(np.float32),
            (left, top, right, bottom),
            (height, width),
            unit,
            tilt,
            hand.mess,
            photo,
            roomy,
            not self.photos,
            random.getrandbits(64),
        )
