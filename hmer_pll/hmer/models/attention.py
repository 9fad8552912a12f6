"""Attention with coverage, in which each step knows where earlier ones looked; position terms.

This is the only part of the decoder that needs a loop, so all that can be is done once a batch:
`start` multiplies the coverage's convolution and linear map into one matrix, and `step` is then
one product with each cell's neighbourhood.

The paper's tanh(x) is computed as 2 sigmoid(2x) − 1, which is up to five times faster on a CPU. The
softmax ignores the shift.
"""

import math
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hmer_pll.core.compute.precision import full_precision
from hmer_pll.core.errors import require


@dataclass(frozen=True)
class AttentionState:
    keys: Tensor  # (batch, cells, size), doubled
    penalty: Tensor  # (batch, cells): 0 on the image, -inf on the padding
    coverage: Tensor  # (batch, cells): the sum of the earlier attention maps
    neighbours: Tensor  # (cells * kernel²): each cell's window, as indices into the cells
    kernel: Tensor  # (kernel², size), doubled

    def select(self, rows: Tensor | slice) -> "AttentionState":
        """The state of some of the batch's images."""
        return replace(
            self, keys=self.keys[rows], penalty=self.penalty[rows], coverage=self.coverage[rows]
        )


def _neighbours(rows: int, columns: int, kernel: int, device: torch.device) -> Tensor:
    """Indices of each cell's window. A place outside the map gets the index after the last cell."""
    cells = torch.arange(rows * columns, device=device).view(rows, columns)
    # Not with `value=`, which an export would fix at one image's size.
    padded = F.pad(cells - rows * columns, [kernel // 2] * 4) + rows * columns
    return padded.unfold(0, kernel, 1).unfold(1, kernel, 1).flatten()


class CoverageAttention(nn.Module):
    def __init__(self, size: int, coverage_channels: int, coverage_kernel: int) -> None:
        super().__init__()
        require(coverage_kernel % 2 == 1, "network.decoder.coverage_kernel", coverage_kernel, "odd")
        self.coverage_conv = nn.Conv2d(1, coverage_channels, coverage_kernel, bias=False)
        self.coverage_linear = nn.Linear(coverage_channels, size, bias=False)
        self.energy = nn.Linear(size, 1)

    def start(self, keys: Tensor, mask: Tensor) -> AttentionState:
        """The first state, from keys (batch, cells, size) and a mask (batch, rows, columns)."""
        _, rows, columns = mask.shape
        with full_precision(keys.device):
            kernel = self.coverage_conv.weight.flatten(1).T @ self.coverage_linear.weight.T
        coverage = keys.new_zeros(keys.shape[:2])
        return AttentionState(
            keys=2 * keys,
            penalty=coverage.masked_fill(~mask.flatten(1), -torch.inf),
            coverage=coverage,
            neighbours=_neighbours(rows, columns, self.coverage_conv.kernel_size[0], keys.device),
            kernel=2 * kernel,
        )

    def step(
        self, query: Tensor, state: AttentionState, cues: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, AttentionState]:
        """A query (batch, size) -> its attention map (batch, cells), and the next state.

        `cues` are values (batch, cells, n) and weights (n, size), whose product joins the keys.
        """
        batch, cells, size = state.keys.shape
        with full_precision(query.device):
            windows = F.pad(state.coverage, [0, 1]).gather(1, state.neighbours.expand(batch, -1))
            mixed = (state.keys + 2 * query[:, None]).view(-1, size)
            mixed = torch.addmm(mixed, windows.view(batch * cells, -1), state.kernel)
            if cues is not None:
                mixed = mixed.addmm_(cues[0].flatten(0, 1), cues[1], alpha=2)
            energy = 2 * self.energy(mixed.sigmoid_()).view(batch, cells)
            attention = (energy + state.penalty).softmax(dim=1)
        return attention, replace(state, coverage=state.coverage + attention)


def position_term(mask: Tensor, size: int) -> Tensor:
    """Sinusoids of each cell's place within its own image.

    A floating-point mask, (batch, rows, columns) -> (batch, rows, columns, size). The first half of
    the channels says how far down, the second how far across.
    """
    down, across = mask.cumsum(1), mask.cumsum(2)
    places = torch.stack([down / (down[:, -1:] + 1e-6), across / (across[:, :, -1:] + 1e-6)], -1)
    return sinusoids(2 * math.pi * places, size // 2).flatten(3)


def sinusoids(values: Tensor, size: int) -> Tensor:
    """Sines and cosines in turn, of ever longer waves: (...) -> (..., size)."""
    pairs = torch.arange(size // 2, device=values.device, dtype=values.dtype)
    angles = values[..., None] / 10000 ** (pairs / (size // 2))
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(-2)
