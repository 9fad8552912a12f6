"""Comparing a label with a model's reading by their look, as far as the model can write it."""

from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import compress

from hmer_pll.hmer.latex import commands
from hmer_pll.hmer.latex.looks import ALIKE, OPTIONAL, look
from hmer_pll.hmer.latex.normal_form.normalising import retokenised
from hmer_pll.hmer.latex.oneof import Tokens, all_candidates, candidates_of, nearest, one_of

_USUAL = ALIKE | commands.SYNONYMS | {r"\|": r"\parallel"}
_DRESSING = {*commands.STYLES, *commands.GAPS, "{", "}"}
# People spell these as they please, so they never tell two formulas apart.
_NEVER_COMPARED = frozenset([commands.UPRIGHT, commands.TAG, r"\|", r"\parallel"])


def as_read(
    label: Sequence[str], reading: Sequence[str], vocabulary: frozenset[str], literal: bool = False
) -> Tokens:
    """The label, spelt as the reading is. It equals the reading if they are the same formula.

    Args:
        vocabulary: What the model can write.
        literal: Whether a spelling counts, if the model can write it, as in published scores.
    """
    label, reading = writable(label, vocabulary), tuple(reading)
    label = nearest(label if literal else spelt_as(label, frozenset(reading)), reading)
    if literal or label == reading:
        return label
    without = _lacking(vocabulary) | _NEVER_COMPARED
    return reading if look(label, without) == look(reading, without) else label


def in_style_of(label: Tokens, corrected: Tokens, vocabulary: frozenset[str]) -> Tokens:
    """A model's correction of a label, with the label's own spellings, styles and gaps."""
    spelt, merged = spelt_as(corrected, frozenset(label)), list[str]()
    changes = SequenceMatcher(None, label, spelt, autojunk=False).get_opcodes()
    for _, start, end, first, last in changes:
        old, new = label[start:end], spelt[first:last]
        dressing = [token in _DRESSING and token not in new for token in old]
        at = [*dressing, False].index(False)  # the new symbols go where the first old one was
        merged += (*old[:at], *new, *compress(old[at:], dressing[at:]))
    fits = (
        retokenised(merged) == tuple(merged) and as_read(merged, corrected, vocabulary) == corrected
    )
    return tuple(merged) if fits else spelt


def writable(tokens: Sequence[str], vocabulary: frozenset[str]) -> Tokens:
    """The tokens in a vocabulary's spellings, and without the styles and gaps that it lacks."""
    own = spelt_as(tokens, vocabulary)
    if not (unknown := set(all_candidates(own)) - vocabulary):
        return own
    simpler = spelt_as(look(own, _lacking(vocabulary)), vocabulary)
    return simpler if simpler and unknown - set(all_candidates(simpler)) else own


def spelt_as(tokens: Sequence[str], others: frozenset[str]) -> Tokens:
    """Put one of the `others` for each token that is not among them and has the same look."""
    if others.issuperset(tokens):
        return tuple(tokens)
    spellings = _spellings(others)

    def spelt(token: str) -> str:
        usual = commands.ARRAY if token.startswith(commands.ARRAY) else _USUAL.get(token, token)
        return token if token in others else spellings.get(usual, token)

    return tuple(one_of(map(spelt, candidates_of(position))) for position in tokens)


@lru_cache(maxsize=16)
def _spellings(tokens: Collection[str]) -> dict[str, str]:
    return {_USUAL.get(token, token): token for token in sorted(tokens, reverse=True)}


@lru_cache(maxsize=16)
def _lacking(vocabulary: frozenset[str]) -> frozenset[str]:
    return OPTIONAL & frozenset(spelt_as([*OPTIONAL], vocabulary)) - vocabulary
