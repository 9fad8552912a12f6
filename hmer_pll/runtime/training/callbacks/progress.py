"""What a run shows while it works: one bar for all of training, and a line an epoch."""

import logging
import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any

from lightning import Callback, LightningModule, Trainer
from tqdm import tqdm

from hmer_pll.core.distributed import rank

log = logging.getLogger(__name__)

_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left{postfix}"
_STEPS_TIMED = 10


def _bar(description: str, total: int, done: int = 0) -> "tqdm[Any]":
    # In a log file every redraw stays, so there are few.
    interval = 0.2 if sys.stderr.isatty() else 60
    return tqdm(
        desc=description,
        total=total,
        initial=done,
        bar_format=_FORMAT,
        smoothing=0,
        mininterval=interval,
        maxinterval=interval,
        dynamic_ncols=True,
        leave=False,
        disable=rank() > 0,
    )


class Progress(Callback):
    def __init__(self) -> None:
        self.bar: tqdm[Any] | None = None

    def on_train_epoch_start(self, trainer: Trainer, pl_module: Any) -> None:
        (done, steps), epochs = pl_module.place_in_epoch(0), trainer.max_epochs or 1
        description = f"epoch {trainer.current_epoch + 1}/{epochs}"
        if self.bar is None:
            self.bar = _bar(description, steps * epochs, steps * trainer.current_epoch + done)
        self.bar.set_description_str(description, refresh=False)

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, *_: Any) -> None:
        assert self.bar is not None
        loss = outputs["loss"] * trainer.accumulate_grad_batches  # Lightning has divided it
        self.bar.set_postfix_str(f"loss {loss:.3f}", refresh=False)
        self.bar.update()

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.bar = _bar("testing", int(sum(trainer.num_test_batches)))

    def on_test_batch_end(self, *_: Any, **__: Any) -> None:
        assert self.bar is not None
        self.bar.update()

    def _close(self, *_: Any, **__: Any) -> None:
        if self.bar is not None:
            self.bar.close()
        self.bar = None

    on_train_end = on_test_end = on_exception = _close


def say(message: str) -> None:
    """A message that does not tear the bar."""
    with tqdm.external_write_mode(sys.stderr):
        log.info(message)


def say_epoch(row: Mapping[str, float], metric: str) -> None:
    shown = [name for name in row if name == "train/loss" or name.endswith(f"/{metric}")]
    say(f"epoch {row['epoch']}: " + ", ".join(f"{name} {row[name]:.4f}" for name in shown))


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
        if pl_module.device.type != "cpu":
            return
        offers = " or ".join(f"experiment={name}" for name in self.smaller)
        say(f"This recipe is meant for a GPU. On a CPU, try {offers}. Timing the first steps...")
        self.started = time.perf_counter()
        epochs = (trainer.max_epochs or 1) - trainer.current_epoch
        done, steps = pl_module.place_in_epoch(0)
        self.total = steps * epochs - done

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        self.steps += 1
        if self.steps == min(_STEPS_TIMED, self.total):
            seconds = (time.perf_counter() - self.started) / self.steps * self.total
            say(f"On this CPU, training will take about {duration(seconds)}.")
