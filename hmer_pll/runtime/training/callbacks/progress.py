"""What a run shows while it works: Lightning's bar, and a line an epoch."""

import logging
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from typing import Any

from lightning import Callback, Trainer
from lightning.pytorch.callbacks import TQDMProgressBar
from tqdm import tqdm

log = logging.getLogger(__name__)

_STEPS_TIMED = 10


def _on_standard_error(make: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def redirected(bar: TQDMProgressBar) -> Any:
        with redirect_stdout(sys.stderr):
            return make(bar)

    return redirected


class BarOnStandardError(TQDMProgressBar):
    """Lightning's bar, kept from the results, and from a log file, which would keep each redraw."""

    def __init__(self) -> None:
        super().__init__(refresh_rate=int(sys.stderr.isatty()))

    init_sanity_tqdm = _on_standard_error(TQDMProgressBar.init_sanity_tqdm)
    init_train_tqdm = _on_standard_error(TQDMProgressBar.init_train_tqdm)
    init_validation_tqdm = _on_standard_error(TQDMProgressBar.init_validation_tqdm)
    init_test_tqdm = _on_standard_error(TQDMProgressBar.init_test_tqdm)

    def on_train_epoch_start(self, trainer: Trainer, *_: Any) -> None:
        super().on_train_epoch_start(trainer)
        self.train_progress_bar.set_description(f"epoch {trainer.current_epoch + 1}")


def say(message: str) -> None:
    """Log a message without tearing the bar."""
    with tqdm.external_write_mode(sys.stderr):
        log.info(message)


def say_epoch(row: Mapping[str, float], metric: str, seconds_left: float) -> None:
    shown = [name for name in row if name == "train/loss" or name.endswith(f"/{metric}")]
    figures = ", ".join(f"{name} {row[name]:.4f}" for name in shown)
    left = f"; about {duration(seconds_left)} left" if seconds_left >= 2 else ""
    say(f"epoch {row['epoch']}: {figures}{left}")


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} seconds"


class CpuEstimate(Callback):
    """Times the first steps of a recipe that is meant for a GPU, and says what they add up to."""

    def __init__(self, smaller: Sequence[str]) -> None:
        self.smaller = smaller
        self.steps = self.total = 0

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        if pl_module.device.type != "cpu" or not self.smaller:
            return
        offers = " or ".join(f"experiment={name}" for name in self.smaller)
        say(f"This recipe is meant for a GPU. On a CPU, try {offers}. Timing the first steps...")
        self.started = time.perf_counter()
        self.total = trainer.num_training_batches * (pl_module.epochs - trainer.current_epoch)

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        self.steps += 1
        if self.steps == min(_STEPS_TIMED, self.total):
            seconds = (time.perf_counter() - self.started) / self.steps * self.total
            say(f"On this CPU, training will take about {duration(seconds)}.")
