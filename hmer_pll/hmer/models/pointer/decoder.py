"""A transformer decoder that finds each symbol from where it found the earlier ones.

It has no absolute positions, so a long formula costs it little. Each step has two anchors: the last
symbol of the open group, and the symbol that the group hangs on. It is fed the features there, its
attention is biased by each cell's offset from both, and it sees which cells it has visited. One
head of the middle layer is trained to point at the next symbol.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hmer_pll.core.compute.precision import widen
from hmer_pll.hmer.latex.syntax import CONTEXTS

# Offsets, in cells, at which a bias is learnt. Between them it is interpolated.
_KNOTS = (-24, -13, -8, -5, -3, -2, -1, 0, 1, 2, 3, 4, 6, 9, 14, 24)
_FEATURES = 2 * len(_KNOTS)  # of an offset along one axis, from both anchors
_FURTHEST = 12  # steps: self-attention tells the nearer ones apart


class Memory(NamedTuple):
    """The encoder's cells, row by row, and after them one that means that nothing is left."""

    cells: Tensor  # (batch, cells + 1, width)
    keys: Tensor  # (batch, heads, cells + 1, width / heads), which all layers share
    values: Tensor  # the same
    blocked: Tensor  # (batch, cells + 1): 0, or far below it on padding


class Steps(NamedTuple):
    """What the decoder is fed."""

    tokens: Tensor  # (batch, steps): the token before
    contexts: Tensor  # (batch, steps): see `Scope.context`
    anchors: Tensor  # (batch, steps, 2, 2): the column and row of each, as fractions
    visited: Tensor  # (batch, steps, rows, columns), from 0 to 1


def spots(places: Tensor, rows: int, columns: int) -> Tensor:
    """Share each place among its four nearest cells: (..., 2) -> (..., rows * columns)."""
    across, down = (
        (1 - (torch.arange(size, device=places.device) - places[..., axis, None]).abs()).relu()
        for axis, size in enumerate((columns, rows))
    )
    return (down[..., :, None] * across[..., None, :]).flatten(-2)


def _by_head(values: Tensor, heads: int) -> Tensor:
    """Split into heads: (batch, steps, heads * n) -> (batch, heads, steps, n)."""
    return values.unflatten(2, (heads, -1)).transpose(1, 2)


