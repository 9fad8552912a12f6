"""A classifier of rows of numbers: a linear model, or one with hidden layers."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from hmer_pll.core.arguments import Count, ShareBelowOne, check_ranges
from hmer_pll.pll.models.network import ImageNetwork


class _Norm(nn.BatchNorm1d):
    def forward(self, input: Tensor) -> Tensor:
        """Normalise a batch. A single row has no variance, so it takes the running statistics."""
        if self.training and len(input) == 1:
            return F.batch_norm(input, self.running_mean, self.running_var, self.weight, self.bias)
        return super().forward(input)


class Mlp(nn.Sequential):
    def __init__(self, inputs: int, hidden: Sequence[int], dropout: float) -> None:
        super().__init__()
        self.channels = inputs
        for width in hidden:
            linear = nn.Linear(self.channels, width, bias=False)
            self.extend([linear, _Norm(width), nn.ReLU(), nn.Dropout(dropout)])
            self.channels = width


class RowNetwork(ImageNetwork):
    """An MLP with hidden layers of the widths in `hidden`. With none, it is a linear model."""

    def __init__(
        self, classes: int, inputs: int, hidden: Sequence[Count] = (), dropout: ShareBelowOne = 0.0
    ) -> None:
        check_ranges(RowNetwork, locals())
        super().__init__(classes, lambda: Mlp(inputs, hidden, dropout))
