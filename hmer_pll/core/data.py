"""What every dataset offers to a run."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from lightning import LightningDataModule
from torch.utils.data import DataLoader


class ExperimentData(LightningDataModule, ABC):
    """Named sets: `train`, perhaps `val`, and test sets, whose names begin with `test`.

    Each epoch has its own training loader, drawn from (`seed`, epoch), so a trainer needs
    `reload_dataloaders_every_n_epochs=1`.
    """

    spec: Mapping[str, Any]  # plain values, from which the model is built

    def __init__(self) -> None:
        super().__init__()
        self.seed = 0
        self.sizes: dict[str, int] = {}
        self.watched: list[str] = []  # the sets that are scored after each epoch
        self.notes: list[str] = []  # what a reader of the results must know of the data
        self.skipped = 0  # rows with a fault

    @abstractmethod
    def load(self, spec: Mapping[str, Any] | None = None, training: bool = True) -> None:
        """Read and check the data. `spec` is that of a model which exists already."""

    @abstractmethod
    def training_loader(self, epoch: int) -> DataLoader[Any]: ...

    @abstractmethod
    def evaluation_loader(self, name: str) -> DataLoader[Any]: ...

    @property
    def test_sets(self) -> list[str]:
        return [name for name in self.sizes if name.startswith("test")]

    def setup(self, stage: str) -> None:
        if not self.sizes:
            self.load()

    def train_dataloader(self) -> DataLoader[Any]:
        return self.training_loader(self.trainer.current_epoch if self.trainer else 0)

    def val_dataloader(self) -> list[DataLoader[Any]]:
        return [self.evaluation_loader(name) for name in self.watched]

    def test_dataloader(self) -> list[DataLoader[Any]]:
        return [self.evaluation_loader(name) for name in self.test_sets]
