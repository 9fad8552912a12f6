"""Transcriptions, drawn from the weighted rules of `formulas.txt`, which gives their notation."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path
from random import Random

from hmer_pll.hmer.data.synthesis import symbols
from hmer_pll.hmer.latex.normal_form.normalising import LEXEME

_PIECE = re.compile(rf"[@$][a-z_]+|{LEXEME.pattern}")
_WEIGHTED = re.compile(r"(?:([\d.]+)\*)?(.*)")
_FAMILIES = (symbols.DIGITS, [*symbols.LATIN, *symbols.GREEK])

Rule = tuple[list[list[str]], list[float]]  # alternatives, and their cumulative weights


@cache
def rules() -> dict[str, Rule]:
    text = Path(__file__).with_name("formulas.txt").read_text("utf-8")
    found = {}
    for rule in re.split(r"\n(?=\S)", re.sub(r"(?m)^#.*$", "", text).strip()):
        name, _, body = rule.partition(":=")
        weights, alternatives = zip(*map(_alternative, body.split(";;")), strict=True)
        found[name.strip()] = list(alternatives), list(accumulate(weights))
    return found


def _alternative(text: str) -> tuple[float, list[str]]:
    match = _WEIGHTED.fullmatch(" ".join(text.split()))
    assert match
    return float(match[1] or 1), _PIECE.findall(match[2])


def invent(rule: str, most_tokens: int, random: Random) -> list[str]:
    while True:
        tokens: list[str] = []
        if _expand(rule, tokens, {}, most_tokens, random) and tokens:
            return tokens


def _expand(
    rule: str, tokens: list[str], kept: dict[str, list[str]], most: int, random: Random
) -> bool:
    """Appends to `tokens`, and gives up once they are too many."""
    alternatives, weights = rules()[rule]
    for piece in random.choices(alternatives, cum_weights=weights)[0]:
        start = len(tokens)
        if piece in kept:
            tokens += kept[piece]
        elif piece[0] not in "@$":
            tokens.append(piece)
        elif not _expand(piece[1:], tokens, kept, most, random):
            return False
        elif piece[0] == "$":
            kept[piece] = tokens[start:]
        if len(tokens) > most:
            return False
    return True


def namesake(token: str, random: Random) -> str:
    """Any digit for a digit, or any letter for a letter."""
    return invent("digit" if token.isdigit() else "any_letter", 1, random)[0]


def renamed(
    tokens: Sequence[str],
    share: float,
    random: Random,
    in_place: bool,
    namesake: Callable[[str, Random], str] = namesake,
) -> list[str]:
    """The tokens with some digits and letters swapped, so that no formula is learnt by heart.

    Args:
        in_place: Swap a letter only for one that stands as high and hangs as low.
    """
    names = {}
    for token in dict.fromkeys(tokens):
        if any(token in family for family in _FAMILIES) and random.random() < share:
            for _ in range(20):
                other = namesake(token, random)
                if not in_place or symbols.band(other) == symbols.band(token):
                    names[token] = other
                    break
    return [names.get(token, token) for token in tokens]
