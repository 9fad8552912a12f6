"""Learning-rate schedules.

A schedule maps the epochs done, with their fraction, and the run's length to a factor on the
learning rate. It has no state, so there is nothing to save or to restore.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

from hmer_pll.core.errors import require


@dataclass(frozen=True)
class Schedule(ABC):
    """A linear warm-up, then a decay from 1 to `floor`.

    Args:
        per_epoch: Hold the factor for a whole epoch instead of moving it at every step.
    """

    warmup_epochs: float = 0.0
    floor: float = 0.0
    per_epoch: bool = False

    def __post_init__(self) -> None:
        require(self.warmup_epochs >= 0, "scheduler.warmup_epochs", self.warmup_epochs, "0 or more")
        require(0 <= self.floor <= 1, "scheduler.floor", self.floor, "between 0 and 1")

    def __call__(self, epoch: int, step: int, steps: int, epochs: int) -> float:
        """The factor for `step` of the `steps` in `epoch` of `epochs`, both counted from 0."""
        if self.per_epoch:
            step, steps = 0, 1
        done = epoch + step / steps
        if done < self.warmup_epochs:
            # Counts the step itself, so that the first one is not wasted at a rate of 0.
            return min((done + 1 / steps) / self.warmup_epochs, 1.0)
        progress = (done - self.warmup_epochs) / (epochs - self.warmup_epochs)
        return self.floor + (1 - self.floor) * self.decay(progress)

    @abstractmethod
    def decay(self, progress: float) -> float:
        """From 1 at progress 0 to 0 at progress 1."""


class Cosine(Schedule):
    def decay(self, progress: float) -> float:
        return (1 + math.cos(math.pi * progress)) / 2


class Linear(Schedule):
    def decay(self, progress: float) -> float:
        return 1 - progress
