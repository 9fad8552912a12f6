"""The multi-scale counting module (MSCM): where each symbol is, and so how often it occurs."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hmer_pll.core.compute.precision import widen
from hmer_pll.core.errors import require


class CountingHead(nn.Module):
    def __init__(
        self, channels: int, symbols: int, kernel: int, hidden: int, gate: int, bias: float | None
    ) -> None:
        super().__init__()
        self.conv = nn.Conv2d(channels, hidden, kernel, padding=kernel // 2, bias=False)
        self.norm = nn.BatchNorm2d(hidden)
        self.gate_in = nn.Linear(hidden, gate)
        self.gate_out = nn.Linear(gate, hidden)
        self.classify = nn.Conv2d(hidden, symbols, 1, bias=bias is not None)
        if bias is not None and self.classify.bias is not None:
            nn.init.constant_(self.classify.bias, bias)

    def forward(self, features: Tensor, mask: Tensor, apart: bool = False) -> Tensor:
        hidden = self.norm(self.conv(features))
        if apart:
            area = mask[:, None]
            mean = (widen(hidden) * area).sum(dim=(2, 3)) / area.sum(dim=(2, 3))
        else:  # the paper's mean includes the padding
            mean = hidden.mean(dim=(2, 3))
        gate = self.gate_out(F.relu(self.gate_in(mean))).sigmoid()
        logits = self.classify(hidden * gate[:, :, None, None])
        return widen(logits).sigmoid() * mask[:, None]


class MultiScaleCounting(nn.Module):
    """One counting head a kernel size.

    Args:
        bias: Where the last layer's bias starts; the paper has none. Without one every position
            starts at half a symbol of each kind, and a short run spends itself unlearning that.
    """

    def __init__(
        self,
        channels: int,
        vocabulary_size: int,
        kernels: Sequence[int] = (3, 5),
        hidden: int = 512,
        gate: int = 32,
        bias: float | None = None,
    ) -> None:
        super().__init__()
        odd = len(kernels) > 0 and all(kernel > 0 and kernel % 2 for kernel in kernels)
        expected = "a list of odd sizes (model.counting=false turns counting off)"
        require(odd, "network.counting.kernels", kernels, expected)
        self.heads = nn.ModuleList(
            CountingHead(channels, vocabulary_size, kernel, hidden, gate, bias)
            for kernel in kernels
        )

    def forward(self, features: Tensor, mask: Tensor, apart: bool = False) -> Tensor:
        """Counting maps, (heads, batch, vocabulary, rows, columns), 0 outside the mask.

        With `apart`, features that are padded with 0 get the maps that each would get alone.
        """
        return torch.stack([head(features, mask, apart) for head in self.heads])
