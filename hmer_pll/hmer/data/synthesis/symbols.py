"""The tokens that synthesis writes, and where each stands on the line. `symbols.toml` has them.

Lengths are in digit heights, and y points down from the baseline.
"""

import string
import tomllib
from pathlib import Path

from hmer_pll.hmer.data.vocabulary import MARKERS, SOS, STRUCTURE

_TABLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def _listed(*names: str) -> list[list[str]]:
    return [_TABLES["tokens"][name].split() for name in names]


def _by_token(table: str) -> dict[str, str]:
    return {token: key for key, tokens in _TABLES[table].items() for token in tokens.split()}


# A symbol outside the vocabulary is labelled with the one token that no reading may hold. What a
# model gives to that token is then missing from every reading's probability.
UNKNOWN = MARKERS[SOS]

DIGITS, LATIN = list(string.digits), list(string.ascii_letters)
GREEK, FUNCTIONS, OPERATORS, RELATIONS = _listed("greek", "functions", "operators", "relations")
LARGE, SIGNS, OPENING, CLOSING = _listed("large", "signs", "opening", "closing")
_COMMANDS, STRANGERS = _listed("commands", "strangers")
STYLES: dict[str, str] = _TABLES["styles"]
ACCENTS: dict[str, tuple[str, float, bool]] = _TABLES["accents"]
BEGIN, END, ROW, COLUMN = r"\begin{matrix}", r"\end{matrix}", r"\\", "&"
TOKENS = [
    *MARKERS,
    *(*DIGITS, *LATIN, *GREEK, *FUNCTIONS, *OPERATORS, *RELATIONS, *LARGE, *SIGNS, *ACCENTS),
    *dict.fromkeys(OPENING + CLOSING),
    *(*_COMMANDS, *STYLES, BEGIN, END, ROW, COLUMN, *STRUCTURE),
]
SYNONYMS = _by_token("synonyms")
KIN = SYNONYMS | _by_token("kin")  # what a model that lacks a token has read it as

X_HEIGHT = 0.68
_BAND = {token: tuple(map(float, band.split())) for token, band in _by_token("bands").items()}
_LENGTH = dict.fromkeys(OPERATORS + RELATIONS, 0.85)
_LENGTH |= {token: float(length) for token, length in _by_token("lengths").items()}


def band(token: str) -> tuple[float, ...]:
    """The top and bottom of a symbol that is sized by its height."""
    return _BAND.get(token, (-1.0, 0.0))


def length(token: str) -> float | None:
    """The longer side of a symbol that is sized by its length, as flat ones must be."""
    return None if token in _BAND else _LENGTH.get(token)
