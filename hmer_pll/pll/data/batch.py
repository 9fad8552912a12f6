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


class TrainingBatches(Dataset[LoadedBatch]):
    """A method that does not ask for the true labels cannot see them."""

    def __init__(self, images: ImageSet, evidence: Tensor, with_labels: bool) -> None:
        self.images, self.evidence = images, evidence
        self.with_labels = with_labels

    def __getitem__(self, planned: Planned) -> LoadedBatch:
        rows, seed = planned
        index = torch.tensor(rows)
        chosen = self.images.subset(index)
        labels = chosen.labels if self.with_labels else None
        return LoadedBatch(
            chosen.names, index, self.evidence[index], chosen.batched(), labels, seed
        )


class EvaluationBatches(Dataset[EvaluationBatch]):
    def __init__(self, set_name: str, images: ImageSet) -> None:
        self.set_name = set_name
        self.images = images

    def __getitem__(self, rows: list[int]) -> EvaluationBatch:
        chosen = self.images.subset(torch.tensor(rows))
        return EvaluationBatch(
            self.set_name, chosen.names, chosen.batched(), chosen.labels, chosen.candidates
        )
