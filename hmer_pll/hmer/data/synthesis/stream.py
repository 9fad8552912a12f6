"""Batches of synthetic formulas. An epoch's plan is plain data, drawn from one seed.

Each formula follows from a seed of its own, so any number of workers can draft and draw them.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, groupby
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, Dataset

from hmer_pll.core.io.images import Size
from hmer_pll.hmer.data.batch import FormulaBatch, network_input, padded_ids
from hmer_pll.hmer.data.synthesis.drafts import Draft, Drafter
from hmer_pll.hmer.data.synthesis.rendering.drawing import draw, places, prose_places
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.models.padding import pad_together

_MEAN_AREA = 10_000  # of a padded picture, in pixels
_LARGEST_AREA = 72_000  # and twice that where formulas are set side by side
_MULTIPLE = 8  # of a batch's height and width
_BANDS = (32, 40, 48, 56, 64, 80, 96, 120)  # of heights, within which pictures share a batch
_MEASURED_AT_ONCE = 64


@dataclass(kw_only=True)
class PlacedBatch(FormulaBatch):
    """A batch with what only synthesis knows."""

    places: Tensor  # (batch, steps, 2): x and y in pixels, or NaN for a token that leaves no ink
    letters: Tensor  # (batch, letters, 2): the same for each letter of prose
    digit_heights: Tensor  # (batch), in pixels
    tilts: Tensor  # (batch), in radians, clockwise


class Planned(NamedTuple):
    seed: int
    size: Size
    draft: Draft | None  # a worker drafts it again, which is faster than sending it


@dataclass(frozen=True)
class _Sizes(Dataset[Planned]):
    drafter: Drafter

    def __getitem__(self, seed: int) -> Planned:
        return Planned(seed, self.drafter.draft(Random(seed)).size, None)


def _candidates(drafter: Drafter, seeds: Iterator[int], workers: int) -> Iterator[Planned]:
    if workers:
        settings = {"num_workers": workers, "collate_fn": list, "generator": torch.Generator()}
        loader = DataLoader(_Sizes(drafter), _MEASURED_AT_ONCE, sampler=seeds, **settings)  # type: ignore[arg-type]
        yield from chain.from_iterable(loader)
    for seed in seeds:
        draft = drafter.draft(Random(seed))
        yield Planned(seed, draft.size, draft)


def plan_stream(
    drafter: Drafter, batches: int, rows: float, random: Random, workers: int = 0
) -> list[list[Planned]]:
    """Batches of about one area, and so of one cost, with about `rows` formulas on average."""
    area, largest = rows * _MEAN_AREA, _LARGEST_AREA * (2 if drafter.grammar else 1)
    candidates = _candidates(drafter, count(random.getrandbits(62)), workers)
    formulas, wanted = [], 0.9 * batches * area  # the rest is padding
    plan: list[list[Planned]] = []
    while len(plan) < batches:
        while wanted > 0:
            if math.prod((formula := next(candidates)).size) <= largest:
                formulas.append(formula)
                wanted -= math.prod(formula.size)
        plan, wanted = _grouped(formulas, area, 3 * rows), (0.03 * batches + 1) * area
    return random.sample(plan, batches)


def _grouped(formulas: Sequence[Planned], area: float, most: float) -> list[list[Planned]]:
    plan = []
    ordered = sorted(formulas, key=lambda each: (bisect_left(_BANDS, each.size[0]), each.size[1]))
    for _, band in groupby(ordered, key=lambda each: bisect_left(_BANDS, each.size[0])):
        batch: list[Planned] = []
        height = 0
        for formula in band:
            height = max(height, formula.size[0])
            if batch and (len(batch) >= most or len(batch) * height * formula.size[1] > area):
                plan.append(batch)
                batch, height = [], formula.size[0]
            batch.append(formula)
        plan.append(batch)
    return plan


class SyntheticBatches(Dataset[PlacedBatch]):
    """Draws a planned batch."""

    def __init__(self, drafter: Drafter, vocabulary: Vocabulary, ink: int) -> None:
        self.drafter, self.vocabulary, self.ink = drafter, vocabulary, ink

    def __getitem__(self, planned: Sequence[Planned]) -> PlacedBatch:
        drafts = [each.draft or self.drafter.draft(Random(each.seed)) for each in planned]
        labels = [tuple(draft.tokens) for draft in drafts]
        images = [network_input(draw(draft), self.ink) for draft in drafts]
        tokens, lengths = padded_ids(labels, self.vocabulary)
        found = torch.full((*tokens.shape, 2), torch.nan)
        for row, draft in enumerate(drafts):
            found[row, : len(draft.tokens)] = torch.from_numpy(places(draft))
        letters = [torch.from_numpy(prose_places(draft)) for draft in drafts]
        return PlacedBatch(
            "train",
            [draft.name for draft in drafts],
            labels,
            *pad_together(images, _MULTIPLE),
            tokens,
            lengths,
            places=found,
            letters=pad_sequence(letters, batch_first=True, padding_value=torch.nan),
            digit_heights=torch.tensor([draft.unit for draft in drafts]),
            tilts=torch.tensor([draft.tilt for draft in drafts]),
        )
