"""Batches of images. A training batch holds only what its method needs."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.utils.data import Dataset

from hmer_pll.core.compute.devices import Pinnable
from hmer_pll.pll.data.images import ImageSet
from hmer_pll.pll.data.views import RowViews, Views

# A batch's rows in its set, and the seed of its views.
Planned = tuple[list[int], int]


@dataclass
class TrainingBatch:
    names: list[str]
    index: Tensor  # (batch): the rows of the soft targets
    candidates: Tensor  # (batch, classes): boolean, or with data.answers=votes, log-likelihoods
    weak: Tensor  # uint8, (batch, height, width, 3); or rows of numbers
    strong: Tensor | None = None
    labels: Tensor | None = None


@dataclass
class LoadedBatch(Pinnable):
    """What a loader yields. The views are made of it on the device that trains."""

    names: list[str]
    index: Tensor
    candidates: Tensor
    pixels: Tensor
    labels: Tensor | None
    seed: int

    def viewed(self, views: Views | RowViews, strong: bool = True) -> TrainingBatch:
        # The views leave the model's randomness alone.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.seed)
            both = views.weak(self.pixels), views.strong(self.pixels) if strong else None
        return TrainingBatch(self.names, self.index, self.candidates, *both, self.labels)


@dataclass
class EvaluationBatch:
    set_name: str
    names: list[str]
    images: Tensor  # uint8, (batch, height, width, 3)
    labels: Tensor
    candidates: Tensor | None


@dataclass
class TrainingBatches(Dataset[LoadedBatch]):
    """The batches of a training set. A method that does not ask for true labels cannot see them."""

    images: ImageSet
    evidence: Tensor
    with_labels: bool

    def __getitem__(self, planned: Planned) -> LoadedBatch:
        rows, seed = planned
        own = self.images.subset(index := torch.tensor(rows))
        labels = own.labels if self.with_labels else None
        return LoadedBatch(own.names, index, self.evidence[index], own.batched(), labels, seed)


@dataclass
class EvaluationBatches(Dataset[EvaluationBatch]):
    set_name: str
    images: ImageSet

    def __getitem__(self, rows: list[int]) -> EvaluationBatch:
        own = self.images.subset(torch.tensor(rows))
        return EvaluationBatch(self.set_name, own.names, own.batched(), own.labels, own.candidates)
