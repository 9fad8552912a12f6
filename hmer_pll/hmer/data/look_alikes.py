"""Drawing candidate sets for exact transcriptions, as a transcriber in doubt might write them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hmer_pll.core.arguments import Share, check_ranges
from hmer_pll.core.errors import require
from hmer_pll.hmer.data.formula import Formula
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.latex.oneof import BRACES, one_of


@dataclass(frozen=True)
class LookAlikes:
    """Candidate sets that each look-alike of a true token joins with the chance `partial_rate`."""

    groups: Sequence[str] = ()  # each holds tokens that look alike, with spaces between them
    partial_rate: Share = 0.5

    def __post_init__(self) -> None:
        check_ranges(LookAlikes, vars(self))
        for group in self.groups:
            sound = len(set(group.split())) > 1 and not BRACES & set(group.split())
            wanted = "two or more tokens with spaces between them, and no brace"
            require(sound, "Each of candidate_sets.groups", group, wanted)

    def draw(
        self, formulas: Sequence[Formula], vocabulary: Vocabulary, rng: np.random.Generator
    ) -> list[Formula]:
        """The formulas with drawn sets. A look-alike that the vocabulary lacks never joins."""
        alike: defaultdict[str, set[str]] = defaultdict(set)
        for group in map(str.split, self.groups):
            for token in group:
                alike[token] |= set(group) - {token, *vocabulary.unknown(group)}

        def position(token: str) -> str:
            joined = [other for other in sorted(alike[token]) if rng.random() < self.partial_rate]
            return one_of([token, *joined]) if joined else token

        return [replace(f, tokens=tuple(map(position, f.tokens))) for f in formulas]