class _Layer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.recall, self.recalled = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.recency = nn.Parameter(torch.linspace(0, -2, _FURTHEST + 1).repeat(heads))
        self.query = nn.Linear(width, width)
        self.preference = nn.Linear(width, heads * (2 * _FEATURES + 1))
        self.seen = nn.Linear(width + heads * 2 * _FEATURES, width)
        self.think = nn.Sequential(
            nn.Linear(width, 3 * width), nn.ReLU(), nn.Linear(3 * width, width)
        )

    def attend_to_past(self, state: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        query, *own = _by_head(self.recall(self.norms[0](state)), 3 * self.heads).chunk(3, dim=1)
        past = torch.cat([past.to(query.dtype), torch.stack(own)], dim=3)
        steps = torch.arange(past.shape[3], device=state.device)
        ago = steps[past.shape[3] - state.shape[1] :, None] - steps
        bias = self.recency.view(self.heads, -1)[:, ago.clamp(0, _FURTHEST)] - 1e4 * (ago < 0)
        weights = (query @ past[0].mT * query.shape[3] ** -0.5 + bias).softmax(dim=3)
        return state + self.recalled((weights @ past[1]).transpose(1, 2).flatten(2)), past

    def attend_to_image(
        self, state: Tensor, memory: Memory, offsets: list[Tensor], visited: Tensor
    ) -> tuple[Tensor, Tensor]:
        normed, (across, down) = self.norms[1](state), offsets
        query = _by_head(self.query(normed), self.heads)
        preferences = self.preference(normed).unflatten(2, (self.heads, -1))
        sideways, upwards, again = preferences.split([_FEATURES, _FEATURES, 1], dim=3)
        bias = (upwards @ down.mT)[..., :, None] + (sideways @ across.mT)[..., None, :]
        bias = bias + 3 * (again[..., None] - 1) * visited[:, :, None]
        likeness = (query * query.shape[3] ** -0.5 @ memory.keys.mT).transpose(1, 2)
        scores = widen(likeness) + F.pad(bias.flatten(3), [0, 1]) + memory.blocked[:, None, None]
        weights = scores.softmax(dim=3).to(query.dtype)  # (batch, steps, heads, cells + 1)
        grid = weights[..., :-1].reshape(bias.shape)
        found = (weights.transpose(1, 2) @ memory.values).transpose(1, 2)
        seen = torch.cat([found, grid.sum(dim=3) @ across, grid.sum(dim=4) @ down], dim=3)
        state = state + self.seen(seen.flatten(2))
        return state + self.think(self.norms[2](state)), scores[:, :, 0]


class PointerDecoder(nn.Module):
    knots: Tensor

    def __init__(
        self, channels: int, vocabulary_size: int, width: int = 160, heads: int = 4, layers: int = 3
    ) -> None:
        super().__init__()
        self.heads = heads
        self.cells = nn.Sequential(nn.Linear(channels, width), nn.LayerNorm(width))
        self.nothing = nn.Parameter(torch.randn(width))
        self.keys = nn.Linear(width, 2 * width, bias=False)
        self.tokens = nn.Embedding(vocabulary_size, width)
        self.contexts = nn.Embedding(CONTEXTS, width)
        self.anchored = nn.Linear(2 * width, width)
        self.layers = nn.ModuleList(_Layer(width, heads) for _ in range(layers))
        self.output = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, vocabulary_size))
        for table in (self.tokens, self.contexts):
            nn.init.normal_(table.weight, std=0.2)
        self.register_buffer("knots", torch.tensor(_KNOTS, dtype=torch.float), persistent=False)

    def store(self, features: Tensor) -> Tensor:
        """Cells, keys and values: (batch, cells, channels) -> (batch, cells + 1, 3, width)."""
        cells = self.cells(features)
        nothing = self.nothing.to(cells.dtype).expand(cells.shape[0], 1, -1)
        cells = torch.cat([cells, nothing], dim=1)
        return torch.cat([cells, self.keys(cells)], dim=2).unflatten(2, (3, -1))

    def by_head(self, values: Tensor) -> Tensor:
        return _by_head(values, self.heads)

    def remember(self, features: Tensor, inside: Tensor) -> Memory:
        """Build the memory from features (batch, cells, channels), and which are no padding."""
        cells, *others = self.store(features).unbind(2)
        keys, values = (self.by_head(part).contiguous() for part in others)
        return Memory(cells, keys, values, F.pad(-1e4 * ~inside, [0, 1]))

    def no_past(self, batch: int) -> Tensor:
        size = len(self.nothing) // self.heads
        return self.nothing.new_zeros(len(self.layers), 2, batch, self.heads, 0, size)

    def _offsets(self, anchors: Tensor, size: int) -> Tensor:
        """Each column's or row's offset, shared by two knots: (batch, steps, size, features)."""
        knots = self.knots
        offsets = torch.arange(size, device=knots.device)[:, None] - anchors[:, :, None]
        passed = ((offsets[..., None] - knots[:-1]) / (knots[1:] - knots[:-1])).clamp(0, 1)
        return (F.pad(passed, [1, 0], value=1.0) - F.pad(passed, [0, 1])).flatten(3)

    def forward(
        self, memory: Memory, steps: Steps, past: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The tokens' logits, the pointer's over the cells, and the `past` for the next steps.

        Args:
            past: (layers, 2, batch, heads, earlier steps, width / heads). With a row for each
                of the `steps`, those are the next steps of separate readings of one image.
        """
        rows, columns = steps.visited.shape[2:]
        dtype = memory.keys.dtype
        at_anchors = spots(steps.anchors, rows, columns).flatten(1, 2) @ memory.cells[:, :-1]
        state = self.tokens(steps.tokens) + self.contexts(steps.contexts)
        state = state + self.anchored(at_anchors.reshape(*state.shape[:2], -1))
        sizes = enumerate((columns, rows))
        offsets = [self._offsets(steps.anchors[..., axis], n).to(dtype) for axis, n in sizes]
        visited = steps.visited.to(dtype)
        past = self.no_past(state.shape[0]) if past is None else past
        pointers, pasts = [], []
        for layer, earlier in zip(self.layers, past.unbind(), strict=True):
            assert isinstance(layer, _Layer)
            apart = state.reshape(earlier.shape[1], -1, state.shape[2])
            apart, earlier = layer.attend_to_past(apart, earlier)
            state, pointer = layer.attend_to_image(
                apart.reshape(state.shape), memory, offsets, visited
            )
            pointers.append(pointer)
            pasts.append(earlier)
        return widen(self.output(state)), pointers[len(pointers) // 2], torch.stack(pasts)
