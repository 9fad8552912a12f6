"""Batches of images. A training batch holds only what its method needs."""

from collections.abc import Collection
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.utils.data import Dataset

from hmer_pll.pll.data.images import ImageSet
from hmer_pll.pll.data.views import Views

# A batch's rows in its set, and the seed of its views.
Planned = tuple[list[int], int]


@dataclass
class TrainingBatch:
    names: list[str]
    index: Tensor  # (batch): the rows of the soft targets
    candidates: Tensor  # boolean, (batch, classes)
    weak: Tensor  # uint8, (batch, height, width, 3)
    strong: Tensor | None = None
    labels: Tensor | None = None


@dataclass
class EvaluationBatch:
    set_name: str
    names: list[str]
    images: Tensor  # uint8, (batch, height, width, 3)
    labels: Tensor
    candidates: Tensor | None


class TrainingBatches(Dataset[TrainingBatch]):
    """`needs` may name `strong` and `labels`. A method that does not ask cannot see true labels."""

    def __init__(self, images: ImageSet, views: Views, needs: Collection[str]) -> None:
        self.images = images
        self.views = views
        self.needs = needs

    def __getitem__(self, planned: Planned) -> TrainingBatch:
        rows, seed = planned
        index = torch.tensor(rows)
        chosen = self.images.subset(index)
        pixels = chosen.decoded()
        assert chosen.candidates is not None
        # So that the views are the same in any worker, and leave the model's randomness alone.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            weak = self.views.weak(pixels)
            strong = self.views.strong(pixels) if "strong" in self.needs else None
        labels = chosen.labels if "labels" in self.needs else None
        return TrainingBatch(chosen.names, index, chosen.candidates, weak, strong, labels)


class EvaluationBatches(Dataset[EvaluationBatch]):
    def __init__(self, set_name: str, images: ImageSet) -> None:
        self.set_name = set_name
        self.images = images

    def __getitem__(self, rows: list[int]) -> EvaluationBatch:
        chosen = self.images.subset(torch.tensor(rows))
        return EvaluationBatch(
            self.set_name, chosen.names, chosen.decoded(), chosen.labels, chosen.candidates
        )
