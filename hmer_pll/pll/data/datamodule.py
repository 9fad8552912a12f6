"""From sets of images to loaders. A dataset subclasses `PartialLabelData` and writes `read`."""

import hashlib
import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from hmer_pll.core.arguments import Count, Positive
from hmer_pll.core.compute.distributed import own_rows, rank
from hmer_pll.core.data.datamodule import ExperimentData
from hmer_pll.core.data.fingerprint import Content
from hmer_pll.core.data.loader import PlannedLoader
from hmer_pll.core.data.seen import TRAINED
from hmer_pll.core.data.survey import Preview, Record, describe_pixels
from hmer_pll.core.errors import InputError, require
from hmer_pll.core.io.images import Source
from hmer_pll.core.review.label_file import LabelFile
from hmer_pll.core.soft_targets import SoftTargets
from hmer_pll.pll.data.batch import (
    EvaluationBatch,
    EvaluationBatches,
    LoadedBatch,
    Planned,
    TrainingBatches,
)
from hmer_pll.pll.data.candidates import Uniform
from hmer_pll.pll.data.formats.label_rules import CURRENT
from hmer_pll.pll.data.frozen import FeatureCache
from hmer_pll.pll.data.images import (
    NO_LABEL,
    FilePixels,
    ImageSet,
    ImageSpec,
    feature_scales,
    in_colour,
    record,
)
from hmer_pll.pll.data.split import deduplicated, held_out
from hmer_pll.pll.data.views import RowViews, Views, unmirrored_views
from hmer_pll.pll.data.votes import USUAL_ODDS, Answers, Voting, majority


class Learner(Protocol):
    """What the data and its callback need of a partial-label method."""

    needs: ClassVar[frozenset[str]]
    soft_targets: SoftTargets

    def start(self, candidates: Tensor) -> None: ...

    def classify(self, images: Tensor | FilePixels) -> Tensor: ...

    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True) -> Any: ...


