"""CAN's two losses, and the counting target."""

import torch
import torch.nn.functional as F
from torch import Tensor

from hmer_pll.core.compute.devices import beside


def token_loss(logits: Tensor, tokens: Tensor, lengths: Tensor | None = None) -> Tensor:
    """Mean cross-entropy over each row's first `lengths` tokens, or over the whole padded batch.

    `tokens` holds ids, (batch, steps), or distributions, (batch, steps, vocabulary).
    """
    steps = torch.arange(tokens.shape[1], device=tokens.device).expand(len(tokens), -1)
    real = steps < (tokens.shape[1] if lengths is None else beside(lengths, tokens)[:, None])
    if tokens.is_floating_point():
        each = F.cross_entropy(logits.flatten(0, 1), tokens.flatten(0, 1), reduction="none")
        return (each * real.flatten()).sum() / real.sum()
    ids = tokens.masked_fill(~real, -1)
    return F.cross_entropy(logits.flatten(0, 1), ids.flatten(), ignore_index=-1)


def count_targets(tokens: Tensor, counted: Tensor) -> Tensor:
    """How often each token occurs: (batch, steps) -> (batch, vocabulary).

    `counted` (vocabulary) is false for the tokens that leave no ink. Padding is `eos`, one of them.
    Distributions in place of ids, (batch, steps, vocabulary), give the expected counts.
    """
    rows = tokens if tokens.is_floating_point() else F.one_hot(tokens, len(counted))
    return rows.sum(dim=1) * counted


def counting_loss(head_counts: Tensor, targets: Tensor) -> Tensor:
    """Smooth L1 of each head's counts, (heads, batch, vocabulary), plus that of their mean."""
    targets = targets.to(head_counts.dtype)
    estimates = [*head_counts, head_counts.mean(dim=0)]
    return torch.stack([F.smooth_l1_loss(counts, targets) for counts in estimates]).sum()


def poisson_counting_loss(head_counts: Tensor, targets: Tensor) -> Tensor:
    """Half the Poisson deviance of each head's counts, plus that of their mean.

    Smooth L1 pulls on a symbol in proportion to its counting map, so a map near 0 hardly learns.
    This pulls on a missed symbol as hard as cross-entropy does.
    """
    counts = torch.cat([head_counts, head_counts.mean(dim=0, keepdim=True)]) + 1e-8
    deviance = counts - targets + targets.xlogy(targets) - targets * counts.log()
    return deviance.mean(dim=(1, 2)).sum()
