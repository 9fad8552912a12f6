"""From sets of images to loaders. A dataset subclasses `PartialLabelData` and writes `read`."""

import hashlib
import math
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from hmer_pll.core.arguments import Count, Positive
from hmer_pll.core.data.datamodule import ExperimentData
from hmer_pll.core.data.fingerprint import Content
from hmer_pll.core.data.loader import PlannedLoader
from hmer_pll.core.data.splits import groups_held_out
from hmer_pll.core.data.survey import Preview, Record, describe_pixels
from hmer_pll.core.distributed import own_rows, rank
from hmer_pll.core.errors import InputError, require
from hmer_pll.pll.data.batch import (
    EvaluationBatch,
    EvaluationBatches,
    LoadedBatch,
    Planned,
    TrainingBatches,
)
from hmer_pll.pll.data.candidates import Uniform
from hmer_pll.pll.data.frozen import FeatureCache
from hmer_pll.pll.data.images import (
    NO_LABEL,
    ImageSet,
    ImageSpec,
    feature_scales,
    in_colour,
    record,
)
from hmer_pll.pll.data.views import RowViews, Views, unmirrored_views
from hmer_pll.pll.data.votes import USUAL_ODDS, Answers, majority, settled_odds


class Learner(Protocol):
    needs: ClassVar[frozenset[str]]

    def start(self, candidates: Tensor) -> None: ...


