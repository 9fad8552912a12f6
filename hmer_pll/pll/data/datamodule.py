"""From sets of images to loaders. A dataset subclasses `PartialLabelData` and writes `read`."""

import hashlib
import math
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader

from hmer_pll.core.data.datamodule import ExperimentData
from hmer_pll.core.data.splits import groups_held_out
from hmer_pll.core.data.survey import Preview, Record, describe_pixels
from hmer_pll.core.distributed import own_rows, rank
from hmer_pll.core.errors import InputError, require
from hmer_pll.core.io.sheet_writing import Rows
from hmer_pll.core.method import Method
from hmer_pll.core.soft_targets import restricted_softmax
from hmer_pll.pll.data.batch import (
    EvaluationBatch,
    EvaluationBatches,
    LoadedBatch,
    TrainingBatches,
)
from hmer_pll.pll.data.candidates import Uniform
from hmer_pll.pll.data.images import NO_LABEL, ImageSet, ImageSpec
from hmer_pll.pll.data.views import Views, unmirrored_views
from hmer_pll.pll.module import PartialLabelMethod
from hmer_pll.pll.predictor import fit_temperature


@dataclass(kw_only=True, eq=False)
class PartialLabelData(ExperimentData):
    """The settings are described in conf/data/cifar10.yaml."""

    symbols = "classes"
    mean: ClassVar[tuple[float, ...]] = (0.5, 0.5, 0.5)
    std: ClassVar[tuple[float, ...]] = (0.25, 0.25, 0.25)

    batch_size: int = 256
    train_size: int | None = None
    test_size: int | None = None
    augmentation: Views = field(default_factory=unmirrored_views)
    candidate_sets: Uniform = field(default_factory=Uniform)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.needs = PartialLabelMethod.needs
        self._copies_apart = False
        self.known_classes: list[str] = []  # those of the model for which the data is read
        self._as_read: dict[str, tuple[ImageSet, list[str]]] = {}
        for name in ("train_size", "test_size"):
            size = getattr(self, name)
            require(size is None or size > 0, f"data.{name}", size, "above 0, or null for all")

    @abstractmethod
    def read(self, training: bool) -> tuple[dict[str, ImageSet], list[str]]:
        """Any `test`; `train` and any `val` if `training`; and the classes' names."""

    def load(
        self,
        spec: Mapping[str, Any] | None = None,
        training: bool = True,
        own_symbols: bool = False,
    ) -> None:
        self.known_classes = list(spec.get("classes", [])) if spec else []
        if spec and not self.known_classes:
            raise InputError("The checkpoint was not trained on this data's classes. Name another.")
        sets, classes = self.read(training)
        if spec and not own_symbols and self.known_classes != classes:
            raise InputError("The checkpoint was not trained on this data's classes. Name another.")
        self._as_read = {name: (sets[name], classes) for name in sets if self.checking}
        self._copies_apart = training and self.keeps_copies_apart(spec, own_symbols)
        if self._copies_apart:
            sets = self._without_shared({name: sets[name].with_digests() for name in sets})
        self.sets = {name: self._sample(name, sets.pop(name)) for name in list(sets)}
        if training:
            self._prepare_training(classes, spec or {"mean": self.mean, "std": self.std})
        self.sizes = {name: len(images) for name, images in self.sets.items()}
        self.watched = [name for name in self.sets if name != "train"]

    def _without_shared(self, sets: dict[str, ImageSet]) -> dict[str, ImageSet]:
        train = sets["train"]
        seen = {digest for name in sets if name != "train" for digest in sets[name].digests or ()}
        shared = torch.tensor([digest in seen for digest in train.digests or ()])
        names = [train.names[row] for row in shared.nonzero()[:, 0].tolist()]
        self.note_shared(names, len(train) - len(names))
        return sets | {"train": train.subset((~shared).nonzero()[:, 0])} if names else sets

    def _shuffled(self, size: int) -> Tensor:
        """By `split_seed` alone: no label decides where an image goes."""
        return torch.from_numpy(np.random.default_rng(self.split_seed).permutation(size))

    def _sample(self, name: str, images: ImageSet) -> ImageSet:
        size = {"train": self.train_size, "test": self.test_size}.get(name)
        if size is None or size >= len(images):
            return images
        self.notes.append(f"{name}: only {size} of the {len(images)} images, chosen at random.")
        return images.subset(self._shuffled(len(images))[:size].sort().values)

    def _prepare_training(self, classes: list[str], normalisation: Mapping[str, Any]) -> None:
        digest = hashlib.sha256()
        for stream, name in enumerate(name for name in ("train", "val") if name in self.sets):
            self.sets[name] = self._with_candidates(self.sets[name], classes, self.seed + stream)
            digest.update(self._candidates(name).numpy().tobytes())
        if "val" not in self.sets:
            self.sets = self._held_out(self.sets.pop("train")) | self.sets
        *_, scored = self.sets.values()
        self.spec = spec = ImageSpec(
            classes=classes,
            mean=list(normalisation["mean"]),
            std=list(normalisation["std"]),
            size=list(self.sets["train"].pixels.shape[1:3]),
            train_size=len(self.sets["train"]),
            candidates_digest=digest.hexdigest(),
            labelled=bool((scored.labels != NO_LABEL).any()),
        )
        if self._copies_apart:
            spec["copies_apart"] = True

    def _with_candidates(self, images: ImageSet, classes: list[str], seed: int) -> ImageSet:
        if images.candidates is None:
            return replace(images, candidates=self.candidate_sets.draw(images, classes, seed))
        if self.candidate_sets.partial_rate is not None:
            raise InputError("partial_rate has no effect where candidates are given. Leave it out.")
        return images

    def _held_out(self, images: ImageSet) -> dict[str, ImageSet]:
        """An image's copies go where it goes."""
        groups: Sequence[Hashable] = range(len(images))
        if self._copies_apart and images.digests:
            groups = images.digests
        order = list(dict.fromkeys(groups[row] for row in self._shuffled(len(images)).tolist()))
        # The last group is always trained on.
        held_out = groups_held_out(order[:-1], groups, self.val_fraction * len(images))
        in_val = torch.tensor([group in held_out for group in groups])
        parts = {"train": ~in_val, "val": in_val}
        return {
            name: images.subset(rows.nonzero()[:, 0]) for name, rows in parts.items() if rows.any()
        }

    def _candidates(self, name: str) -> Tensor:
        candidates = self.sets[name].candidates
        assert candidates is not None
        return candidates

    def attach(self, method: Method) -> None:
        assert isinstance(method, PartialLabelMethod)
        self.needs = method.needs
        learnt = [images for name, images in self.sets.items() if name != "test"]
        if "labels" in self.needs and any((images.labels < 0).any() for images in learnt):
            raise InputError(
                "This model needs each training image's true class, in a column label. Add it, or "
                "choose model=papi."
            )
        method.start(self._candidates("train"))

    def training_loader(self, epoch: int) -> DataLoader[LoadedBatch]:
        rng = np.random.default_rng([self.seed, epoch, 1])  # [seed, 0] would be the sets' stream
        batches = torch.from_numpy(rng.permutation(self.sizes["train"])).split(self.batch_size)
        plan = [(own_rows(rows.tolist()), int(rng.integers(2**32)) + rank()) for rows in batches]
        return self.loader(TrainingBatches(self.sets["train"], "labels" in self.needs), plan)

    def on_after_batch_transfer(self, batch: Any, dataloader_idx: int) -> Any:
        if isinstance(batch, LoadedBatch):
            return batch.viewed(self.augmentation, "strong" in self.needs)
        return batch

    def evaluation_loader(self, name: str) -> DataLoader[EvaluationBatch]:
        # Shuffled, so that the first few batches are a fair sample of a set sorted by class.
        plan = [rows.tolist() for rows in self._shuffled(self.sizes[name]).split(self.batch_size)]
        return self.loader(EvaluationBatches(name, self.sets[name]), plan)

    def judge(self, method: Method) -> dict[str, float]:
        assert isinstance(method, PartialLabelMethod)
        labels = self.sets["train"].labels
        right = (method.soft_targets.rows.argmax(dim=1).cpu() == labels)[labels != NO_LABEL]
        each = {
            "disambiguation_accuracy": right,
            "mean_candidates": self._candidates("train").sum(1),
        }
        return {f"train/{name}": v.double().mean().item() for name, v in each.items() if len(v)}

    def noise_in(self, score: float) -> float:
        """A share's standard error. Among a few hundred images, an early epoch wins by chance."""
        if not self._copies_apart:  # a benchmark, or a run that began with the plain maximum
            return 0.0
        return math.sqrt(max(score * (1 - score), 0) / self.sizes["val"])

    def calibrate(self, method: Method, most: int) -> dict[str, Any]:
        assert isinstance(method, PartialLabelMethod)
        if "val" not in self.sets or not most:
            return {}
        held_out = self.sets["val"].subset(self._shuffled(self.sizes["val"])[:most])
        assert held_out.candidates is not None
        logits = method.classify(held_out.pixels).cpu()
        return {"temperature": fit_temperature(logits, held_out.candidates)}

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
                "label": classes[label] if label >= 0 else "",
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

    def records(self) -> Iterator[Record]:
        for set_name, (images, classes) in self._as_read.items():
            rows = images.names, images.decoded().numpy(), images.labels.tolist()
            for name, pixels, label in zip(*rows, strict=True):
                yield record(set_name, name, describe_pixels(pixels), classes[label], [])

    def previews(self) -> Iterator[Preview]:
        """Each image's weak view, and then its strong one."""
        classes = np.array(self.spec["classes"])
        for loaded in self.training_loader(0):
            batch = loaded.viewed(self.augmentation)
            assert batch.strong is not None
            for row, name in enumerate(batch.names):
                label = "|".join(classes[batch.candidates[row].numpy()])
                for view, images in (("weak", batch.weak), ("strong", batch.strong)):
                    yield Preview(Image.fromarray(images[row].numpy()), f"{name}, {view}", label)


def record(
    set_name: str,
    name: str,
    pixels: tuple[bytes, tuple[int, ...]],
    label: str,
    candidates: list[str],
) -> Record:
    text = (
        f"{'|'.join(candidates)} ({label})"
        if candidates and label
        else "|".join(candidates) or label
    )
    return Record(set_name, name, *pixels, text, tuple(candidates or [label]))
