"""Following a transcription token by token: what is open, and what may come next."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmer_pll.hmer.latex.commands import BEGIN, COLUMN, END, GAPS, MODIFIERS, ROW, end_of


class Group(IntEnum):
    FORMULA = 0
    SUBSCRIPT = 1
    SUPERSCRIPT = 2
    UPPER = 3  # the first of two arguments, as a numerator is
    LOWER = 4
    ARGUMENT = 5
    INDEX = 6  # of a root
    MATRIX = 7


_SCRIPTS = {"_": Group.SUBSCRIPT, "^": Group.SUPERSCRIPT}
_ARGUMENTS = [(), (Group.ARGUMENT,), (Group.UPPER, Group.LOWER)]
CONTEXTS = 2 * len(Group)


class Scope(NamedTuple):
    """The innermost open group. A step counts from 1, and step 0 is the start."""

    group: Group = Group.FORMULA
    closer: str = ""
    owner: int = 0  # the step of the symbol that it hangs on; in a matrix, of the row's first
    last: int = 0  # the step of its last symbol
    filled: bool = False  # in a matrix, whether the row has a symbol
    due: tuple[Group, ...] = ()  # the arguments that must open next
    may_index: bool = False
    scripts: str = ""  # those that the last symbol has
    outer: "Scope | None" = None

    @property
    def context(self) -> int:
        """The group that is open, or the one that must open next, as a number below `CONTEXTS`."""
        return len(Group) + self.due[0] if self.due else self.group


class Syntax:
    """The automaton that keeps a search to valid LaTeX.

    Args:
        tokens: The vocabulary, which begins with the end's marker and the start's.
        arguments: How many each command takes, where it takes any.
    """

    def __init__(self, tokens: Sequence[str], arguments: Mapping[str, int]) -> None:
        self.tokens, self.arguments = list(tokens), dict(arguments)
        self._allowed: dict[tuple[object, ...], NDArray[np.bool_]] = {}

    def after(self, scope: Scope, token: str, step: int) -> Scope:
        """The scope after a token. Any is taken, since users' transcriptions may be malformed."""
        last = scope.last
        if token == "[" and scope.may_index:
            return Scope(Group.INDEX, "]", last, last, outer=scope._replace(may_index=False))
        if token == "{":
            outer = scope._replace(due=scope.due[1:], may_index=False, filled=True)
            return Scope((*scope.due, Group.ARGUMENT)[0], "}", last, last, outer=outer)
        if token == scope.closer and scope.outer:
            return scope.outer._replace(last=last) if scope.group == Group.MATRIX else scope.outer
        if token in _SCRIPTS:
            return scope._replace(due=(_SCRIPTS[token],), scripts=scope.scripts + token)
        if token.startswith(BEGIN):
            outer = scope._replace(due=(), filled=True, scripts="")
            return Scope(Group.MATRIX, end_of(token), last, last, outer=outer)
        if token in (ROW, COLUMN, "}") or token.startswith(END):
            return scope._replace(filled=scope.filled and token != ROW, scripts="")
        return scope._replace(
            owner=step if scope.group == Group.MATRIX and not scope.filled else scope.owner,
            last=step,
            filled=True,
            due=_ARGUMENTS[self.arguments.get(token, 0)],
            may_index=token == r"\sqrt",
            scripts="",
        )

    def scopes(self, tokens: Sequence[str]) -> list[Scope]:
        """The scope at the start and after each token. Token n left ink if `last` is n."""
        scopes = [Scope()]
        for step, token in enumerate(tokens, 1):
            scopes.append(self.after(scopes[-1], token, step))
        return scopes

    def allowed(self, scope: Scope) -> NDArray[np.bool_]:
        """The tokens that keep a reading valid LaTeX, and not empty."""
        key = scope.closer, scope.filled, bool(scope.due), scope.may_index, scope.scripts
        if key not in self._allowed:
            may_end = scope.filled and not (scope.due or scope.outer)
            others = [self._allows(scope, token) for token in self.tokens[2:]]
            self._allowed[key] = np.array([may_end, False, *others])
        return self._allowed[key]

    def _allows(self, scope: Scope, token: str) -> bool:
        if scope.due:
            return token == "{" or (token == "[" and scope.may_index)
        if token == scope.closer:
            return scope.filled
        if token in (ROW, COLUMN):
            return scope.group == Group.MATRIX and scope.filled
        if token in _SCRIPTS:
            return token not in scope.scripts
        if token.startswith(BEGIN):
            return end_of(token) in self.tokens
        return token not in ("{", "}") and not token.startswith(END)


def leaves_ink(tokens: Sequence[str]) -> list[bool]:
    """Whether each token is a symbol on the paper, and not a brace, a script's sign or a break."""
    scopes = Syntax([], {}).scopes(tokens)[1:]
    return [
        scope.last == step and token not in (*MODIFIERS, *GAPS)
        for step, (token, scope) in enumerate(zip(tokens, scopes, strict=True), 1)
    ]
