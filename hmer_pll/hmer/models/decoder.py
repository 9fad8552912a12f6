"""The counting-combined attentional decoder (CCAD).

The GRU never sees what the attention found. Under teacher forcing one GRU call therefore gives
every hidden state, and the output layers run once for all steps. Only the attention loops, and a
transcription that has ended leaves the loop.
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


@dataclass(frozen=True)
class DecoderState:
    features: Tensor  # (batch, cells, channels)
    counts: Tensor | None  # (batch, vocabulary)
    hidden: Tensor  # (batch, hidden)
    attention: AttentionState

    def select(self, rows: Tensor) -> "DecoderState":
        """The state of some of the batch's images."""
        counts = None if self.counts is None else self.counts[rows]
        return DecoderState(
            self.features[rows], counts, self.hidden[rows], self.attention.select(rows)
        )


class CoverageDecoder(nn.Module):
    """CAN's `Decoder`. `forward` scores given transcriptions; `start` and `step` write new ones."""

    def __init__(
        self,
        channels: int,
        vocabulary_size: int,
        position: bool = True,
        feed_counts: bool = True,
        embedding: int = 256,
        hidden: int = 256,
        attention: int = 512,
        coverage_channels: int = 512,
        coverage_kernel: int = 11,
        dropout: float = 0.5,
    ) -> None:
        super().__init__()
        require(attention % 4 == 0, "network.decoder.attention", attention, "a multiple of 4")
        self.position = position
        self.initial = nn.Linear(channels, hidden)
        self.embedding = nn.Embedding(vocabulary_size, embedding)
        self.gru = nn.GRU(embedding, hidden, batch_first=True)
        self.keys = nn.Linear(channels, attention)
        self.query = nn.Linear(hidden, attention)
        self.attention = CoverageAttention(attention, coverage_channels, coverage_kernel)
        self.from_hidden = nn.Linear(hidden, hidden)
        self.from_embedding = nn.Linear(embedding, hidden)
        self.from_context = nn.Linear(channels, hidden)
        self.from_counts = nn.Linear(vocabulary_size, hidden) if feed_counts else None
        self.dropout = Dropout(dropout)
        self.output = nn.Linear(hidden, vocabulary_size)

    def forward(
        self, features: Tensor, mask: Tensor, counts: Tensor | None, fed: Tensor, lengths: Tensor
    ) -> tuple[Tensor, Tensor]:
        with full_precision(features.device):
            state = self.start(widen(features), mask, counts)
            embedded = self.embedding(fed)
            hidden, _ = self.gru(embedded, state.hidden[None])
            attention = self._attend(self.query(hidden), state.attention, lengths)
            logits = self._logits(hidden, embedded, attention, state)
        return logits, attention.unflatten(2, mask.shape[1:])

    def start(self, features: Tensor, mask: Tensor, counts: Tensor | None) -> DecoderState:
        cells = features.flatten(2).transpose(1, 2)
        area = mask.to(cells.dtype)
        mean = (area.flatten(1)[:, None] @ cells)[:, 0] / area.sum(dim=(1, 2))[:, None]
        keys = self.keys(cells)
        if self.position:
            keys = keys + position_term(area, keys.shape[-1]).flatten(1, 2)
        hidden = self.initial(mean).tanh()
        return DecoderState(cells, counts, hidden, self.attention.start(keys, mask))

    def step(self, previous: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState]:
        embedded = self.embedding(previous[:, None])
        hidden, last = self.gru(embedded, state.hidden[None])
        attention, attended = self.attention.step(self.query(last[0]), state.attention)
        logits = self._logits(hidden, embedded, attention[:, None], state)
        return logits[:, 0], replace(state, hidden=last[0], attention=attended)

    def _attend(self, queries: Tensor, state: AttentionState, lengths: Tensor) -> Tensor:
        """Queries (batch, steps, size) -> attention maps (batch, steps, cells)."""
        # Longest first, so that the rows still running are always the leading ones.
        lengths, order = lengths.sort(descending=True, stable=True)
        steps = torch.arange(queries.shape[1], device=lengths.device)
        running = (lengths > steps[:, None]).sum(dim=1).tolist()
        state = state.select(order := beside(order, queries))
        maps = []
        for query, rows in zip(queries[order].unbind(1), running, strict=True):
            if rows < len(state.keys):
                state = state.select(slice(rows))
            attention, state = self.attention.step(query[:rows], state)
            maps.append(F.pad(attention, [0, 0, 0, len(order) - rows]))
        return torch.stack(maps, dim=1)[order.argsort()]

    def _logits(
        self, hidden: Tensor, embedded: Tensor, attention: Tensor, state: DecoderState
    ) -> Tensor:
        mixed = self.from_hidden(hidden) + self.from_embedding(embedded)
        mixed = mixed + self.from_context(attention @ state.features)
        if self.from_counts is not None:
            mixed = mixed + self.from_counts(state.counts)[:, None]
        return self.output(self.dropout(mixed))
