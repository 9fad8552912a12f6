"""Learning-rate schedules that follow the run's position in epochs.

An epoch's number of batches varies, and a resume may change the number of epochs. So a schedule
does not count steps. The LightningModule tells it where the run is.
"""

import math
from abc import ABC, abstractmethod
from typing import Any

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from hmer_pll.core.arguments import NonNegative, Share, check_ranges


class Schedule(LRScheduler, ABC):
    """A linear warm-up, then a decay of the learning rate's factor from 1 to `floor`.

    Args:
        per_epoch: Hold the factor for a whole epoch instead of moving it at every step.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        warmup_epochs: NonNegative = 0.0,
        floor: Share = 0.0,
        per_epoch: bool = False,
    ) -> None:
        check_ranges(Schedule, locals())
        self.warmup_epochs, self.floor, self.per_epoch = warmup_epochs, floor, per_epoch
        self.factor = 1.0
        super().__init__(optimizer)

    def move_to(self, epoch: int, step: int, steps: int, epochs: float) -> None:
        """Set the rate for `step` of the `steps` in `epoch` of `epochs`, both counted from 0."""
        if self.per_epoch:
            step, steps = 0, 1
        done = epoch + step / steps
        if done < self.warmup_epochs:
            # Counts the step itself, so that the first one is not wasted at a rate of 0.
            self.factor = min((done + 1 / steps) / self.warmup_epochs, 1.0)
        else:
            progress = (done - self.warmup_epochs) / (epochs - self.warmup_epochs)
            self.factor = self.floor + (1 - self.floor) * self.decay(progress)
        for group, rate in zip(self.optimizer.param_groups, self.get_lr(), strict=True):
            group["lr"] = rate

    def get_lr(self) -> list[Any]:
        return [rate * self.factor for rate in self.base_lrs]

    @abstractmethod
    def decay(self, progress: float) -> float:
        """The decay's shape: from 1 at progress 0 to 0 at progress 1."""


class Cosine(Schedule):
    def decay(self, progress: float) -> float:
        return (1 + math.cos(math.pi * progress)) / 2


class Linear(Schedule):
    def decay(self, progress: float) -> float:
        return 1 - progress
