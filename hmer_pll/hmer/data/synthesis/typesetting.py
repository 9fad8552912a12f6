"""Setting a transcription in print, by the rules of The TeXbook's Appendix G.

A transcription does not say where its author put a gap, or which brackets grew. Those are drawn.
"""

import math
from collections.abc import Sequence

from hmer_pll.hmer.data.synthesis import symbols
from hmer_pll.hmer.data.synthesis.hands import Hand
from hmer_pll.hmer.data.synthesis.layout import LIMITS_BELOW, Block, Setter
from hmer_pll.hmer.data.synthesis.symbols import CLOSING, OPENING
from hmer_pll.hmer.latex.commands import SCRIPTS, UPRIGHT
from hmer_pll.hmer.latex.tree import Node, Row

_EM = 1.47  # digit heights
_NAMES = frozenset([*symbols.FUNCTIONS, *symbols.LARGE, UPRIGHT])
_BINARY, _RELATIONS = frozenset(symbols.OPERATORS), frozenset([*symbols.RELATIONS, r"\not"])
_BEFORE_A_SIGN = frozenset([*_BINARY, *_RELATIONS, *OPENING, ",", ""]) - {"|"}
_UNDISPLAYED = frozenset([r"\frac", r"\binom", symbols.BEGIN])


class Typesetter(Setter):
    def __init__(self, tokens: Sequence[str], hand: Hand) -> None:
        super().__init__(tokens, hand)
        self.within = [r"\frac"] if self.chance() < 0.12 else []  # as in a line of text

    def displays(self, size: float) -> bool:
        return size > 0.9 and not _UNDISPLAYED.intersection(self.within)

    def row(self, nodes: Row, size: float) -> Block:
        atoms: list[tuple[str, Block]] = []
        opened: list[int] = []
        ahead, size = nodes[::-1], max(size, 0.72 * self.hand.script)
        while ahead:
            token = (node := ahead.pop()).token
            unit = self.unit(node, size)
            while token in (")", "]", r"\}") and opened and atoms[opened[-1]][0] == "|":
                opened.pop()
            last = atoms[opened[-1]][0] if opened else ""
            if last and token in CLOSING and (token not in OPENING or last in (token, r"\langle")):
                start = opened.pop()
                self.enclose([atoms[start][1], unit], [a for _, a in atoms[start + 1 :]], size)
            elif token in OPENING:
                opened.append(len(atoms))
            elif token in CLOSING and atoms and atoms[-1][0] == symbols.BEGIN:
                self.enclose([unit], [atoms[-1][1]], size)
            atoms.append((token, self.with_scripts(unit, token, ahead, size)))
        for start in opened:
            if start + 1 < len(atoms) and atoms[start + 1][0] == symbols.BEGIN:
                self.enclose([atoms[start][1]], [atoms[start + 1][1]], size)
        row, before, depth = Block(), "", 0
        for token, atom in atoms:
            token = "sign" if token in _BINARY and before in _BEFORE_A_SIGN else token
            row.add(atom, row.width + size * _EM * self.space(before, token, size, depth))
            before, depth = token, depth + (token in ("(", "[")) - (token in (")", "]"))
        return row

    def space(self, before: str, after: str, size: float, depth: int) -> float:
        """The gap between two atoms, in ems."""
        both, eighteenths = {before, after}, 0.0
        if (before in _NAMES and after != "(") or (after in _NAMES and before not in OPENING):
            eighteenths = 3 * (size > 0.9 or UPRIGHT not in both)
        if size > 0.9 and both & _RELATIONS:
            eighteenths = 0 if both <= _RELATIONS else 5 * self.hand.room
        elif size > 0.9 and (both & _BINARY or before in (",", ";") or r"\cdots" in both):
            eighteenths = (4 if both & _BINARY else 3) * self.hand.room
        apart = (before in (",", ";") or UPRIGHT in both) and not depth and size > 0.9
        if self.chance() < (0.35 if apart else 0.25 if after in (",", ".") else 0.04):
            eighteenths += self.hand.random.choice([6, 18, 18, 36] if apart else [3, 3, 5, 6])
        return eighteenths / 18 + self.hand.gap if before else 0.0

    def enclose(self, brackets: list[Block], content: list[Block], size: float) -> None:
        """Let brackets grow around what is tall, as `\\left` and `\\right` do."""
        axis = size * self.hand.axis
        reach = max((max(axis - one.top, one.bottom - axis) for one in content), default=0)
        ems = 1.8 * reach / (size * _EM)
        if ems > 1 and self.chance() < (0.3 if ems < 1.5 else 0.9 if ems < 2.4 else 1):
            for bracket in brackets:
                old, height = bracket.marks[0], 0.6 * math.ceil(ems / 0.6) * size * _EM
                new = Block.of(self.hand.tall(old.index, self.tokens[old.index], height, size))
                bracket.marks[0], bracket.width = new.marks[0], max(bracket.width, new.width)

    def unit(self, node: Node, size: float) -> Block:
        if node.token in symbols.LARGE and self.displays(size):
            height = (2.22 if "int" in node.token else 1.4) * size * _EM
            return Block.of(self.hand.tall(node.index, node.token, height, size))
        if node.token == r"\frac":
            return self.fraction(node, size)
        self.within.append(node.token)
        block = super().unit(node, size)
        self.within.pop()
        return block

    def with_scripts(self, base: Block, token: str, ahead: Row, size: float) -> Block:
        scripts, em = {}, size * _EM
        while ahead and (sign := ahead[-1].token) in SCRIPTS:
            scripts[sign] = self.row(ahead.pop().arguments[0], size * self.hand.script)
        if not scripts:
            return base
        top, bottom, width, shown = base.top, base.bottom, base.width, self.displays(size)
        if token in LIMITS_BELOW and self.chance() < (0.95 if shown else 0.1):
            return self.stacked(base, scripts.get("^"), scripts.get("_"), 0.17 * em)
        up = min(top + 0.33 * em, -self.hand.random.uniform(0.29, 0.43) * em)
        down = max(bottom + 0.035 * em if bottom > 0.3 * em else 0, 0.15 * em)
        if above := scripts.get("^"):
            up = min(up, -0.11 * em - above.bottom)
        if below := scripts.get("_"):
            down = max(down, -0.345 * em - below.top)
            if above:
                down = max(down, 0.247 * em, up + above.bottom + 0.16 * em - below.top)
            overhang = min(base.marks[-1].after, 0) if base.marks else 0
            if above and self.chance() < 0.04:  # a tensor's indices, one after the other
                overhang = above.width
            base.add(below, width + overhang, down)
        base = base.add(above, width, up) if above else base
        base.width += 0.05 * em
        return base

    def fraction(self, node: Node, size: float) -> Block:
        shown = self.displays(size) or (size > 0.9 and self.chance() < 0.1)
        shown &= self.chance() < 0.95
        self.within.append(node.token)
        inner, em = size if shown else size * self.hand.script, size * _EM
        above, below = (self.row(part, inner) for part in node.arguments)
        self.within.pop()
        rise, drop, gap = (0.677, 0.686, 0.14) if shown else (0.394, 0.345, 0.06)
        width, axis, side = max(above.width, below.width), size * self.hand.axis, 0.12 * em
        block = Block([self.hand.bar(node.index, side, axis, width, size)], width + 2 * side)
        up = min(-rise * em, axis - gap * em - above.bottom)
        block.add(above, side + (width - above.width) / 2, up)
        down = max(drop * em, axis + gap * em - below.top)
        return block.add(below, side + (width - below.width) / 2, down)
