"""Batches of synthetic formulas. An epoch's plan is plain data, drawn from one seed."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from random import Random

import torch
from torch import Tensor
from torch.utils.data import Dataset

from hmer_pll.hmer.data.batch import FormulaBatch, network_input, pad_together, padded_ids
from hmer_pll.hmer.data.synthesis.drafts import Draft, Drafter
from hmer_pll.hmer.data.synthesis.drawing import draw, places
from hmer_pll.hmer.data.vocabulary import Vocabulary

_MEAN_AREA = 10_000  # of a padded picture, in pixels
_LARGEST_AREA = 72_000
_MULTIPLE = 8  # of a batch's height and width
_BANDS = (32, 40, 48, 56, 64, 80, 96, 120)  # of heights, within which pictures share a batch


@dataclass(kw_only=True)
class PlacedBatch(FormulaBatch):
    """With what only synthesis knows."""

    places: Tensor  # (batch, steps, 2): x and y in pixels, or NaN for a token that leaves no ink
    digit_heights: Tensor  # (batch), in pixels
    tilts: Tensor  # (batch), in radians, clockwise


def plan_stream(drafter: Drafter, batches: int, rows: float, random: Random) -> list[list[Draft]]:
    """Batches of about one area, and so of one cost, with about `rows` formulas on average."""
    area = rows * _MEAN_AREA
    drafts, wanted = [], 0.9 * batches * area  # the rest is padding
    plan: list[list[Draft]] = []
    while len(plan) < batches:
        while wanted > 0:
            if math.prod((draft := drafter.draft(random)).size) <= _LARGEST_AREA:
                drafts.append(draft)
                wanted -= math.prod(draft.size)
        plan, wanted = _grouped(drafts, area, 3 * rows), (0.03 * batches + 1) * area
    return random.sample(plan, batches)


def _grouped(drafts: Sequence[Draft], area: float, most: float) -> list[list[Draft]]:
    plan = []
    ordered = sorted(drafts, key=lambda draft: (bisect_left(_BANDS, draft.size[0]), draft.size[1]))
    for _, band in groupby(ordered, key=lambda draft: bisect_left(_BANDS, draft.size[0])):
        batch: list[Draft] = []
        height = 0
        for draft in band:
            height = max(height, draft.size[0])
            if batch and (len(batch) >= most or len(batch) * height * draft.size[1] > area):
                plan.append(batch)
                batch, height = [], draft.size[0]
            batch.append(draft)
        plan.append(batch)
    return plan


class SyntheticBatches(Dataset[PlacedBatch]):
    """Indexed by a planned batch."""

    def __init__(self, vocabulary: Vocabulary, ink: int) -> None:
        self.vocabulary, self.ink = vocabulary, ink

    def __getitem__(self, drafts: Sequence[Draft]) -> PlacedBatch:
        labels = [tuple(draft.tokens) for draft in drafts]
        images = [network_input(draw(draft), self.ink) for draft in drafts]
        tokens, lengths = padded_ids(labels, self.vocabulary)
        found = torch.full((*tokens.shape, 2), torch.nan)
        for row, draft in enumerate(drafts):
            found[row, : len(draft.tokens)] = torch.from_numpy(places(draft))
        return PlacedBatch(
            "train",
            [draft.name for draft in drafts],
            labels,
            *pad_together(images, _MULTIPLE),
            tokens,
            lengths,
            places=found,
            digit_heights=torch.tensor([draft.unit for draft in drafts]),
            tilts=torch.tensor([draft.tilt for draft in drafts]),
        )
