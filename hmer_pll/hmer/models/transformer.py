"""The transformer decoder of BTTR (Zhao and others, ICDAR 2021) and CoMER (Zhao and Gao, 2022).

CoMER is BTTR with attention refinement: from the second layer on, the attention that earlier steps
paid to a cell and its neighbours is taken off that cell's energy. One set of weights writes both
forwards and backwards. Teacher forcing is one `_advance` by all the steps, and writing is one
`_advance` a step, so the two cannot differ.
"""

from copy import deepcopy
from dataclasses import dataclass, fields, replace
from typing import Literal

import torch
from torch import Tensor, nn

from hmer_pll.core.arguments import Count, ShareBelowOne
from hmer_pll.core.compute.devices import beside
from hmer_pll.core.compute.precision import widen
from hmer_pll.core.errors import require
from hmer_pll.hmer.data.vocabulary import EOS, SOS
from hmer_pll.hmer.models.attention import position_term, sinusoids
from hmer_pll.hmer.models.dropout import Dropout

Refinement = Literal["both", "cross", "self", "none"]


@dataclass(frozen=True)
class TransformerState:
    memory: Tensor  # (batch, layers, 2, heads, cells, size): the image's keys and values
    blocked: Tensor  # (batch, rows, columns): 0 on the image, -inf on the padding
    prior: Tensor  # (batch, width): what the counts add to each step's output
    past: Tensor  # (batch, layers, 2, heads, steps, size): the earlier steps' keys and values
    attended: Tensor  # (batch, layers, 2, heads, cells): their summed maps, final and unrefined
    coverage: Tensor  # (batch, cells): their summed attention, by the last layer's mean head

    def select(self, rows: Tensor) -> "TransformerState":
        """The state of some of the batch's images."""
        return TransformerState(*(getattr(self, part.name)[rows] for part in fields(self)))


class AttentionRefinement(nn.Module):
    """Turns the attention that each cell has had into a correction of its energy."""

    def __init__(self, inputs: int, hidden: int, heads: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, hidden, 5, padding=2)
        self.project = nn.Linear(hidden, heads, bias=False)
        self.norm = nn.BatchNorm1d(heads)

    def forward(self, coverage: Tensor, blocked: Tensor) -> Tensor:
        """Coverage (batch, inputs, steps, cells) -> corrections (batch, heads, steps, cells)."""
        batch, inputs, steps, cells = coverage.shape
        maps = coverage.permute(0, 2, 3, 1).reshape(-1, *blocked.shape[1:], inputs)
        hidden = self.conv(maps.permute(0, 3, 1, 2)).relu_().permute(0, 2, 3, 1)
        found = widen(self.project(hidden)).reshape(batch * steps * cells, -1)
        if self.norm.training:  # its statistics leave out the padded cells
            inside = (blocked == 0).flatten(1).repeat_interleave(steps, dim=0)
            real = inside.flatten().nonzero()[:, 0]
            found = found.index_copy(0, real, self.norm(found.index_select(0, real)))
        else:
            found = self.norm(found)
        return found.view(batch, steps, cells, -1).permute(0, 3, 1, 2)


