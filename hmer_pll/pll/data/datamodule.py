"""From sets of images to loaders. A dataset subclasses `PartialLabelData` and writes `read`."""

import hashlib
import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from hmer_pll.core.data import ExperimentData
from hmer_pll.core.distributed import own_rows, rank
from hmer_pll.core.errors import InputError, require
from hmer_pll.core.method import Method
from hmer_pll.core.soft_targets import restricted_softmax
from hmer_pll.core.tables import Rows
from hmer_pll.pll.data.batch import (
    EvaluationBatch,
    EvaluationBatches,
    TrainingBatch,
    TrainingBatches,
)
from hmer_pll.pll.data.candidates import Uniform
from hmer_pll.pll.data.images import ImageSet, ImageSpec
from hmer_pll.pll.data.views import Views
from hmer_pll.pll.module import PartialLabelMethod


@dataclass(kw_only=True, eq=False)
class PartialLabelData(ExperimentData):
    """The settings are described in conf/data/cifar10.yaml."""

    mean: ClassVar[tuple[float, ...]] = (0.5, 0.5, 0.5)
    std: ClassVar[tuple[float, ...]] = (0.25, 0.25, 0.25)

    batch_size: int = 256
    train_size: int | None = None
    test_size: int | None = None
    augmentation: Views = field(default_factory=Views)
    candidate_sets: Uniform = field(default_factory=Uniform)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.needs = PartialLabelMethod.needs
        for name in ("train_size", "test_size"):
            size = getattr(self, name)
            require(size is None or size > 0, f"data.{name}", size, "above 0, or null for all")

    @abstractmethod
    def read(self, training: bool) -> tuple[dict[str, ImageSet], list[str]]:
        """`test`, `train` if `training`, and the classes' names."""

    def load(self, spec: Mapping[str, Any] | None = None, training: bool = True) -> None:
        sets, classes = self.read(training)
        if spec and spec.get("classes") != classes:
            raise InputError("The checkpoint was not trained on this data's classes. Name another.")
        self.sets = {name: self._sample(name, images) for name, images in sets.items()}
        if training:
            self._prepare_training(classes)
        self.sizes = {name: len(images) for name, images in self.sets.items()}
        self.watched = [name for name in self.sets if name != "train"]

    def _shuffled(self, size: int) -> Tensor:
        """By `split_seed` alone: no label decides where an image goes."""
        return torch.from_numpy(np.random.default_rng(self.split_seed).permutation(size))

    def _sample(self, name: str, images: ImageSet) -> ImageSet:
        size = self.train_size if name == "train" else self.test_size
        if size is None or size >= len(images):
            return images
        self.notes.append(f"{name}: only {size} of the {len(images)} images, chosen at random.")
        return images.subset(self._shuffled(len(images))[:size].sort().values)

    def _prepare_training(self, classes: list[str]) -> None:
        images = self.sets.pop("train")
        candidates = self.candidate_sets.draw(images, classes, self.seed)
        images = replace(images, candidates=candidates)
        held_out = min(math.ceil(self.val_fraction * len(images)), len(images) - 1)
        order = self._shuffled(len(images))
        parts = {"train": order[held_out:], "val": order[:held_out]}
        split = {
            name: images.subset(rows.sort().values) for name, rows in parts.items() if len(rows)
        }
        self.sets = split | self.sets
        self.spec = ImageSpec(
            classes=classes,
            mean=list(self.mean),
            std=list(self.std),
            size=list(images.pixels.shape[1:3]),
            train_size=len(split["train"]),
            candidates_digest=hashlib.sha256(candidates.numpy().tobytes()).hexdigest(),
        )

    def _candidates(self, name: str) -> Tensor:
        candidates = self.sets[name].candidates
        assert candidates is not None
        return candidates

    def attach(self, method: Method) -> None:
        assert isinstance(method, PartialLabelMethod)
        self.needs = method.needs
        method.start(self._candidates("train"))

    def training_loader(self, epoch: int) -> DataLoader[TrainingBatch]:
        rng = np.random.default_rng([self.seed, epoch, 1])  # [seed, 0] would be the sets' stream
        batches = torch.from_numpy(rng.permutation(self.sizes["train"])).split(self.batch_size)
        plan = [(own_rows(rows.tolist()), int(rng.integers(2**32)) + rank()) for rows in batches]
        return self.loader(TrainingBatches(self.sets["train"], self.augmentation, self.needs), plan)

    def evaluation_loader(self, name: str) -> DataLoader[EvaluationBatch]:
        # Shuffled, so that the first few batches are a fair sample of a set sorted by class.
        plan = [rows.tolist() for rows in self._shuffled(self.sizes[name]).split(self.batch_size)]
        return self.loader(EvaluationBatches(name, self.sets[name]), plan)

    def judge(self, method: Method) -> dict[str, float]:
        assert isinstance(method, PartialLabelMethod)
        right = method.soft_targets.rows.argmax(dim=1).cpu() == self.sets["train"].labels
        return {
            "train/disambiguation_accuracy": right.double().mean().item(),
            "train/mean_candidates": self._candidates("train").sum(dim=1).double().mean().item(),
        }

    def findings(self, method: Method) -> dict[str, Rows]:
        """What the labels turned out to be. A held-out image gets the classifier's belief."""
        assert isinstance(method, PartialLabelMethod)
        beliefs = {"train": method.soft_targets.rows.cpu()}
        if "val" in self.sets:
            logits = method.classify(self.sets["val"].pixels).cpu()
            beliefs["val"] = restricted_softmax(logits, self._candidates("val"))
        classes = np.array(self.spec["classes"])
        rows = [
            {
                "image": name,
                "split": split,
                "candidates": "|".join(classes[candidates]),
                "chosen": classes[belief.argmax()],
                "confidence": round(float(belief.max()), 4),
                "label": classes[label],
            }
            for split, of_split in beliefs.items()
            for name, candidates, belief, label in zip(
                self.sets[split].names,
                self._candidates(split).numpy(),
                of_split.numpy(),
                self.sets[split].labels.tolist(),
                strict=True,
            )
        ]
        return {"training_labels.csv": sorted(rows, key=lambda row: row["image"])}
