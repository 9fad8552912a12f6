"""PaPi's class prototypes."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hmer_pll.core.compute.precision import full_precision


class Prototypes(nn.Module):
    """One unit vector a class: a moving average of the projections assigned to it, in fp32.

    A class that has had none is 0.
    """

    vectors: Tensor

    def __init__(self, classes: int, size: int) -> None:
        super().__init__()
        self.register_buffer("vectors", torch.zeros(classes, size))

    def forward(self, projections: Tensor) -> Tensor:
        """Cosine similarity of unit vectors to each class: (batch, size) -> (batch, classes)."""
        with full_precision(projections.device):
            # A copy, because `update` runs before the backward pass.
            return projections.float() @ self.vectors.clone().T

    @torch.no_grad()
    def update(self, projections: Tensor, classes: Tensor, momentum: float) -> None:
        """Move each class's vector as if by row after row, and then give it length 1."""
        members = F.one_hot(classes, len(self.vectors)).float()  # (batch, classes)
        totals = members.sum(dim=0)
        later = totals - members.cumsum(dim=0)  # rows of the same class after this one
        shares = (1 - momentum) * momentum**later * members
        with full_precision(projections.device):
            moved = momentum ** totals[:, None] * self.vectors + shares.T @ projections.float()
        self.vectors.copy_(F.normalize(moved, dim=1))
