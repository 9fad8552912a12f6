"""A decoder that gets more from a short training than the paper's does.

It keeps CAN's coverage, position term and counts, and adds three things:
- The GRU is told what the last step saw, and the output layer is not linear.
- Each cell knows where it lies from the place last looked at, which is what tells a superscript
  from the next symbol on the line.
- It writes forwards or backwards. The two directions make different mistakes, so a reading on
  which they agree is likelier to be right.
"""

from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hmer_pll.core.compute.devices import beside
from hmer_pll.core.compute.precision import full_precision, widen
from hmer_pll.core.errors import require
from hmer_pll.hmer.models.attention import AttentionState, CoverageAttention, position_term
from hmer_pll.hmer.models.dropout import Dropout

_REACHES = (1.5, 5.0)  # in cells: offsets saturate at about a symbol, and at a few
_OFFSETS = 2 * len(_REACHES)


@dataclass(frozen=True)
class TwoWayState:
    features: Tensor  # (batch, cells, channels)
    prior: Tensor  # (batch, hidden): what the counts add to each step's output
    hidden: Tensor  # (batch, hidden)
    seen: Tensor  # (batch, channels + offsets): the last context, and the move that led to it
    focus: Tensor  # (batch, offsets): the last map's mean of `places`
    places: Tensor  # (cells, offsets): row and column, over each reach
    attention: AttentionState

    def select(self, rows: Tensor | slice) -> "TwoWayState":
        """The state of some of the batch's images."""
        parts = (self.features, self.prior, self.hidden, self.seen, self.focus)
        features, prior, hidden, seen, focus = (part[rows] for part in parts)
        attention = self.attention.select(rows)
        return TwoWayState(features, prior, hidden, seen, focus, self.places, attention)


class TwoWayDecoder(nn.Module):
    """A `Decoder` for both directions. To write backwards, add `backwards` to each token fed."""

    def __init__(
        self,
        channels: int,
        vocabulary_size: int,
        position: bool = True,
        feed_counts: bool = True,
        embedding: int = 96,
        hidden: int = 192,
        attention: int = 96,
        coverage_channels: int = 32,
        coverage_kernel: int = 5,
        dropout: float = 0.2,
    ) -> None:
        super().__init__()
        require(attention % 4 == 0, "network.decoder.attention", attention, "a multiple of 4")
        self.position = position
        self.backwards = vocabulary_size
        self.initial = nn.Linear(channels, hidden)
        self.embedding = nn.Embedding(2 * vocabulary_size, embedding)
        self.gru = nn.GRUCell(embedding + channels + _OFFSETS, hidden)
        self.keys = nn.Linear(channels, attention)
        self.query = nn.Linear(hidden, attention)
        self.offsets = nn.Linear(_OFFSETS, attention, bias=False)
        self.attention = CoverageAttention(attention, coverage_channels, coverage_kernel)
        self.mix = nn.Linear(hidden + channels + _OFFSETS + embedding, hidden)
        self.from_counts = nn.Linear(vocabulary_size, hidden) if feed_counts else None
        self.dropout = Dropout(dropout)
        self.output = nn.Linear(hidden, vocabulary_size)
        self.from_context = nn.Linear(channels + _OFFSETS, vocabulary_size, bias=False)

    def forward(
        self, features: Tensor, mask: Tensor, counts: Tensor | None, fed: Tensor, lengths: Tensor
    ) -> tuple[Tensor, Tensor]:
        # Longest first, so that the rows still running are always the leading ones.
        lengths, order = lengths.sort(descending=True, stable=True)
        steps = torch.arange(fed.shape[1], device=lengths.device)
        running = (lengths > steps[:, None]).sum(dim=1).tolist()
        order = beside(order, fed)
        with full_precision(features.device):
            first = self.start(widen(features), mask, counts).select(order)
            # The features learn from the output layer, not through the GRU: that spares
            # each step a gradient as large as they are.
            state = replace(first, features=first.features.detach())
            embedded = self.embedding(fed[order])
            found = []
            for token, rows in zip(embedded.unbind(1), running, strict=True):
                if rows < len(state.hidden):
                    state = state.select(slice(rows))
                attention, state = self._look(token[:rows], state)
                together = torch.cat([state.hidden, state.seen[:, -_OFFSETS:], attention], dim=1)
                found.append(F.pad(together, [0, 0, 0, len(order) - rows]))
            sizes = [first.hidden.shape[1], _OFFSETS, len(first.places)]
            hidden, moves, attention = torch.stack(found, dim=1).split(sizes, dim=2)
            seen = torch.cat([attention @ first.features, moves], dim=2)
            logits = self._logits(hidden, seen, embedded, first.prior[:, None])
        back = order.argsort()
        return logits[back], attention[back].unflatten(2, mask.shape[1:])

    def start(self, features: Tensor, mask: Tensor, counts: Tensor | None) -> TwoWayState:
        cells = features.flatten(2).transpose(1, 2)
        area = mask.to(cells.dtype)
        evenly = area.flatten(1) / area.sum(dim=(1, 2))[:, None]
        mean = (evenly[:, None] @ cells)[:, 0]
        keys = self.keys(cells)
        if self.position:
            keys = keys + position_term(area, keys.shape[-1]).flatten(1, 2)
        hidden = self.initial(mean).tanh()
        ones = torch.ones_like(area[0])
        grid = torch.stack([ones.cumsum(0), ones.cumsum(1)], dim=-1).flatten(0, 1)
        places = torch.cat([grid / reach for reach in _REACHES], dim=1)
        return TwoWayState(
            features=cells,
            prior=self.from_counts(counts) if self.from_counts else torch.zeros_like(hidden),
            hidden=hidden,
            seen=F.pad(mean, [0, _OFFSETS]),
            focus=evenly @ places,
            places=places,
            attention=self.attention.start(keys, mask),
        )

    def step(self, previous: Tensor, state: TwoWayState) -> tuple[Tensor, TwoWayState]:
        embedded = self.embedding(previous)
        _, state = self._look(embedded, state)
        return self._logits(state.hidden, state.seen, embedded, state.prior), state

    def _look(self, embedded: Tensor, state: TwoWayState) -> tuple[Tensor, TwoWayState]:
        hidden = self.gru(torch.cat([embedded, state.seen], dim=1), state.hidden)
        offsets = (state.places - state.focus[:, None]).tanh()
        cues = offsets, self.offsets.weight.T
        attention, attended = self.attention.step(self.query(hidden), state.attention, cues)
        weights = attention[:, None]
        seen = torch.cat([weights @ state.features, weights @ offsets], dim=2)[:, 0]
        focus = attention.detach() @ state.places
        return attention, replace(state, hidden=hidden, seen=seen, focus=focus, attention=attended)

    def _logits(self, hidden: Tensor, seen: Tensor, embedded: Tensor, prior: Tensor) -> Tensor:
        mixed = F.gelu(self.mix(torch.cat([hidden, seen, embedded], dim=-1)) + prior)
        return self.output(self.dropout(mixed)) + self.from_context(self.dropout(seen))
