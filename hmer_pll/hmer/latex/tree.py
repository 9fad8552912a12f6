"""The one parser of LaTeX, and its tree. Tokens, typed LaTeX and MathML are rendered from it.

The tree keeps groups, faces and an array's columns: what to leave out is a renderer's choice.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from hmer_pll.core.errors import InputError
from hmer_pll.hmer.latex import commands
from hmer_pll.hmer.latex.commands import BEGIN, COLUMN, END, ROW, argument_count
from hmer_pll.hmer.latex.oneof import Tokens

Row = list["Node"]

_CLOSING = {"{": "}", "[": "]"}
_DEEPEST = 100  # what a model nests deeper is flattened, to spare the stack
_NO_ARGUMENT = re.compile(r"&|\\\\|\\(?:left$|right$|begin\{|end\{)")
_STRAY = "has a } that closes nothing"


class LatexError(InputError):
    """A fault in LaTeX. Its message goes on from a sample's name: "has a } that closes nothing"."""


class Malformed(LatexError):
    """A fault of syntax, as against a limit that is passed."""


@dataclass(frozen=True)
class TokenLimits:
    max_tokens: int = 1000
    max_nesting: int = 100

    def too_long(self) -> LatexError:
        return LatexError(f"has more tokens than data.max_tokens={self.max_tokens}")

    def too_deep(self) -> LatexError:
        return LatexError(f"has braces nested deeper than data.max_nesting={self.max_nesting}")

    def check(self, tokens: Tokens, tables: bool = False) -> Tokens:
        """Refuse tokens past a limit. With `tables`, an environment nests as a brace does."""
        if len(tokens) > self.max_tokens:
            raise self.too_long()
        steps = (
            (token == "{")
            - (token == "}")
            + tables * (token.startswith(BEGIN) - token.startswith(END))
            for token in tokens
        )
        if len(tokens) > self.max_nesting and max(accumulate(steps)) > self.max_nesting:
            raise self.too_deep()
        return tokens


@dataclass(slots=True)
class Node:
    """A token with what belongs to it. A group's `{` and a script's `^` or `_` have an argument."""

    token: str
    index: int  # among the tokens
    arguments: list[Row] = field(default_factory=list)
    option: Row | None = None  # in [ ], as a root's degree is
    cells: Sequence[Sequence[Row]] = ()  # of a matrix


class Bare(list[Node]):
    """An argument of one node, written without braces."""


class Parser:
    r"""Parses tokens into a tree. What is left open is closed, and a missing argument is empty.

    Args:
        typed: The limits on LaTeX that a person typed. With them, faults are refused and not
            mended, and the commands that normalising removes are known, such as `\over`.
        matrices: Whether an environment is one node, whose breaks also end what a cell left open.
        known: The commands of the styled form. The groups after any other are its arguments.
    """

    def __init__(
        self,
        tokens: Sequence[str],
        typed: TokenLimits | None = None,
        matrices: bool = False,
        known: frozenset[str] = frozenset(),
    ) -> None:
        self.ahead, self.length = list(reversed(tokens)), len(tokens)
        self.typed, self.matrices, self.known = typed, matrices, known
        self.infix = commands.INFIX | ({r"\atop": r"\atop"} if known else {}) if typed else {}
        self.ends = {"}"}
        if matrices:
            self.ends |= {ROW, COLUMN, *(token for token in tokens if token.startswith(END))}

    def rows(self) -> list[Row]:
        """The formula: one row, and another after each token that ends nothing."""
        rows = []
        while self.ahead:
            rows.append(self._row(depth=0))
            if self.ahead:
                self._fault(_STRAY)
                self.ahead.pop()
        return rows

    def formula(self) -> Row:
        """The formula as one row, where `matrices` is set. Breaks outside a matrix make one."""
        cells = [row for row in self._cells(0, whole=True) if any(row)] or [[[]]]
        return [Node(commands.MATRIX, 0, cells=cells)] if cells[1:] or cells[0][1:] else cells[0][0]

    def _fault(self, message: str) -> None:
        if self.typed:
            raise Malformed(message)

    def _deeper(self, depth: int) -> int:
        if self.typed and depth >= self.typed.max_nesting:
            raise self.typed.too_deep()
        return depth + 1

    def _next_is(self, token: str) -> bool:
        return bool(self.ahead) and self.ahead[-1] == token

    def _row(self, depth: int, closing: str = "}") -> Row:
        """The nodes up to a token that ends the row, which it leaves."""
        row: Row = []
        while self.ahead and (token := self.ahead[-1]) != closing and token not in self.ends:
            index = self.length - len(self.ahead)
            if token in self.infix:
                command = self.infix[self.ahead.pop()]
                return [Node(command, index, [row, self._row(self._deeper(depth), closing)])]
            if not self.typed and depth >= _DEEPEST and token.startswith(("{", BEGIN)):
                self.ahead.pop()
            elif self.matrices and token.startswith(BEGIN):
                row.append(Node(self.ahead.pop(), index, cells=self._cells(depth + 1)))
            elif self.matrices and self.ahead[-2:] == ["{", commands.STACK] and depth < _DEEPEST:
                del self.ahead[-2:]
                row.append(Node(token, index, cells=self._cells(depth + 1)))
            else:
                row.append(self._node(depth))
        return row

    def _node(self, depth: int) -> Node:
        index = self.length - len(self.ahead)
        if self.ahead[-1] == "{":
            return Node("{", index, [self._enclosed(depth)])
        node = Node(token := self.ahead.pop(), index)
        if not self.typed and depth >= _DEEPEST:
            return Node(token, index, [[] for _ in range(argument_count(token))])
        if token in commands.OPTIONAL_ARGUMENT and self._next_is("["):
            node.option = self._enclosed(depth)
        node.arguments = [self._argument(token, depth) for _ in range(self._arguments_of(token))]
        while self.known and token[1:].isalpha() and token not in self.known and self._next_is("{"):
            node.arguments.append(self._enclosed(depth))
        return node

    def _arguments_of(self, token: str) -> int:
        if not self.typed:
            return argument_count(token)
        if token == commands.ARRAY or (token == commands.PROSE and self.known):
            return int(self._next_is("{"))
        if token in commands.FACES or token in commands.INKLESS_WITH_ARGUMENT:
            return 1
        return argument_count(token) if self.known or token not in commands.LATER_ARGUMENT else 0

    def _enclosed(self, depth: int) -> Row:
        opening = self.ahead.pop()
        row = self._row(self._deeper(depth), _CLOSING[opening])
        if self._next_is(_CLOSING[opening]):
            self.ahead.pop()
        else:
            self._fault(_STRAY if self.ahead else f"has a {opening} that is never closed")
        return row

    def _argument(self, command: str, depth: int) -> Row:
        while self.known and self._next_is(commands.NARROW):
            self.ahead.pop()
        if self._next_is("{"):
            return self._enclosed(depth)
        ends = not self.ahead or (self.known and _NO_ARGUMENT.match(self.ahead[-1]))
        if not ends and self.ahead[-1] not in (*self.ends, *self.infix, *commands.SCRIPTS):
            return Bare([self._node(self._deeper(depth))])
        self._fault(f"has a {command} that lacks an argument")
        return []

    def _cells(self, depth: int, whole: bool = False) -> list[list[Row]]:
        cells: list[list[Row]] = [[[]]]
        while self.ahead:
            cells[-1][-1] += self._row(depth)
            if (after := self.ahead.pop() if self.ahead else END) == ROW:
                cells.append([[]])
            elif after == COLUMN:
                cells[-1].append([])
            elif not whole:
                break
        return cells
