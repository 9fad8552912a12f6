"""What every dataset offers to a run."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from enum import Enum, auto
from functools import cached_property
from typing import Any, ClassVar, Literal, TypeVar

from lightning import LightningDataModule
from lightning.fabric.utilities import suggested_max_num_workers
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from hmer_pll.core.arguments import Count, ShareBelowOne, Whole, check_ranges, path_arguments
from hmer_pll.core.compute.distributed import rank, world_size
from hmer_pll.core.data.audit import Audit
from hmer_pll.core.data.fingerprint import Content, fingerprint, require_unchanged
from hmer_pll.core.data.loader import EpochPlan, PlannedLoader
from hmer_pll.core.data.seen import TRAINED, UNSEEN, VALIDATED, Seen, merged, unpacked, uses_of
from hmer_pll.core.data.survey import Preview, Record
from hmer_pll.core.errors import InputError
from hmer_pll.core.io.paths import WITHHELD, without_paths
from hmer_pll.core.parts import Part, describe
from hmer_pll.core.predictor import Predictor

PARTS = ("augmentation", "candidate_sets", "encoder")  # the arguments that only training needs
Batch = TypeVar("Batch")
_MOST_WORKERS = 16
_USES = {"train": TRAINED, "val": VALIDATED}


class Mode(Enum):
    """What the data is loaded for."""

    NEW = auto()  # a run from new weights
    WARM_START = auto()  # a new run from a model: tokens join its tokens, and classes replace its
    RESUME = auto()  # more of a run, with its model's symbols and splits
    EVALUATION = auto()  # the test splits alone

    @property
    def trains(self) -> bool:
        return self is not Mode.EVALUATION


@dataclass(kw_only=True, eq=False)
class ExperimentData(LightningDataModule, ABC):
    """Named splits: `train`, perhaps `val`, and test splits, whose names begin with `test`.

    An epoch's order and augmentation follow from `seed` and the epoch's number.
    """

    symbols: ClassVar[str]  # the key under which `spec` lists the tokens or classes
    current_rules: ClassVar[str]  # the `label_rules` of a new run
    training_only: ClassVar[frozenset[str]] = frozenset()  # paths that `evaluate` never reads
    framed: ClassVar[bool] = False  # whether a predictor crops and scales all of its images

    batch_size: Count = 8
    num_workers: Whole | Literal["auto"] = "auto"
    val_fraction: ShareBelowOne = 0.05
    split_seed: Whole = 0

    def __post_init__(self) -> None:
        super().__init__()
        self.arguments = {f.name: getattr(self, f.name) for f in fields(self) if f.init}
        check_ranges(type(self), self.arguments)
        self.seed = int(os.environ.get("PL_GLOBAL_SEED", 0))  # that of `seed_everything`
        self.spec: Mapping[str, Any] = {}  # plain values, from which the model is built
        self.given: Mapping[str, Any] = {}  # the spec of the model that it is loaded for
        self.mode = Mode.NEW
        self.new_files = False  # whether it scores other files than those of the model's run
        self.seen_before: Seen = {}  # by that model, when its run or this one began
        self.sets: Mapping[str, Any] = {}  # each split's samples
        self.sizes: dict[str, int] = {}
        self.watched: list[str] = []  # the splits that are scored after each epoch
        self.notices: list[str] = []  # what goes with any weights that are trained on it
        self.audit = Audit()

    @property
    def benchmark(self) -> bool:
        """Whether its splits stay as they are, so that figures compare with published ones."""
        return False

    @property
    def public(self) -> bool:
        """Whether none of it can be the user's own, so that a logger may have its samples."""
        return self.benchmark

    @property
    def workers(self) -> int:
        """The loader's processes. `auto` gives a GPU its share of the cores that may be used.

        Where the CPU trains, it needs those cores itself.
        """
        if self.num_workers != "auto":
            return self.num_workers
        trainer: Any = self.trainer
        if not trainer or trainer.strategy.root_device.type == "cpu":
            return 0
        return min(suggested_max_num_workers(trainer.num_devices), _MOST_WORKERS)

    def load(
        self,
        spec: Mapping[str, Any] | None = None,
        mode: Mode | None = None,
        seen: Tensor | None = None,
    ) -> None:
        """Read and check the data.

        Args:
            spec: That of a model which exists already.
            mode: By default `NEW`, or with a `spec`, `RESUME`.
            seen: That of the model's `provenance`. What it was trained on does not validate.
        """
        self.given, self.mode = spec or {}, mode or (Mode.RESUME if spec else Mode.NEW)
        self.seen_before = unpacked(seen, at_start=self.mode is Mode.RESUME)
        self.load_splits()

    @abstractmethod
    def load_splits(self) -> None:
        """Set `spec`, `sizes` and `watched`, for the `mode` and the `given` spec."""

    @property
    def inherited(self) -> Mapping[str, Any]:
        """The spec to which the data must conform. A warm start makes its own."""
        return {} if self.mode is Mode.WARM_START else self.given

    @property
    def label_rules(self) -> str:
        """The name of the rules by which users' files are read. A run keeps those it began with."""
        return self.inherited.get("label_rules", self.current_rules)

    @property
    def deduplicates(self) -> str | None:
        """Which images stay in one split, `identical` or `alike` ones. A run keeps its rule."""
        usual = None if self.benchmark else "alike"
        return self.inherited.get("deduplicated") if self.inherited else usual

    @abstractmethod
    def names(self, split: str) -> Sequence[str]:
        """Those of the split's samples, in order."""

    @abstractmethod
    def hashes(self, samples: Any) -> Sequence[bytes]:
        """The perceptual hashes of samples such as a split has, as they were before any scaling."""

    def seen(self) -> Seen:
        """What a run on this data sees."""
        uses = {name: use for name, use in _USES.items() if name in self.sets}
        return merged(*(dict.fromkeys(self.hashes(self.sets[n]), use) for n, use in uses.items()))

    def earlier_uses(self, split: str, samples: Any) -> list[int]:
        """What the model that the run began with has used each of these samples for."""
        if not self.seen_before:
            return [UNSEEN] * len(samples)
        uses = uses_of(self.hashes(samples), self.seen_before)
        if trained := uses.count(TRAINED):
            self.audit.notes.append(
                f"{split}: init_from was trained on {trained} of the {len(uses)} samples, so those "
                "do not validate."
            )
        return uses

    def records(self) -> Iterator[Record]:
        """Every sound sample that `load` has read while `checking`."""
        return iter(())

    def previews(self) -> Iterator[Preview]:
        """Training samples as the network gets them, in no order."""
        return iter(())

    def prepare_with(self, predictor: Predictor[Any, Any]) -> None:
        """Have the images prepared by this predictor, not as training does. Call before `load`."""

    def standard_error(self, score: float) -> float:
        """How far below the best validation score an epoch may be, and still count as its equal."""
        return 0.0

    @property
    def test_sets(self) -> list[str]:
        return [name for name in self.sizes if name.startswith("test")]

    def description(self) -> Part:
        """How `evaluate` reads the test splits again. The run's folder alone has the paths."""
        settings = {k: v for k, v in self.arguments.items() if k not in PARTS}
        paths = {key: WITHHELD for key in path_arguments(type(self)) if settings.get(key)}
        part = describe(type(self), settings | paths)
        return part | {"args": without_paths(part["args"])}

    def require_spec(self, spec: Mapping[str, Any]) -> None:
        """Refuse a model that was built for other data, on which its soft targets mean nothing."""
        # A key may be newer than the model. But one with no `candidate_sets` had none.
        compared = [key for key in (*spec, "candidate_sets") if key != "label_rules"]
        if keys := [key for key in compared if self.spec.get(key) != spec.get(key)]:
            raise InputError(
                f"The data is not what the model was built for: its {keys[0]} differs. Put the "
                "original back, or start a new run with init_from=."
            )

    @abstractmethod
    def contents(self, split: str) -> list[Content]:
        """Each sample's label and image, in order. A resume refuses data in which they changed."""

    @cached_property
    def _contents(self) -> dict[str, list[Content]]:
        return {split: self.contents(split) for split in _USES if split in self.sizes}

    def state_dict(self) -> dict[str, Any]:
        return {split: fingerprint(samples) for split, samples in self._contents.items()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if self.trainer is None or self.trainer.state.fn == "fit":
            require_unchanged(self._contents, state_dict)

    @abstractmethod
    def training_plan(self, epoch: int) -> Sequence[Any]:
        """An epoch's plan: an entry for each batch, with this process's `own_rows` of it."""

    @abstractmethod
    def training_batches(self) -> Dataset[Any]:
        """The dataset that makes a batch of each entry of `training_plan`."""

    @abstractmethod
    def evaluation_loader(self, name: str) -> PlannedLoader[Any]:
        """A loader of the whole split."""

    def loader(self, batches: Dataset[Batch], plan: Sequence[Any]) -> PlannedLoader[Batch]:
        """A loader with the same plan in every epoch."""
        return PlannedLoader(batches, EpochPlan(lambda _: plan), self.workers, self.seed)

    def training_loader(self, epoch: int) -> PlannedLoader[Any]:
        plan = EpochPlan(self.training_plan, epoch)
        return PlannedLoader(self.training_batches(), plan, self.workers, self.seed)

    def setup(self, stage: str) -> None:
        if not self.sizes:
            self.load()
        trainer: Any = self.trainer
        if trainer:  # epochs differ in length, which Lightning reads only from a new loader
            trainer.reload_dataloaders_every_n_epochs = 1

    def train_dataloader(self) -> PlannedLoader[Any]:
        trainer: Any = self.trainer
        if trainer and trainer.overfit_batches:
            return self.loader(self.training_batches(), self.training_plan(0))
        loader = self.training_loader(trainer.current_epoch if trainer else 0)
        loader.pin_memory = bool(trainer) and trainer.strategy.root_device.type == "cuda"
        return loader

    def val_dataloader(self) -> list[PlannedLoader[Any]]:
        limit = self.trainer.limit_val_batches if self.trainer else None
        return [self._own_batches(name, limit) for name in self.watched]

    def test_dataloader(self) -> list[PlannedLoader[Any]]:
        limit = self.trainer.limit_test_batches if self.trainer else None
        return [self._own_batches(name, limit) for name in self.test_sets]

    def predict_dataloader(self) -> list[DataLoader[Any]]:
        """The test splits, or where there are none, the validation split."""
        # Lightning builds these anew from their arguments, so they are PyTorch's own.
        splits = self.test_sets or self.watched
        loaders = (self._own_batches(name, None) for name in splits)
        return [
            DataLoader(own.batches, None, sampler=own.sampler, num_workers=self.workers)
            for own in loaders
        ]

    def _own_batches(self, name: str, limit: float | None) -> PlannedLoader[Any]:
        """This process's share of a split, in whole batches, as one process would compute them."""
        whole = self.evaluation_loader(name)
        plan = list(whole.sampler)[: limit if isinstance(limit, int) else None]
        # Lightning needs a batch in every process. `Method` does not count the repeated one.
        return self.loader(whole.batches, plan[rank() :: world_size()] or plan[:1])
