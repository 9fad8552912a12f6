"""New transcriptions from the parts of known ones, where synthesis may not use its grammar."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from random import Random

from hmer_pll.hmer.data.synthesis import symbols

_CLOSING = {"{": "}", "(": ")", "[": "]", r"\{": r"\}"}
_BETWEEN_TERMS = frozenset(symbols.OPERATORS + symbols.RELATIONS)
_MOST_TOKENS = 64


def _parts(tokens: Sequence[str]) -> Iterator[tuple[str, slice]]:
    """The role and the place of what each pair of brackets holds, and of each outer term."""
    opened, cuts = list[int](), [-1]
    for index, token in enumerate(tokens):
        if token in _CLOSING:
            opened.append(index)
        elif opened and token == _CLOSING[tokens[opened[-1]]]:
            start = opened.pop()
            owner = tokens[start - 1] if tokens[start] == "{" else tokens[start]
            if start > 1 and tokens[start - 2] in (*symbols.LARGE, r"\lim") and owner == "_":
                owner = tokens[start - 2]
            yield owner, slice(start + 1, index)
        elif token == "}":  # it closes a group in which a bracket is still open
            return
        elif token in _BETWEEN_TERMS and not opened:
            cuts.append(index)
    for before, after in pairwise([*cuts, len(tokens)]):
        if after > before + 1 and tokens[before + 1] not in ("_", "^"):
            yield "term", slice(before + 1, after)


class Recombiner:
    """Swaps a numerator for another's numerator, a script for a script, a term for a term."""

    def __init__(self, transcriptions: Iterable[tuple[str, ...]]) -> None:
        self.transcriptions = sorted(set(transcriptions))
        self.by_role: dict[str, list[Sequence[str]]] = defaultdict(list)
        for tokens in self.transcriptions:
            for role, place in _parts(tokens):
                if "]" not in tokens[place]:  # within a root's index, it would end that
                    self.by_role[role].append(tokens[place])
        counts = Counter(token for tokens in self.transcriptions for token in tokens)
        self.families = {}
        for digits, family in ((True, symbols.DIGITS), (False, symbols.LATIN + symbols.GREEK)):
            seen = [token for token in family if token in counts]
            # Rare letters come more often than they do in the data, and stay the rarer ones.
            self.families[digits] = seen, list(accumulate(counts[t] ** 0.6 for t in seen))

    def transcription(self, random: Random) -> list[str]:
        tokens = list(random.choice(self.transcriptions))
        for _ in range(random.randint(1, 4)):
            if parts := [part for part in _parts(tokens) if part[0] in self.by_role]:
                role, place = random.choice(parts)
                other = random.choice(self.by_role[role])
                if len(tokens) + len(other) <= _MOST_TOKENS:
                    tokens[place] = other
        return tokens

    def namesake(self, token: str, random: Random) -> str:
        """Any digit for a digit, or any letter for a letter."""
        family, weights = self.families[token.isdigit()]
        return random.choices(family, cum_weights=weights)[0]
