"""What every dataset offers to a run."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset

from hmer_pll.core.data.survey import Preview, Record
from hmer_pll.core.distributed import rank, world_size
from hmer_pll.core.errors import Fault, InputError, list_faults, refuse_faults, require
from hmer_pll.core.io.sheet_writing import Rows
from hmer_pll.core.method import Method
from hmer_pll.core.predictor import Predictor

log = logging.getLogger(__name__)

SKIP_REMEDY = "Correct these rows, or leave them out: data.skip_invalid=true."
Batch = TypeVar("Batch")


@dataclass(kw_only=True, eq=False)
class ExperimentData(LightningDataModule, ABC):
    """Named sets: `train`, perhaps `val`, and test sets, whose names begin with `test`.

    Each epoch has its own training loader, drawn from (`seed`, epoch), so a trainer needs
    `reload_dataloaders_every_n_epochs=1`.
    """

    symbols: ClassVar[str]  # the key under which `spec` lists the tokens or classes
    training_only: ClassVar[frozenset[str]] = frozenset()  # paths that `evaluate` never reads

    batch_size: int = 8
    num_workers: int = 0
    val_fraction: float = 0.05
    split_seed: int = 0

    def __post_init__(self) -> None:
        super().__init__()
        require(self.batch_size > 0, "data.batch_size", self.batch_size, "above 0")
        for name in ("num_workers", "split_seed"):
            require(getattr(self, name) >= 0, f"data.{name}", getattr(self, name), "0 or more")
        fraction = self.val_fraction
        require(0 <= fraction < 1, "data.val_fraction", fraction, "0 or more, and below 1")
        self.seed = 0
        self.spec: Mapping[str, Any] = {}  # plain values, from which the model is built
        self.sizes: dict[str, int] = {}
        self.watched: list[str] = []  # the sets that are scored after each epoch
        self.notes: list[str] = []  # what a reader of the results must know of the data
        self.notices: list[str] = []  # what goes with any weights that are trained on it
        self.faults: list[Fault] = []
        self.shared = 0  # training images that left, because a scored set has them too
        self.steps_left: slice | None = None  # of an epoch that an earlier start began
        self.checking = False  # go on past faults, and keep what `records` needs

    @property
    def skipped(self) -> int:
        return len(self.faults)

    @property
    def benchmark(self) -> bool:
        """Whether its sets stay as they are, so that figures compare with published ones."""
        return False

    @property
    def public(self) -> bool:
        """Whether none of it can be the user's own, so that a logger may have its samples."""
        return self.benchmark

    @abstractmethod
    def load(
        self,
        spec: Mapping[str, Any] | None = None,
        training: bool = True,
        own_symbols: bool = False,
    ) -> None:
        """Read and check the data.

        Args:
            spec: That of a model which exists already.
            own_symbols: For a new run from that model. The data's tokens join those of `spec`, and
                its classes take their place.
        """

    def settle_faults(self, sizes: Mapping[str, int], skip_invalid: bool) -> None:
        """Refuse the data for its `faults`, or go on with the sound rows, which have `sizes`."""
        self.faults[:] = sorted(set(self.faults), key=lambda f: (f.file, f.line or 0, f.message))
        unseen = [] if self.checking else self.faults  # `check` lists them itself
        if empty := [name for name, size in sizes.items() if not size]:
            if not self.faults:
                raise InputError(f"The {empty[0]} set has no rows. Is its file only a header?")
            remedy = f"No row of {empty[0]} is sound. Do its files belong together?"
            refuse_faults(unseen, remedy)
            raise InputError(remedy)
        if not skip_invalid:
            refuse_faults(unseen, SKIP_REMEDY)
        if unseen:
            log.warning("Left out:\n%s", list_faults(unseen))
            self.notes.append(f"Rows with a fault, left out: {len(unseen)}.")

    def keeps_copies_apart(self, spec: Mapping[str, Any] | None, own_symbols: bool) -> bool:
        """For `load`, with its arguments. A run goes on with the split that it began with."""
        return "copies_apart" in spec if spec and not own_symbols else not self.benchmark

    def note_shared(self, names: Sequence[str], left: int) -> None:
        """These training images are in a scored set too, and so many others are not."""
        if not left:
            raise InputError(
                "Every training image is in the validation or test set too, which leaves nothing "
                "to train on. Score other images, or score these afterwards with evaluate."
            )
        self.shared = len(names)
        if names:
            self.notes.append(
                f"Training images that a validation or test set has too, left out: {len(names)}, "
                f"such as {min(names)}."
            )

    def records(self) -> Iterator[Record]:
        """Every sound sample that `load` has read while `checking`."""
        return iter(())

    def previews(self) -> Iterator[Preview]:
        """Training samples as the network gets them, in no order."""
        return iter(())

    @abstractmethod
    def training_loader(self, epoch: int) -> DataLoader[Any]:
        """Of each batch, this process's `own_rows`."""

    @abstractmethod
    def evaluation_loader(self, name: str) -> DataLoader[Any]:
        """The whole set, from `loader`."""

    def attach(self, method: Method) -> None:
        """Give a new method what it must know of the training set before its first step."""

    def judge(self, method: Method) -> dict[str, float]:
        """Metrics that need a truth which the method may not see."""
        return {}

    def noise_in(self, score: float) -> float:
        """How far below the best validation score an epoch may be, and still count as its equal."""
        return 0.0

    def prepare_with(self, predictor: Predictor[Any, Any]) -> None:
        """Before `load`, where a predictor prepares its images otherwise than training does."""

    def preprocessing(self) -> dict[str, Any]:
        """What a predictor needs to prepare images, in plain values. Every checkpoint has it."""
        return {}

    def calibrate(self, method: Method, most: int) -> dict[str, Any]:
        """Plain values for a trained method's predictor, from at most so many held-out samples."""
        return {}

    def findings(self, method: Method) -> Mapping[str, Rows | str]:
        """What a trained method has found out about the data: a file's name -> rows, or text."""
        return {}

    def loader(self, batches: Dataset[Batch], plan: Sequence[Any]) -> DataLoader[Batch]:
        """Yields `batches[entry]` for each entry of the plan."""
        return DataLoader(
            batches,
            batch_size=None,
            sampler=plan,
            num_workers=self.num_workers,
            # Without its own, a loader draws from the generator that dropout uses.
            generator=torch.Generator(),
        )

    @property
    def test_sets(self) -> list[str]:
        return [name for name in self.sizes if name.startswith("test")]

    def setup(self, stage: str) -> None:
        if not self.sizes:
            self.load()

    def train_dataloader(self) -> DataLoader[Any]:
        whole = self.training_loader(self.trainer.current_epoch if self.trainer else 0)
        if self.steps_left is None:
            return whole
        return self.loader(whole.dataset, list(whole.sampler)[self.steps_left])

    def val_dataloader(self) -> list[DataLoader[Any]]:
        limit = self.trainer.limit_val_batches if self.trainer else None
        return [self._own_batches(name, limit) for name in self.watched]

    def test_dataloader(self) -> list[DataLoader[Any]]:
        limit = self.trainer.limit_test_batches if self.trainer else None
        return [self._own_batches(name, limit) for name in self.test_sets]

    def _own_batches(self, name: str, limit: float | None) -> DataLoader[Any]:
        """Whole batches, so that each is computed as one process would compute it."""
        whole = self.evaluation_loader(name)
        plan = list(whole.sampler)[: limit if isinstance(limit, int) else None]
        # Lightning needs a batch in every process. `Method` does not count the repeated one.
        return self.loader(whole.dataset, plan[rank() :: world_size()] or plan[:1])
