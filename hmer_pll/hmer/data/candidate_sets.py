"""The ambiguous positions of a set of formulas, and of a batch, as tensors.

A position's candidates stand in slots, as many as the largest set needs. Beliefs are over the
slots, not over the vocabulary, which would make a checkpoint many times larger.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from hmer_pll.core.compute.devices import Pinnable
from hmer_pll.core.soft_targets import restricted_softmax
from hmer_pll.hmer.data.formula import Formula, SetsSpec
from hmer_pll.hmer.data.vocabulary import EOS, Vocabulary
from hmer_pll.hmer.latex.oneof import OneOf, sets_in


@dataclass
class BatchSets(Pinnable):
    """A batch's ambiguous positions, in the order of its rows and steps."""

    ambiguous: Tensor  # (batch, steps), boolean
    index: Tensor  # (positions): each one's row in the `SetTable`
    candidates: Tensor  # (positions, slots): ids, and `eos` in an empty slot

    def beliefs(self, logits: Tensor) -> Tensor:
        """Each candidate's share, (positions, slots), of logits (batch, steps, vocabulary)."""
        # Indexing by the mask would ask the device for its size.
        places = self.ambiguous.flatten().nonzero_static(size=len(self.index))[:, 0]
        of_candidates = logits.flatten(0, 1)[places].gather(1, self.candidates)
        return restricted_softmax(of_candidates, self.candidates != EOS)

    def likeliest(self, tokens: Tensor, shares: Tensor) -> Tensor:
        """The tokens (batch, steps), with the candidate of the largest share for each set."""
        chosen = self.candidates.gather(1, shares.argmax(dim=1, keepdim=True))
        return tokens.masked_scatter(self.ambiguous, chosen)

    def distributions(self, tokens: Tensor, shares: Tensor, vocabulary_size: int) -> Tensor:
        """The targets (batch, steps, vocabulary): a set's shares, and elsewhere one-hot."""
        rows = F.one_hot(tokens, vocabulary_size).to(shares.dtype)
        spread = shares.new_zeros(len(shares), vocabulary_size).scatter(1, self.candidates, shares)
        return rows.masked_scatter(self.ambiguous[..., None], spread)


class SetTable:
    """The candidates of each ambiguous position, a row each, formula after formula."""

    def __init__(self, formulas: Sequence[Formula], vocabulary: Vocabulary) -> None:
        self.formulas, self.vocabulary = formulas, vocabulary
        found = [sets_in(formula.tokens).values() for formula in formulas]
        self.starts = [0, *accumulate(map(len, found))]
        sets = [position.candidates for of_formula in found for position in of_formula]
        slots = max(map(len, sets), default=0)
        ids = {c: [*map(vocabulary.id_of, c), *[EOS] * (slots - len(c))] for c in set(sets)}
        self.candidates = torch.tensor([ids[c] for c in sets], dtype=torch.long)

    def __len__(self) -> int:
        return len(self.candidates)

    def spec(self) -> SetsSpec:
        content = torch.cat([torch.tensor(self.starts), self.candidates.flatten()])
        digest = hashlib.sha256(content.numpy().tobytes()).hexdigest()
        return SetsSpec(positions=len(self), slots=self.candidates.shape[1], digest=digest)

    def of_batch(self, rows: Sequence[Sequence[int]]) -> BatchSets:
        """The sets of a batch, each of whose rows joins the formulas of these numbers."""
        flags, index = [], []
        for row in rows:
            steps = self.vocabulary.steps(t for at in row for t in self.formulas[at].tokens)
            flags.append(torch.tensor([*(isinstance(step, OneOf) for step in steps), False]))
            index += [torch.arange(self.starts[at], self.starts[at + 1]) for at in row]
        positions = torch.cat(index)
        ambiguous = pad_sequence(flags, batch_first=True)
        return BatchSets(ambiguous, positions, self.candidates[positions])