@dataclass(kw_only=True, eq=False)
class PartialLabelData(ExperimentData):
    """A dataset with candidate sets. Its settings are described in conf/data/cifar10.yaml."""

    symbols = "classes"
    current_rules = CURRENT
    has_images: ClassVar[bool] = True
    mean: ClassVar[tuple[float, ...]] = (0.5, 0.5, 0.5)
    std: ClassVar[tuple[float, ...]] = (0.25, 0.25, 0.25)

    batch_size: Count = 256
    train_size: Count | None = None
    test_size: Count | None = None
    answers: Answers = "union"
    vote_odds: Positive | None = None
    augmentation: Views | RowViews = field(default_factory=unmirrored_views)
    candidate_sets: Uniform = field(default_factory=Uniform)
    encoder: FeatureCache | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require((self.vote_odds or 2) > 1, "data.vote_odds", self.vote_odds, "above 1")
        self.needs = frozenset[str]()
        self.voting = Voting(self.answers, self.vote_odds or USUAL_ODDS)
        self.known_classes: list[str] = []  # those of the model for which the data is read
        self.label_file: LabelFile | None = None  # the user's own, where a page can correct it
        # By a sample's split as it was read, and its name: its name in that file, and its image.
        self.origins: dict[tuple[str, str], tuple[str, Source]] = {}
        self.sets: dict[str, ImageSet] = {}
        self.as_read: dict[str, tuple[ImageSet, list[str]]] = {}

    @abstractmethod
    def read(self, training: bool) -> tuple[dict[str, ImageSet], list[str]]:
        """Read any `test`, and if `training`, `train` and any `val`. Returns the classes too."""

    def load_splits(self) -> None:
        spec, training = self.given, self.mode.trains
        self.known_classes = list(spec.get("classes", []))
        if spec and not self.known_classes:
            raise InputError("The checkpoint was not trained on this data's classes. Name another.")
        if training:
            self._require_fitting_parts()
        sets, classes = self.read(training)
        sets = {name: in_colour(name, images) for name, images in sets.items()}
        if self.inherited and self.known_classes != classes:
            raise InputError("The checkpoint was not trained on this data's classes. Name another.")
        self.as_read = {name: (sets[name], classes) for name in sets if self.audit.checking}
        if training and (self.deduplicates or self.seen_before):
            sets = {name: images.with_hashes() for name, images in sets.items()}
            if val := sets.get("val"):
                sets["val"] = val.where(torch.tensor(self.earlier_uses("val", val)) != TRAINED)
                sets = {name: images for name, images in sets.items() if images or name != "val"}
        if training and self.deduplicates:
            sets = deduplicated(sets, self.deduplicates, self.audit)
        self.sets = {name: self._sample(name, sets.pop(name)) for name in list(sets)}
        if training:
            self._encode()
            digest = self._settle_candidates(classes)
            self.spec = self._describe(classes, digest)
        self.sizes = {name: len(images) for name, images in self.sets.items()}
        self.watched = [name for name in self.sets if name != "train"]

    def _require_fitting_parts(self) -> None:
        if self.encoder and not self.has_images:
            raise InputError("An encoder is for images, and this data has none. Leave it out.")
        of_rows = bool(self.encoder) or not self.has_images
        if of_rows != isinstance(self.augmentation, RowViews):
            raise InputError(
                "The network gets rows of numbers. Set augmentation=rows."
                if of_rows
                else "augmentation=rows is for rows of numbers. For images, choose another."
            )

    def shuffled(self, size: int) -> Tensor:
        """An order that follows from `split_seed` alone: no label decides where an image goes."""
        return torch.from_numpy(np.random.default_rng(self.split_seed).permutation(size))

    def _sample(self, name: str, images: ImageSet) -> ImageSet:
        size = {"train": self.train_size, "test": self.test_size}.get(name)
        if size is None or size >= len(images):
            return images
        self.audit.notes.append(
            f"{name}: only {size} of the {len(images)} images, chosen at random."
        )
        return images.subset(self.shuffled(len(images))[:size].sort().values)

    def _encode(self) -> None:
        if self.encoder and not self.audit.checking:
            if self.inherited:
                self.encoder.require_same(self.inherited)
            for name, images in self.sets.items():
                self.sets[name] = self.encoder.with_features(images, exact=name == "test")

    def _settle_candidates(self, classes: list[str]) -> str:
        """Give `train` and `val` their sets. Returns a digest of those."""
        digest = hashlib.sha256()
        for stream, name in enumerate(name for name in ("train", "val") if name in self.sets):
            self.sets[name] = self._with_candidates(self.sets[name], classes, self.seed + stream)
            digest.update(self.sets[name].named.numpy().tobytes())
        if "val" not in self.sets:
            whole = self.sets.pop("train")
            order, uses = self.shuffled(len(whole)).tolist(), self.earlier_uses("train", whole)
            self.sets = held_out(whole, order, uses, self.val_fraction) | self.sets
        if not self.vote_odds:
            note = self.voting.estimate(self.sets["train"])
            if self.answers == "votes":
                self.audit.notes.append(note)
        return digest.hexdigest()

    def _describe(self, classes: list[str], digest: str) -> ImageSpec:
        earlier = self.given
        *_, scored = self.sets.values()
        spec = ImageSpec(
            classes=classes,
            mean=list(self.mean),
            std=list(self.std),
            size=list(self.sets["train"].pixels.shape[1:3]),
            train_size=len(self.sets["train"]),
            candidates_digest=digest,
            label_rules=self.label_rules,
            labelled=bool((scored.labels != NO_LABEL).any()),
        )
        if self.deduplicates:
            spec["deduplicated"] = self.deduplicates
        if (rows := self.sets["train"].features) is not None:
            spec["features"] = rows.shape[1]
            spec["mean"], spec["std"] = feature_scales(rows)
            if self.encoder:
                spec["encoder"] = self.encoder.description
        if earlier and all(earlier.get(key) == spec.get(key) for key in ("features", "encoder")):
            spec["mean"], spec["std"] = list(earlier["mean"]), list(earlier["std"])
        if isinstance(views := self.augmentation, RowViews):
            views.mean, views.std = torch.tensor(spec["mean"]), torch.tensor(spec["std"])
        return spec

    def _with_candidates(self, images: ImageSet, classes: list[str], seed: int) -> ImageSet:
        drawn = self.candidate_sets
        self.voting.may_be_wrong |= images.candidates is not None or drawn.miss_rate > 0
        if images.candidates is None:
            return replace(images, candidates=drawn.draw(images, classes, seed))
        if drawn.partial_rate is not None or drawn.miss_rate:
            key = "candidate_sets.miss_rate" if drawn.miss_rate else "partial_rate"
            raise InputError(f"{key} has no effect where candidates are given. Leave it out.")
        if self.answers == "majority" and images.votes is not None:
            return replace(images, candidates=majority(images.votes))
        return images

    def evidence_of(self, name: str) -> Tensor:
        return self.voting.evidence(self.sets[name])

    def provide(self, needs: frozenset[str]) -> None:
        """Have training batches hold what a method needs beside the weak view and candidates."""
        self.needs = needs
        if "sets" in needs and self.answers == "votes":
            raise InputError(
                "This model needs sets, and cannot weigh votes. Set data.answers=union, or choose "
                "model=proden."
            )
        learnt = [images for name, images in self.sets.items() if name != "test"]
        if "labels" in needs and any((images.labels < 0).any() for images in learnt):
            raise InputError(
                "This model needs each training image's true class, in a column label. Add it, or "
                "choose model=papi."
            )

    def attach(self, method: Learner) -> None:
        """Start a method's soft targets now, in order to look at them. Else `fit` starts them."""
        self.provide(method.needs)
        method.start(self.evidence_of("train"))

    def names(self, split: str) -> list[str]:
        return self.sets[split].names

    def hashes(self, samples: ImageSet) -> list[bytes]:
        return samples.with_hashes().hashes or []

    def contents(self, split: str) -> list[Content]:
        images = self.sets[split].with_digests()
        counts = self.sets[split].counts if self.answers == "votes" else self.sets[split].named
        labels = (np.repeat(np.arange(len(row)), row).tolist() for row in counts.numpy())
        texts = map(str, zip(labels, images.labels.tolist(), strict=True))
        return list(map(Content, images.names, texts, images.digests or ()))

    def training_plan(self, epoch: int) -> list[Planned]:
        rng = np.random.default_rng([self.seed, epoch, 1])  # [seed, 0] draws the candidate sets
        batches = torch.from_numpy(rng.permutation(self.sizes["train"])).split(self.batch_size)
        return [(own_rows(rows.tolist()), int(rng.integers(2**32)) + rank()) for rows in batches]

    def training_batches(self) -> TrainingBatches:
        evidence = self.evidence_of("train")
        return TrainingBatches(self.sets["train"], evidence, "labels" in self.needs)

    def on_after_batch_transfer(self, batch: Any, dataloader_idx: int) -> Any:
        if isinstance(batch, LoadedBatch):
            return batch.viewed(self.augmentation, "strong" in self.needs)
        return batch

    def evaluation_loader(self, name: str) -> PlannedLoader[EvaluationBatch]:
        # Shuffled, so that the first few batches are a fair sample of a set sorted by class.
        plan = [rows.tolist() for rows in self.shuffled(self.sizes[name]).split(self.batch_size)]
        return self.loader(EvaluationBatches(name, self.sets[name]), plan)

    def standard_error(self, score: float) -> float:
        """The score's standard error: among a few hundred images, an epoch wins by chance."""
        if not self.deduplicates:  # a benchmark, or a run that began with the plain maximum
            return 0.0
        return math.sqrt(max(score * (1 - score), 0) / self.sizes["val"])

    def records(self) -> Iterator[Record]:
        for set_name, (images, classes) in self.as_read.items():
            rows = (
                images.names,
                self.hashes(images),
                images.decoded().numpy(),
                images.labels.tolist(),
            )
            for name, hashed, pixels, label in zip(*rows, strict=True):
                yield record(set_name, name, hashed, describe_pixels(pixels), classes[label], [])

    def previews(self) -> Iterator[Preview]:
        """Each image's weak view, and then its strong one. A frozen encoder gets it as it is."""
        classes, sets = np.array(self.spec["classes"]), self.sets["train"].named
        for loaded in self.training_loader(0) if self.has_images else ():
            views = {"as it is": loaded.pixels}
            if not self.encoder:
                batch = loaded.viewed(self.augmentation)
                views = {"weak": batch.weak, "strong": batch.strong}
            for row, name in enumerate(loaded.names):
                label = "|".join(classes[sets[loaded.index[row]].numpy()])
                for view, images in views.items():
                    yield Preview(Image.fromarray(images[row].numpy()), f"{name}, {view}", label)
