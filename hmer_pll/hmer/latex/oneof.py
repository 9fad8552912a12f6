r"""Ambiguous positions of a transcription, written `\oneof{x|\times}`."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np

Tokens = tuple[str, ...]

BAR = r"\vert"  # the token | within a set
BRACES = frozenset("{}")  # they are no candidates: a set ends at one


class OneOf(str):
    """A position with several candidates. As text it is their notation, so it passes as a token."""

    candidates: Tokens

    def __new__(cls, candidates: Tokens) -> "OneOf":
        written = (BAR if token == "|" else token for token in candidates)
        position = super().__new__(cls, rf"\oneof{{{'|'.join(written)}}}")
        position.candidates = candidates
        return position

    def __getnewargs__(self) -> tuple[Tokens]:  # type: ignore[override]
        return (self.candidates,)


_shared = cache(OneOf)


def one_of(positions: Iterable[str]) -> str:
    """The union of positions. It is sorted, so that the order it was given in can tell nothing."""
    candidates = tuple(sorted(set(all_candidates(positions))))
    return _shared(candidates) if candidates[1:] else candidates[0]


def candidates_of(position: str) -> Tokens:
    return position.candidates if isinstance(position, OneOf) else (position,)


def all_candidates(positions: Iterable[str]) -> Iterator[str]:
    return (token for position in positions for token in candidates_of(position))


def sets_in(tokens: Sequence[str]) -> dict[int, OneOf]:
    """The candidate sets among the tokens, by their place."""
    return {place: token for place, token in enumerate(tokens) if isinstance(token, OneOf)}


def nearest(label: Sequence[str], reading: Sequence[str]) -> Tokens:
    """The exact transcription that the label allows and that is fewest edits from the reading."""
    if not sets_in(label):
        return tuple(label)
    misses = np.array([[token not in candidates_of(p) for token in reading] for p in label])
    steps = np.arange(len(reading) + 1)
    edits = [steps]  # between the beginnings of the two, by their lengths
    for missed in misses:
        least = edits[-1] + 1
        least[1:] = np.minimum(least[1:], edits[-1][:-1] + missed)
        edits.append(np.minimum.accumulate(least - steps) + steps)

    chosen = [candidates_of(position)[0] for position in label]
    row, column = len(label), len(reading)
    while row and column:
        missed = misses[row - 1, column - 1]
        if edits[row][column] == edits[row - 1][column - 1] + missed:
            row, column = row - 1, column - 1
            chosen[row] = chosen[row] if missed else reading[column]
        elif edits[row][column] == edits[row - 1][column] + 1:
            row -= 1
        else:
            column -= 1
    return tuple(chosen)