class _Layer(nn.Module):
    def __init__(self, width: int, heads: int, feedforward: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.own, self.from_own = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.query, self.memory = nn.Linear(width, width), nn.Linear(width, 2 * width)
        self.from_memory = nn.Linear(width, width)
        self.expand, self.reduce = nn.Linear(width, feedforward), nn.Linear(feedforward, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.dropout = Dropout(dropout)
        bound = (6 / (4 * width)) ** 0.5  # Xavier's, for a query, a key and a value together
        for linear in (self.own, self.query, self.memory):
            nn.init.uniform_(linear.weight, -bound, bound)
        for linear in (self.own, self.from_own, self.query, self.memory, self.from_memory):
            nn.init.zeros_(linear.bias)

    def by_head(self, values: Tensor, parts: int) -> Tensor:
        """Split into heads: (batch, n, parts * width) -> (batch, parts, heads, n, size)."""
        return values.unflatten(2, (parts, self.heads, -1)).permute(0, 2, 3, 1, 4)

    def weights(self, energies: Tensor) -> Tensor:
        return self.dropout(energies.softmax(dim=3))

    def attend_to_past(
        self, hidden: Tensor, past: Tensor, blocked: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Self-attention: the new hidden state, and `past` with these steps' keys and values."""
        own = self.by_head(self.own(hidden), 3)
        past = torch.cat([past, own[:, 1:]], dim=3)
        found = self.weights(_energies(own[:, 0], past[:, 0]) + blocked) @ past[:, 1]
        return self._add(0, hidden, self.from_own(found.transpose(1, 2).flatten(2))), past

    def finish(self, hidden: Tensor, found: Tensor) -> Tensor:
        """Add what the heads have found in the image, and then the feed-forward network's part."""
        hidden = self._add(1, hidden, self.from_memory(found.transpose(1, 2).flatten(2)))
        return self._add(2, hidden, self.reduce(self.dropout(self.expand(hidden).relu())))

    def _add(self, norm: int, hidden: Tensor, change: Tensor) -> Tensor:
        return self.norms[norm](hidden + self.dropout(change))


def _energies(queries: Tensor, keys: Tensor) -> Tensor:
    return widen(queries * queries.shape[3] ** -0.5 @ keys.mT)


class TransformerDecoder(nn.Module):
    """CoMER's `Decoder`, by default. To write backwards, add `backwards` to each token fed.

    Args:
        refinement: Whose earlier attention corrects a layer's: that of the layer before (`cross`),
            its own (`self`), or `both`. `none` is BTTR.
    """

    def __init__(
        self,
        channels: int,
        vocabulary_size: int,
        position: bool = True,
        feed_counts: bool = False,
        width: Count = 256,
        heads: Count = 8,
        layers: Count = 3,
        feedforward: Count = 1024,
        dropout: ShareBelowOne = 0.3,
        refinement: Refinement = "both",
        refinement_channels: Count = 32,
    ) -> None:
        super().__init__()
        fits = width % heads == 0 and width % 4 == 0
        require(fits, "model.decoder.width", width, "a multiple of 4 and of the heads")
        self.position, self.backwards = position, vocabulary_size
        self.cells, self.cell_norm = nn.Linear(channels, width), nn.LayerNorm(width)
        self.embedding = nn.Embedding(vocabulary_size, width)
        self.padding = nn.Parameter(torch.randn(width))  # the refinement's statistics see it
        self.embedding_norm, self.input_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        first = _Layer(width, heads, feedforward, dropout)
        self.layers = nn.ModuleList(deepcopy(first) for _ in range(layers))
        self.uses = refinement in ("both", "cross"), refinement in ("both", "self")
        inputs = heads * sum(self.uses) if layers > 1 else 0
        self.refine = AttentionRefinement(inputs, refinement_channels, heads) if inputs else None
        self.from_counts = nn.Linear(vocabulary_size, width) if feed_counts else None
        self.output = nn.Linear(width, vocabulary_size)

    def forward(
        self, features: Tensor, mask: Tensor, counts: Tensor | None, fed: Tensor, lengths: Tensor
    ) -> tuple[Tensor, Tensor]:
        real = torch.arange(fed.shape[1], device=fed.device) < beside(lengths, fed)[:, None]
        logits, attention, _ = self._advance(fed, real, self.start(features, mask, counts))
        return logits, (attention * real[..., None]).unflatten(2, mask.shape[1:])

    def start(self, features: Tensor, mask: Tensor, counts: Tensor | None) -> TransformerState:
        cells = widen(self.cells(features.movedim(1, 3)))
        width = cells.shape[3]
        if self.position:  # across and then down, the opposite of CAN's order
            down, across = position_term(mask.to(cells.dtype), width).chunk(2, dim=3)
            cells = cells + torch.cat([across, down], dim=3)
        cells = self.cell_norm(cells).flatten(1, 2)
        memory = torch.stack([layer.by_head(layer.memory(cells), 2) for layer in self._layers], 1)
        blocked = torch.zeros_like(mask, dtype=cells.dtype).masked_fill(~mask, -torch.inf)
        return TransformerState(
            memory=memory,
            blocked=blocked,
            prior=self.from_counts(counts) if self.from_counts else torch.zeros_like(cells[:, 0]),
            past=memory.new_zeros(*memory.shape[:4], 0, memory.shape[5]),
            attended=cells.new_zeros(memory.shape[:5]),
            coverage=cells.new_zeros(cells.shape[:2]),
        )

    def step(self, previous: Tensor, state: TransformerState) -> tuple[Tensor, TransformerState]:
        logits, _, state = self._advance(previous[:, None], None, state)
        return logits[:, 0], state

    @property
    def _layers(self) -> list[_Layer]:
        return [layer for layer in self.layers if isinstance(layer, _Layer)]

    def _advance(
        self, fed: Tensor, real: Tensor | None, state: TransformerState
    ) -> tuple[Tensor, Tensor, TransformerState]:
        """The logits and attention of the next steps. Only the first steps can have padding."""
        done = state.past.shape[4]
        steps = torch.arange(done + fed.shape[1], device=fed.device)
        hidden = self._embed(fed, real, steps[done:])
        unseen = steps > steps[done:, None]
        unseen = unseen if real is None else unseen | ~real[:, None, None]
        causal = torch.zeros_like(unseen, dtype=hidden.dtype).masked_fill(unseen, -torch.inf)
        pasts, sums, below = [], [], None
        parts = (part.unbind(1) for part in (state.memory, state.past, state.attended))
        for layer, memory, past, attended in zip(self._layers, *parts, strict=True):
            keys, values = memory.unbind(1)
            hidden, past = layer.attend_to_past(hidden, past, causal)
            energies = _energies(layer.by_head(layer.query(hidden), 1)[:, 0], keys)
            energies = energies + state.blocked.flatten(1)[:, None, None]
            final = unrefined = layer.weights(energies)
            if self.refine and below:
                both = zip((below, (attended[:, 1], unrefined)), self.uses, strict=True)
                coverage = torch.cat([_before_each_step(*of) for of, used in both if used], dim=1)
                final = layer.weights(energies - self.refine(coverage, state.blocked))
            hidden = layer.finish(hidden, final.to(values.dtype) @ values)
            below = attended[:, 0], final
            pasts.append(past)
            paid = torch.stack([final.detach().sum(2), unrefined.detach().sum(2)], 1)
            sums.append(attended + paid)
        attention = final.mean(dim=1)
        state = replace(
            state,
            past=torch.stack(pasts, dim=1),
            attended=torch.stack(sums, dim=1),
            coverage=state.coverage + attention.sum(dim=1),
        )
        return self._logits(hidden + state.prior[:, None], fed), attention, state

    def _embed(self, fed: Tensor, real: Tensor | None, steps: Tensor) -> Tensor:
        """Embed the fed tokens. Backwards begins with `eos`, and only that tells the direction."""
        tokens = torch.where(fed == self.backwards + SOS, EOS, fed % self.backwards)
        embedded = self.embedding(tokens)
        if real is not None:
            embedded = torch.where(real[..., None], embedded, self.padding)
        places = sinusoids(steps.to(embedded.dtype), embedded.shape[2])
        return self.input_norm(self.embedding_norm(embedded) + places)

    def _logits(self, hidden: Tensor, fed: Tensor) -> Tensor:
        """Score the next token. Backwards ends with `sos`, which callers get as their `eos`."""
        logits = widen(self.output(hidden))
        turned = torch.cat([logits[..., :2].flip(2), logits[..., 2:]], dim=2)
        return torch.where(fed[..., None] >= self.backwards, turned, logits)


def _before_each_step(earlier: Tensor, maps: Tensor) -> Tensor:
    """The sum of `earlier` (batch, heads, cells) and of the `maps` before each of their steps."""
    return torch.cat([earlier[:, :, None], maps[:, :, :-1]], dim=2).cumsum(dim=2)
