"""Teacher forcing with the symbols' places, and the losses that they allow."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from hmer_pll.core.compute.precision import full_precision
from hmer_pll.hmer.data.vocabulary import EOS, SOS
from hmer_pll.hmer.latex.syntax import Scope
from hmer_pll.hmer.models.pointer.decoder import Steps, spots
from hmer_pll.hmer.models.pointer.network import Cells, PointerNetwork
from hmer_pll.hmer.models.pointer.units import START, TILT_UNIT

_SMOOTHING = 0.02


class Transcripts(NamedTuple):
    """The truth for a batch. Each part is (batch, steps, ...), up to the step that writes `eos`."""

    tokens: Tensor
    real: Tensor  # false on padding
    scopes: Tensor  # before each token: its context, and the steps of its two anchors
    places: Tensor  # the column and row of each token, or NaN where it leaves no ink
    # The id of `\text` and the places of its letters, every one of which the counting map holds.
    prose: tuple[int, Tensor] | None = None


def scope_table(scopes: Sequence[Sequence[Scope]], steps: int) -> Tensor:
    rows = [[(int(scope.context), scope.last, scope.owner) for scope in row] for row in scopes]
    return torch.tensor([row + [(0, 0, 0)] * (steps - len(row)) for row in rows])


def forced_steps(fed: Tensor, scopes: Tensor, places: Tensor, rows: int, columns: int) -> Steps:
    """The decoder's inputs under teacher forcing: each step gets the token and place before it."""
    start = places.new_full((len(places), 1, 2), START)
    before = torch.cat([start, places[:, :-1]], dim=1).nan_to_num(START)
    batch = torch.arange(len(fed), device=fed.device)[:, None, None]
    visited = spots(before, rows, columns).cumsum(dim=1).mul(2).clamp(max=1)
    return Steps(
        F.pad(fed[:, :-1], [1, 0], value=SOS),
        scopes[..., 0],
        before[batch, scopes[..., 1:]],
        visited.unflatten(2, (rows, columns)),
    )


def pointer_losses(
    network: PointerNetwork,
    cells: Cells,
    inside: Tensor,
    truth: Transcripts,
    fed: Tensor,
    jitter: float,
) -> dict[str, Tensor]:
    """The losses for the tokens, for pointing and for counting.

    Args:
        inside: (batch, rows, columns), false on padding.
        fed: The tokens that the decoder is told it wrote.
        jitter: By how many cells, as a deviation, it is misled about their places.
    """
    rows, columns = inside.shape[1:]
    inked = ~truth.places[..., 0].isnan()
    misled = truth.places + jitter * torch.randn_like(truth.places)
    memory = network.decoder.remember(cells.features.flatten(1, 2), inside.flatten(1))
    steps = forced_steps(fed, truth.scopes, misled, rows, columns)
    logits, pointer, _ = network.decoder(memory, steps)
    tokens = truth.tokens.masked_fill(~truth.real, -1).flatten()
    token_loss = F.cross_entropy(
        logits.flatten(0, 1), tokens, ignore_index=-1, label_smoothing=_SMOOTHING
    )

    with full_precision(logits.device):
        own = spots(truth.places.nan_to_num(START), rows, columns) * inside.flatten(1)[:, None]
        # A token that leaves no ink points at the next that does, or at "nothing is left".
        count = inked.shape[1]
        order = torch.arange(count, device=inked.device)
        ahead = torch.where(inked, order, count).flip(1).cummin(dim=1).values.flip(1)
        goals = F.pad(own, [0, 1, 0, 1])
        goals[:, -1, -1] = 1
        goals = goals[torch.arange(len(own), device=own.device)[:, None], ahead]
        pointing = -(goals * pointer.log_softmax(dim=2)).sum(dim=2)

        symbols = cells.symbols.flatten(1, 2)
        named = symbols.gather(2, truth.tokens[:, None].expand(-1, rows * columns, -1))
        paper, counting = inside.flatten(1).float() - own.sum(dim=1), -(own.mT * named).sum()
        total = inked.sum()
        if truth.prose:
            token, letters = truth.prose
            prose = spots(letters.nan_to_num(START), rows, columns).sum(dim=1).minimum(paper).relu()
            paper, total = paper - prose, total + prose.sum()
            counting = counting - (prose * symbols[..., token]).sum()
        counting = counting - (paper.relu() * symbols[..., EOS]).sum()
    return {
        "token_loss": token_loss,
        "pointing_loss": (pointing * truth.real).sum() / truth.real.sum(),
        "counting_loss": counting / total.clamp(min=1),
    }


def writing_loss(cells: Cells, places: Tensor, log_sizes: Tensor, tilts: Tensor) -> Tensor:
    """The squared error with which each symbol's cells estimate the formula's size and tilt."""
    rows, columns = cells.writing.shape[1:3]
    weights = spots(places.nan_to_num(START), rows, columns).sum(dim=1)
    wanted = torch.stack([log_sizes, tilts / TILT_UNIT], dim=1)[:, None]
    errors = (cells.writing.flatten(1, 2) - wanted).square().sum(dim=2)
    return (weights * errors).sum() / weights.sum().clamp(min=1)