@dataclass(kw_only=True, eq=False)
class PartialLabelData(ExperimentData):
    """The settings are described in conf/data/cifar10.yaml."""

    symbols = "classes"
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
        self.may_be_wrong = False  # whether a true class can lie outside its set
        self._odds = self.vote_odds or USUAL_ODDS
        self._copies_apart = False
        self.known_classes: list[str] = []  # those of the model for which the data is read
        self.as_read: dict[str, tuple[ImageSet, list[str]]] = {}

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
        if training:
            self._require_fitting_parts()
        sets, classes = self.read(training)
        sets = {name: in_colour(name, images) for name, images in sets.items()}
        if spec and not own_symbols and self.known_classes != classes:
            raise InputError("The checkpoint was not trained on this data's classes. Name another.")
        self.as_read = {name: (sets[name], classes) for name in sets if self.audit.checking}
        self._copies_apart = training and self.keeps_copies_apart(spec, own_symbols)
        if self._copies_apart:
            sets = self._without_shared({name: sets[name].with_digests() for name in sets})
        self.sets = {name: self._sample(name, sets.pop(name)) for name in list(sets)}
        if training:
            if self.encoder and not self.audit.checking:
                if spec and not own_symbols and spec.get("encoder") != self.encoder.description:
                    raise InputError(
                        f"{self.encoder.name} is not the encoder that the run began with: its "
                        "weights or its side have changed. Start a new run."
                    )
                for name, images in self.sets.items():
                    self.sets[name] = self.encoder.with_features(images, exact=name == "test")
            self._prepare_training(classes, spec or {})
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

    def _without_shared(self, sets: dict[str, ImageSet]) -> dict[str, ImageSet]:
        train = sets["train"]
        seen = {digest for name in sets if name != "train" for digest in sets[name].digests or ()}
        shared = torch.tensor([digest in seen for digest in train.digests or ()])
        names = [train.names[row] for row in shared.nonzero()[:, 0].tolist()]
        self.audit.note_shared(names, len(train) - len(names))
        return sets | {"train": train.subset((~shared).nonzero()[:, 0])} if names else sets

    def shuffled(self, size: int) -> Tensor:
        """By `split_seed` alone: no label decides where an image goes."""
        return torch.from_numpy(np.random.default_rng(self.split_seed).permutation(size))

    def _sample(self, name: str, images: ImageSet) -> ImageSet:
        size = {"train": self.train_size, "test": self.test_size}.get(name)
        if size is None or size >= len(images):
            return images
        self.audit.notes.append(
            f"{name}: only {size} of the {len(images)} images, chosen at random."
        )
        return images.subset(self.shuffled(len(images))[:size].sort().values)

    def _prepare_training(self, classes: list[str], earlier: Mapping[str, Any]) -> None:
        digest = hashlib.sha256()
        for stream, name in enumerate(name for name in ("train", "val") if name in self.sets):
            self.sets[name] = self._with_candidates(self.sets[name], classes, self.seed + stream)
            digest.update(self.candidates_of(name).numpy().tobytes())
        if "val" not in self.sets:
            self.sets = self._held_out(self.sets.pop("train")) | self.sets
        if not self.vote_odds:
            self._odds, note = settled_odds(self.votes_of("train") if self.may_be_wrong else None)
            self.audit.notes += [note] * (self.answers == "votes")
        *_, scored = self.sets.values()
        self.spec = spec = ImageSpec(
            classes=classes,
            mean=list(self.mean),
            std=list(self.std),
            size=list(self.sets["train"].pixels.shape[1:3]),
            train_size=len(self.sets["train"]),
            candidates_digest=digest.hexdigest(),
            labelled=bool((scored.labels != NO_LABEL).any()),
        )
        if self._copies_apart:
            spec["copies_apart"] = True
        if (rows := self.sets["train"].features) is not None:
            spec["features"] = rows.shape[1]
            spec["mean"], spec["std"] = feature_scales(rows)
            if self.encoder:
                spec["encoder"] = self.encoder.description
        if earlier and all(earlier.get(key) == spec.get(key) for key in ("features", "encoder")):
            spec["mean"], spec["std"] = list(earlier["mean"]), list(earlier["std"])
        if isinstance(views := self.augmentation, RowViews):
            views.mean, views.std = torch.tensor(spec["mean"]), torch.tensor(spec["std"])

    def _with_candidates(self, images: ImageSet, classes: list[str], seed: int) -> ImageSet:
        drawn = self.candidate_sets
        self.may_be_wrong |= images.candidates is not None or drawn.miss_rate > 0
        if images.candidates is None:
            return replace(images, candidates=drawn.draw(images, classes, seed))
        if drawn.partial_rate is not None or drawn.miss_rate:
            key = "candidate_sets.miss_rate" if drawn.miss_rate else "partial_rate"
            raise InputError(f"{key} has no effect where candidates are given. Leave it out.")
        if self.answers == "majority" and images.votes is not None:
            return replace(images, candidates=majority(images.votes))
        return images

    def _held_out(self, images: ImageSet) -> dict[str, ImageSet]:
        """An image's copies go where it goes."""
        groups: Sequence[Hashable] = range(len(images))
        if self._copies_apart and images.digests:
            groups = images.digests
        order = list(dict.fromkeys(groups[row] for row in self.shuffled(len(images)).tolist()))
        # The last group is always trained on.
        held_out = groups_held_out(order[:-1], groups, self.val_fraction * len(images))
        in_val = torch.tensor([group in held_out for group in groups])
        parts = {"train": ~in_val, "val": in_val}
        return {
            name: images.subset(rows.nonzero()[:, 0]) for name, rows in parts.items() if rows.any()
        }

    def candidates_of(self, name: str) -> Tensor:
        candidates = self.sets[name].candidates
        assert candidates is not None
        return candidates

    def votes_of(self, name: str) -> Tensor:
        votes = self.sets[name].votes
        return self.candidates_of(name) if votes is None else votes

    def weighed_votes(self, name: str) -> Tensor:
        """Each class's log-likelihood, given the answers."""
        return self.votes_of(name) * math.log(self._odds)

    def evidence_of(self, name: str) -> Tensor:
        """What a method learns from, as `core.soft_targets` takes it."""
        return self.weighed_votes(name) if self.answers == "votes" else self.candidates_of(name)

    def provide(self, needs: frozenset[str]) -> None:
        """What training batches hold beside the weak view and the candidates."""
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

    def contents(self, split: str) -> list[Content]:
        images = self.sets[split].with_digests()
        counts = self.votes_of(split) if self.answers == "votes" else self.candidates_of(split)
        labels = (np.repeat(np.arange(len(row)), row).tolist() for row in counts.numpy())
        texts = map(str, zip(labels, images.labels.tolist(), strict=True))
        return list(map(Content, images.names, texts, images.digests or ()))

    def training_plan(self, epoch: int) -> list[Planned]:
        rng = np.random.default_rng([self.seed, epoch, 1])  # [seed, 0] draws the candidate sets
        batches = torch.from_numpy(rng.permutation(self.sizes["train"])).split(self.batch_size)
        return [(own_rows(rows.tolist()), int(rng.integers(2**32)) + rank()) for rows in batches]

    def training_batches(self) -> TrainingBatches:
        return TrainingBatches(
            self.sets["train"], self.evidence_of("train"), "labels" in self.needs
        )

    def on_after_batch_transfer(self, batch: Any, dataloader_idx: int) -> Any:
        if isinstance(batch, LoadedBatch):
            return batch.viewed(self.augmentation, "strong" in self.needs)
        return batch

    def evaluation_loader(self, name: str) -> PlannedLoader[EvaluationBatch]:
        # Shuffled, so that the first few batches are a fair sample of a set sorted by class.
        plan = [rows.tolist() for rows in self.shuffled(self.sizes[name]).split(self.batch_size)]
        return self.loader(EvaluationBatches(name, self.sets[name]), plan)

    def standard_error(self, score: float) -> float:
        """Among a few hundred images, an early epoch wins by chance."""
        if not self._copies_apart:  # a benchmark, or a run that began with the plain maximum
            return 0.0
        return math.sqrt(max(score * (1 - score), 0) / self.sizes["val"])

    def records(self) -> Iterator[Record]:
        for set_name, (images, classes) in self.as_read.items():
            rows = images.names, images.decoded().numpy(), images.labels.tolist()
            for name, pixels, label in zip(*rows, strict=True):
                yield record(set_name, name, describe_pixels(pixels), classes[label], [])

    def previews(self) -> Iterator[Preview]:
        """Each image's weak view, and then its strong one. A frozen encoder gets it as it is."""
        classes, sets = np.array(self.spec["classes"]), self.candidates_of("train")
        for loaded in self.training_loader(0) if self.has_images else ():
            views = {"as it is": loaded.pixels}
            if not self.encoder:
                batch = loaded.viewed(self.augmentation)
                views = {"weak": batch.weak, "strong": batch.strong}
            for row, name in enumerate(loaded.names):
                label = "|".join(classes[sets[loaded.index[row]].numpy()])
                for view, images in views.items():
                    yield Preview(Image.fromarray(images[row].numpy()), f"{name}, {view}", label)
