"""Setting a transcription by hand: from tokens to a box for each mark.

Lengths are in digit heights, and y points down from the baseline.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, zip_longest

from hmer_pll.hmer.data.synthesis import symbols
from hmer_pll.hmer.data.synthesis.hands import Hand, Mark
from hmer_pll.hmer.data.synthesis.shapes.fonts import LARGE, printed
from hmer_pll.hmer.data.synthesis.symbols import ACCENTS, CLOSING, OPENING
from hmer_pll.hmer.data.synthesis.transcriptions.prose import prose
from hmer_pll.hmer.latex.commands import PROSE, SCRIPTS, named
from hmer_pll.hmer.latex.tree import Node, Parser, Row

_SMALLEST = 0.42
_SPACED = frozenset(symbols.OPERATORS + symbols.RELATIONS)
LIMITS_BELOW = named(
    "sum prod lim max min sup inf bigcup bigcap bigoplus bigotimes underbrace overbrace"
)
_PROSE_STYLES = ["", "SANS-SERIF", "BOLD", "ITALIC", "MONOSPACE"], [14, 2, 2, 1.5, 0.5]


@dataclass(slots=True)
class Block:
    """Marks that move together. It starts at x = 0."""

    marks: list[Mark] = field(default_factory=list)
    width: float = 0.0

    @classmethod
    def of(cls, mark: Mark) -> "Block":
        return cls([mark], mark.x + mark.width + max(mark.after, 0))

    @property
    def top(self) -> float:
        return min((mark.y for mark in self.marks), default=0.0)

    @property
    def bottom(self) -> float:
        return max((mark.y + mark.height for mark in self.marks), default=0.0)

    def add(self, other: "Block", x: float = 0.0, y: float = 0.0) -> "Block":
        for mark in other.marks:
            mark.x += x
            mark.y += y
        self.marks += other.marks
        self.width = max(self.width, x + other.width)
        return self


class Setter:
    def __init__(self, tokens: Sequence[str], hand: Hand) -> None:
        self.tokens, self.hand, self.chance = tokens, hand, hand.random.random

    def marks(self) -> list[Mark]:
        [row] = Parser(self.tokens, matrices=True).rows()
        return self.row(row, 1.0).marks

    def row(self, nodes: Row, size: float) -> Block:
        hand, row, x, drift = self.hand, Block(), 0.0, 0.0
        opened: list[tuple[Mark, int]] = []  # brackets, and where their content begins
        ahead, previous, size = nodes[::-1], "", max(size, _SMALLEST)
        while ahead:
            token = (node := ahead.pop()).token
            closes = bool(opened) and token in CLOSING and (token != "|" or previous != "|")
            closes = closes and (token != "|" or self.tokens[opened[-1][0].index] == "|")
            unit = self.unit(node, size)
            if closes:
                bracket, start = opened.pop()
                self.grow([bracket, unit.marks[0]], row.marks[start:], size)
            elif token in OPENING:
                opened.append((unit.marks[0], len(row.marks) + 1))
            unit = self.with_scripts(unit, token, ahead, size)
            if previous:
                is_sign = previous == "-" and len(row.marks) == 1
                spaced = (token in _SPACED or previous in _SPACED) and not is_sign
                spaced |= previous in (",", ";") or previous in symbols.FUNCTIONS
                gap = hand.gap + hand.room if spaced else hand.gap
                x += size * hand.about(gap, 0.045 + 0.3 * abs(gap))
            if previous and self.chance() < 0.001 and "blot" in hand.glyphs:
                x = row.add(self.blot(size), x).width + hand.gap
            drift = 0.7 * drift + size * hand.about(0, 0.05)
            row.add(unit, x, drift)
            x, previous = x + unit.width, token
        for bracket, start in opened:
            self.grow([bracket], row.marks[start:], size)
        return row

    def blot(self, size: float) -> Block:
        """A blot, where something was struck out."""
        return Block.of(
            Mark(-1, self.hand.glyph("blot"), 0, -size, size * (0.6 + self.chance()), size)
        )

    def grow(self, brackets: list[Mark], content: list[Mark], size: float) -> None:
        if content:
            inside = Block(content)
            top, bottom = inside.top, inside.bottom
            tall = bottom - top > 2.1 * size or self.tokens[brackets[0].index + 1] == symbols.BEGIN
            if tall or (bottom - top > 1.6 * size and self.chance() < 0.6):
                for bracket in brackets:
                    bracket.y = top + size * self.hand.about(0, 0.16)
                    bracket.height = bottom - bracket.y + size * self.hand.about(0, 0.16)
                    wider = bracket.width * min((bracket.height / size) ** 0.4, 1.7) - bracket.width
                    bracket.x -= wider if bracket is brackets[0] else 0
                    bracket.width += wider

    def unit(self, node: Node, size: float) -> Block:
        index, token, hand = node.index, node.token, self.hand
        if token in ACCENTS:
            return self.accent(node, size)
        if token in symbols.STYLES:
            return self.styled(node, size)
        if token in SCRIPTS:  # with nothing before it
            script = self.row(node.arguments[0], size * hand.script)
            return Block().add(script, 0, size * (-0.58 if token == "^" else 0.25))
        if structure := _STRUCTURES.get(token):
            return structure(self, node, size)
        spelt = hand.prints or token not in hand.glyphs or self.chance() < 0.5
        if token in symbols.FUNCTIONS and spelt:
            return self.word(index, token[1:], size)
        if token == r"\not":  # it lies over the next symbol
            return Block([replace(hand.write(index, "/", size), x=0.3 * size)])
        return Block.of(hand.write(index, token, size))

    def word(self, index: int, letters: str, size: float, style: str = "") -> Block:
        word = Block()
        for letter in letters:
            gap = size * self.hand.about(0.5 * self.hand.gap, 0.04)
            mark = self.hand.write(index, letter, size * (1 if self.hand.prints else 0.92), style)
            word.add(Block.of(mark), word.width + gap if word.marks else 0.0)
        return word

    def text(self, node: Node, size: float) -> Block:
        """A run of prose. One printed word amid formulas is no such run, but an upright word."""
        hand, random, alone = self.hand, self.hand.random, len(self.tokens) == 1
        count = random.randint(1 + (hand.prints and node.index > 0), 9 if alone else 4)
        style, space = random.choices(*_PROSE_STYLES)[0], random.uniform(0.35, 0.7) + hand.gap
        run, joins = Block([], 0.5 * size * space), random.choice([0, 0, 0.5, 0.95])
        for letters in prose(count, node.index == 0, random):
            word = self.word(node.index, letters, size, style)
            for mark, letter in zip(word.marks[1:], letters[1:], strict=True):
                mark.joined = letter.islower() and self.chance() < joins
            gap = size * hand.about(space, 0.1) if run.marks else 0
            run.add(word, run.width + gap, size * hand.about(0, 0.04))
        return Block(run.marks, run.width + size * space)

    def tag(self, node: Node, size: float) -> Block:
        """An equation's number, in brackets and far from it."""
        gap = size * 1.8 * 8 ** self.chance()
        tag = Block().add(Block.of(self.hand.write(node.index, "(", size)), gap)
        tag.add(self.row(node.arguments[0], size), tag.width + self.hand.gap)
        return tag.add(Block.of(self.hand.write(-1, ")", size)), tag.width + self.hand.gap)

    def stacked(self, base: Block, above: Block | None, below: Block | None, gap: float) -> Block:
        width = max(part.width for part in (base, above, below) if part)
        block = Block().add(base, (width - base.width) / 2)
        if above:
            block.add(above, (width - above.width) / 2, block.top - gap - above.bottom)
        if below:
            block.add(below, (width - below.width) / 2, block.bottom + gap - below.top)
        return block

    def stackrel(self, node: Node, size: float) -> Block:
        above, base = self.row(node.arguments[0], 0.7 * size), self.row(node.arguments[1], size)
        return self.stacked(base, above, None, size * (0.1 + 0.2 * self.chance()))

    def binomial(self, node: Node, size: float) -> Block:
        hand, inner = self.hand, size * self.hand.random.choice([1, 1, 0.7])
        above, below = (self.row(part, inner) for part in node.arguments)
        pair = self.stacked(below, above, None, inner * (0.3 + 0.6 * self.chance()))
        height, block = pair.bottom - pair.top + 0.3 * size, Block()
        for bracket in "()":
            mark = hand.write(node.index, bracket, 1.4 * size)
            mark.y, mark.height = size * hand.axis - height / 2, height
            block.add(Block.of(mark), block.width + hand.gap)
            if bracket == "(":
                block.add(pair, block.width + hand.gap, mark.y + 0.15 * size - pair.top)
        return block

    def with_scripts(self, base: Block, token: str, ahead: Row, size: float) -> Block:
        if not ahead or ahead[-1].token not in SCRIPTS:
            return base
        hand, top, bottom, width = self.hand, base.top, base.bottom, base.width
        stacked = token in LIMITS_BELOW and self.chance() < 0.85
        while ahead and (sign := ahead[-1].token) in SCRIPTS:
            script = self.row(ahead.pop().arguments[0], size * hand.about(hand.script, 0.04))
            x = width + size * hand.about(0.03 + 0.4 * hand.gap, 0.06)
            if stacked:
                x, gap = (width - script.width) / 2 + size * hand.about(0, 0.15), 0.25 * size
                y = bottom + gap - script.top if sign == "_" else top - gap - script.bottom
            elif sign == "^":
                dip = min(0.42 * size, 0.6 * (script.bottom - script.top))
                y = min(top + dip, -0.58 * size) - script.bottom + size * hand.about(-0.03, 0.09)
            else:
                low = bottom - 0.1 * size if bottom > 0.45 * size else 0.0
                y = low + size * hand.about(0.1 + 0.5 * hand.gap, 0.06)
                y = max(y, -0.55 * size - script.top)
            base.add(script, x, y)
        return Block().add(base, -min(0, *(mark.x for mark in base.marks)))

    def fraction(self, node: Node, size: float) -> Block:
        hand = self.hand
        above, below = (self.row(part, size * hand.fraction) for part in node.arguments)
        inner = max(above.width, below.width)
        width = max(inner * hand.about(1, 0.05) + size * hand.about(0.3, 0.16), 0.55 * size)
        whole, axis = max(width, inner), size * hand.about(hand.axis, 0.06)
        block = Block([hand.bar(node.index, (whole - width) / 2, axis, width, size)], whole)
        for part, side in ((above, -1), (below, 1)):
            x = (whole - part.width) * hand.about(0.5, 0.1) + size * hand.about(0, 0.05)
            gap = size * (0.04 + hand.about(hand.clearance, 0.05))
            block.add(part, x, axis + side * gap - (part.top if side > 0 else part.bottom))
        return block

    def root(self, node: Node, size: float) -> Block:
        hand = self.hand
        degree = self.row(node.option, 0.55 * size) if node.option else None
        body = self.row(node.arguments[0], size * hand.about(1 - 0.1 * hand.mess, 0.04))
        top = min(body.top, -0.75 * size) - size * hand.about(0.1 + 0.6 * hand.clearance, 0.05)
        height = body.bottom + size * hand.about(0.1, 0.09) - top
        hook = size * hand.about(0.75 if hand.prints else 0.5 + hand.gap, 0.07) * hand.narrow
        x = max(degree.width - 0.55 * hook, 0) if degree else 0
        style = LARGE if height > 2 * size else ""
        shape = printed(r"\surd", hand.family, style) if hand.prints else hand.glyph("radical")
        reach = body.width * hand.about(1, 0.07) + size * hand.about(0.18, 0.08)
        sign = Mark(node.index, shape, x, top, hook, height)
        marks = [sign, hand.bar(-1, x + hook, top, reach, size)]
        block = Block(marks, x + hook + reach).add(body, x + hook + size * hand.about(0.08, 0.05))
        return block.add(degree, 0, top + 0.4 * height - degree.bottom) if degree else block

    def accent(self, node: Node, size: float) -> Block:
        hand, (name, height, spans) = self.hand, ACCENTS[node.token]
        body = self.row(node.arguments[0], size)
        if hand.prints and "under" not in node.token:  # \bar is short, and \widehat is not
            spans = body.width > 1.4 * size or self.chance() < (0.3 if spans else 0.12)
            height = 0.15 if name == "." or node.token == r"\ddot" else height
        width = max(body.width * hand.about(1, 0.08), 0.6 * size) if spans else 0.5 * size
        width = height * size if name == "." else width
        shift = 0.12 * self.chance() + 0.04 if hand.prints and not spans else hand.about(0.04, 0.06)
        x, gap = (body.width - width) / 2 + size * shift, hand.about(0.2 - 0.05 * hand.prints, 0.05)
        y = body.bottom + size * gap if "under" in node.token else body.top - size * (height + gap)
        is_type = hand.prints or name not in hand.glyphs
        shape = printed(name, hand.family) if is_type else hand.glyph(name)
        mark = Mark(node.index, shape, x, y, width, height * size)
        return body.add(Block([mark]) if hand.prints else Block.of(mark))

    def arrow(self, node: Node, size: float) -> Block:
        above = self.row(node.arguments[0], 0.65 * size)
        arrow = self.hand.write(node.index, r"\rightarrow", size)
        arrow.width = max(arrow.width, above.width + 0.7 * size)
        return Block.of(arrow).add(above, 0.25 * size, arrow.y - above.bottom)

    def circled(self, node: Node, size: float) -> Block:
        hand, body = self.hand, self.row(node.arguments[0], size * self.hand.about(0.72, 0.05))
        side = max(body.width, body.bottom - body.top, 0.6 * size) + size * hand.about(0.45, 0.07)
        width, gap = side * hand.about(0.97, 0.06), size * hand.about(0.3, 0.1)
        ring = Mark(node.index, hand.glyph("circle"), gap, size * hand.axis - side / 2, width, side)
        middle = size * hand.axis - (body.top + body.bottom) / 2
        return Block.of(ring).add(body, gap + (width - body.width) / 2, middle)

    def styled(self, node: Node, size: float) -> Block:
        hand, body = self.hand, Block()
        for one in node.arguments[0] if hand.prints or node.token != r"\mathbb" else ():
            mark = hand.write(one.index, one.token, size, symbols.STYLES[node.token])
            if not hand.prints and (name := f"{node.token}{{{one.token}}}") in hand.glyphs:
                mark = hand.write(one.index, name, size)
            body.add(Block.of(mark), body.width + size * hand.gap * bool(body.marks))
        if body.marks:
            return body
        letter = (body := self.row(node.arguments[0], size)).marks[0]
        stem = Mark(node.index, hand.glyph("|"), 0, letter.y, 0.04 * size, letter.height)
        return Block.of(stem).add(body, size * hand.random.choice([0.2, 0.2, -0.22]))

    def matrix(self, node: Node, size: float) -> Block:
        hand = self.hand
        rows = [[self.row(cell, size) for cell in cells] for cells in node.cells]
        columns = zip_longest(*rows, fillvalue=Block())
        widths = [max(cell.width for cell in column) for column in columns]
        between, leading = (size * hand.random.uniform(*r) for r in ((0.8, 1.6), (0.15, 1.0)))
        starts = [0.0, *accumulate(width + between for width in widths)]
        centred = self.tokens[node.index - 1] in ("(", "[", "|") or self.chance() < 0.1
        centred |= hand.prints and self.chance() < 0.4
        block, y = Block(), 0.0
        for cells in rows:
            y -= min(-0.8 * size, *(cell.top for cell in cells))
            for cell, start, width in zip(cells, starts, widths, strict=False):
                x = start + (width - cell.width) / 2 if centred else start
                block.add(cell, x + size * abs(hand.about(0.15, 0.18)), y)
            y = block.bottom + leading * hand.about(1, 0.15)
        return Block().add(block, 0, size * hand.axis - (block.top + block.bottom) / 2)


_STRUCTURES = {
    r"\frac": Setter.fraction,
    r"\sqrt": Setter.root,
    r"\xrightarrow": Setter.arrow,
    r"\textcircled": Setter.circled,
    r"\binom": Setter.binomial,
    r"\stackrel": Setter.stackrel,
    r"\tag": Setter.tag,
    PROSE: Setter.text,
    symbols.BEGIN: Setter.matrix,
}
