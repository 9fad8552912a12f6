"""Loading planned batches. An epoch's plan is a list with one entry a batch, such as its rows."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, DistributedSampler, SequentialSampler

from hmer_pll.core.compute.distributed import rank
from hmer_pll.core.errors import InputError

Batch = TypeVar("Batch")


class EpochPlan(DistributedSampler[Any], SequentialSampler):
    """The entries of the epoch that `set_epoch` names, from the entry `done` on.

    A plan has this process's share already, in a fixed order. Lightning would divide or reorder it
    again, were it not of these two classes.
    """

    def __init__(self, plan_of: Callable[[int], Sequence[Any]], epoch: int = 0) -> None:
        self.plan_of, self.epoch, self.entries, self.done = plan_of, epoch, plan_of(epoch), 0

    def set_epoch(self, epoch: int) -> None:
        if epoch != self.epoch:
            self.epoch, self.entries, self.done = epoch, self.plan_of(epoch), 0

    def __iter__(self) -> Iterator[Any]:
        return iter(self.entries[self.done :])

    def __len__(self) -> int:
        return len(self.entries)


class _Guarded(Dataset[Any]):
    """Batches that return an `InputError`, which a worker would turn into a traceback."""

    def __init__(self, batches: Dataset[Any]) -> None:
        self.batches = batches

    def __getitem__(self, entry: Any) -> Any:
        try:
            return self.batches[entry]
        except InputError as error:
            return error


class PlannedLoader(DataLoader[Batch]):
    """Yields `batches[entry]` for each entry of the plan. Lightning saves how far it has come."""

    sampler: EpochPlan

    def __init__(self, batches: Dataset[Batch], plan: EpochPlan, workers: int, seed: int) -> None:
        # Without its own, a loader draws from the generator that dropout uses.
        own = torch.Generator()
        super().__init__(_Guarded(batches), None, sampler=plan, num_workers=workers, generator=own)
        self.batches, self.seed, self.given = batches, seed, 0

    def __iter__(self) -> Iterator[Batch]:  # type: ignore[override]
        # As a generator it starts no worker before Lightning has set the epoch and wants a batch.
        plan, sequence = self.sampler, [self.seed, self.sampler.epoch, rank()]
        self.generator.manual_seed(int(np.random.SeedSequence(sequence).generate_state(1)[0]))
        for self.given, batch in enumerate(super().__iter__(), start=plan.done + 1):
            if isinstance(batch, InputError):
                raise batch
            yield batch
        plan.done = 0

    def state_dict(self) -> dict[str, int]:
        return {"epoch": self.sampler.epoch, "done": self.given}

    def load_state_dict(self, state: dict[str, int]) -> None:
        if state["epoch"] == self.sampler.epoch:
            self.sampler.done = self.given = state["done"]
