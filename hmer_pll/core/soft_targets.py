"""Beliefs over candidate sets.

A set is a row of booleans, one a class. Where the truth may lie outside it, it is a row of numbers:
each class's log-likelihood, given the answers.
"""

import torch
from torch import Tensor, nn

from hmer_pll.core.arguments import Momentum
from hmer_pll.core.compute.distributed import gather
from hmer_pll.core.compute.precision import widen


def only_candidates(logits: Tensor, candidates: Tensor) -> Tensor:
    """−∞ outside the set. Multiplying by the mask would favour those classes over negative ones."""
    if candidates.is_floating_point():
        return widen(logits) + candidates
    return widen(logits).masked_fill(~candidates, -torch.inf)


def restricted_softmax(logits: Tensor, candidates: Tensor) -> Tensor:
    """The softmax, restricted to the set and scaled to sum 1. An empty set gives zeros.

    It never divides by the set's share, which is 0 in floating point for confident logits.
    """
    beliefs = only_candidates(logits, candidates).softmax(dim=-1)
    return beliefs if candidates.is_floating_point() else beliefs.masked_fill(~candidates, 0)


def momentum_at(ends: Momentum, epoch: int, epochs: float) -> float:
    """A momentum that moves linearly between its two `ends` over the epochs, counted from 0.

    A short run cannot wait for slow targets, and a long one would learn quick ones by heart. So
    `auto` lies between what suits 16 epochs and what suits 80.
    """
    if ends == "auto":
        length = min(max((epochs - 16) / (80 - 16), 0), 1)
        ends = 0.2 + 0.7 * length, 0.1 + 0.7 * length
    return ends[0] + (ends[1] - ends[0]) * epoch / epochs


class SoftTargets(nn.Module):
    """One distribution a training sample, in fp32."""

    rows: Tensor

    def __init__(self, samples: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("rows", torch.zeros(samples, classes))

    @property
    def begun(self) -> bool:
        return bool(self.rows.any())

    def reset(self, candidates: Tensor) -> None:
        """Uniform on each sample's set: (samples, classes)."""
        if candidates.is_floating_point():
            self.rows.copy_(candidates.softmax(dim=1))
        else:
            self.rows.copy_(candidates / candidates.sum(dim=1, keepdim=True).clamp(min=1))

    def forward(self, index: Tensor) -> Tensor:
        """A copy of these samples' rows: (batch) -> (batch, classes)."""
        return self.rows[index]

    @torch.no_grad()
    def update(self, index: Tensor, beliefs: Tensor, momentum: float = 0.0) -> None:
        """Every process takes all processes' updates, in one order, and so has the same rows."""
        moved = momentum * self.rows[index] + (1 - momentum) * beliefs.float()
        for samples, rows in zip(gather(index), gather(moved), strict=True):
            self.rows[samples] = rows
