"""A formula's layout, whatever its symbols are."""

from collections.abc import Sequence
from itertools import pairwise

from hmer_pll.hmer.latex.syntax import leaves_ink

PLACEHOLDER = "x"


def structure(tokens: Sequence[str]) -> list[str]:
    """The tokens with a placeholder for each symbol. A command with an argument is no symbol."""
    pairs = zip(pairwise([*tokens, ""]), leaves_ink(tokens), strict=True)
    return [
        PLACEHOLDER if inked and not _takes_argument(token, following) else token
        for (token, following), inked in pairs
    ]


def _takes_argument(token: str, following: str) -> bool:
    return token == r"\sqrt" or (token.startswith("\\") and following == "{")
