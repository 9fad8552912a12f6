"""Transcriptions that are one symbol away from another, as a wrong answer or a slip often is."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from random import Random

from hmer_pll.hmer.latex.commands import argument_count
from hmer_pll.hmer.latex.oneof import Tokens
from hmer_pll.hmer.latex.syntax import leaves_ink

EDITS = ("change", "drop", "add")


def plain_positions(tokens: Sequence[str]) -> list[int]:
    """The positions of the symbols that take no argument, so that one can stand for another."""
    inked = (at for at, ink in enumerate(leaves_ink(tokens)) if ink)
    return [at for at in inked if not argument_count(tokens[at]) and "{" not in tokens[at][1:-1]]


def _kind(symbol: str) -> tuple[bool, bool]:
    return symbol.isdigit(), symbol.isalpha()


class NearMisses:
    """Makes near misses, with symbols as frequent as in the transcriptions, a digit for a digit."""

    def __init__(self, transcriptions: Iterable[Sequence[str]], seed: int = 0) -> None:
        self.random = Random(seed)
        self.symbols = [tokens[at] for tokens in transcriptions for at in plain_positions(tokens)]
        self.of_kind = defaultdict(list)
        for symbol in self.symbols:
            self.of_kind[_kind(symbol)].append(symbol)

    def __call__(self, tokens: Sequence[str], edits: Sequence[str] = EDITS) -> Tokens | None:
        """The tokens after one of the edits, or None where no edit is possible."""
        if not (positions := plain_positions(tokens)):
            return None
        at = self.random.choice(positions)
        before, own, after = tokens[:at], tokens[at], tokens[at + 1 :]
        middles = {"add": self.random.sample([own, self.random.choice(self.symbols)], 2)}
        for pool in (self.symbols, self.of_kind[_kind(own)]):  # the last that has another wins
            drawn = self.random.choices(pool, k=20) if pool else []
            if others := [symbol for symbol in drawn if symbol != own]:
                middles["change"] = others[-1:]
        if {at - 1, at + 1} & set(positions):  # or else its group might be left empty
            middles["drop"] = []
        possible = [edit for edit in edits if edit in middles]
        return (*before, *middles[self.random.choice(possible)], *after) if possible else None
