"""Saving a run at each epoch's end, and picking it up again from there.

Lightning's own checkpoints hold its loops' inner state and are not written atomically, so this
callback writes ours. An epoch's randomness follows from (seed, epoch), which leaves only the
optimiser to be stored beside the weights. `last.ckpt` is written first and holds the whole run, so
the folder's other files can be made again from it, wherever a crash fell between them.

The `best.ckpt` of a run that has finished once is calibrated, and is what `results.json` describes,
so it stays until the run finishes again.
"""

import time
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint as RunsLast
from torch import Tensor

from hmer_pll.core.checkpoint import Checkpoint, Progress, save_checkpoint
from hmer_pll.core.distributed import rank
from hmer_pll.core.errors import RunError
from hmer_pll.runtime.training.assembly import Assembly
from hmer_pll.runtime.training.callbacks.meter import Meter
from hmer_pll.runtime.training.callbacks.mid_epoch import MidEpoch
from hmer_pll.runtime.training.callbacks.progress import say_epoch
from hmer_pll.runtime.training.run_folder import RunFolder
from hmer_pll.runtime.training.tracking import Tracker

_SECONDS_BETWEEN_PLOTS = 30  # one takes a second, which is much of an epoch on a GPU


def logged_metrics(trainer: Trainer) -> dict[str, float]:
    """What the method logged, as plain numbers. Lightning makes a float of a count."""
    values = {name: value.item() for name, value in trainer.callback_metrics.items()}
    return {name: round(v) if name.endswith("/count") else v for name, v in values.items()}


class EpochSeed(Callback):
    def __init__(self, seed: int) -> None:
        self.seed = seed

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        sequence = np.random.SeedSequence([self.seed, trainer.current_epoch, trainer.global_rank])
        torch.manual_seed(sequence.generate_state(1)[0])


class Recorder(RunsLast):
    """Writes the checkpoints and the history. `progress` is that of a checkpoint to go on from."""

    def __init__(
        self,
        folder: RunFolder,
        assembly: Assembly,
        meter: Meter,
        mid_epoch: MidEpoch,
        tracker: Tracker,
        progress: Progress | None = None,
    ) -> None:
        self.folder = folder
        self.assembly = assembly
        self.meter = meter
        self.mid_epoch = mid_epoch
        self.has_finished = folder.results.exists() and folder.best.exists()
        self.tracker = tracker
        self.resumed = progress
        self.history = list(progress["history"]) if progress else []
        self.best_weights = progress["best"] if progress else {}
        self.whole_epochs = len(self.history)
        self.drawn = time.monotonic()

    @property
    def best_row(self) -> Mapping[str, float]:
        """Of equal epochs, the latest."""
        monitor = self.assembly.monitor
        if monitor is None:
            return self.history[-1]
        enough = max(row.get(monitor, -np.inf) for row in self.history)
        if monitor.startswith("val/") and np.isfinite(enough):
            enough -= self.assembly.data.noise_in(enough)
        return next(row for row in self.history[::-1] if not row.get(monitor, -np.inf) < enough)

    @cached_property
    def preprocessing(self) -> dict[str, Any]:
        return self.assembly.data.preprocessing()

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        epochs: Any = trainer.fit_loop.epoch_progress.current
        epochs.processed = epochs.completed = len(self.history)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.resumed:
            trainer.optimizers[0].load_state_dict(self.resumed["optimizer"])
            if self.resumed["scaler"]:
                trainer.precision_plugin.load_state_dict(self.resumed["scaler"])

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.callback_metrics.clear()  # or an epoch with no validation repeats the last scores

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        method = self.assembly.method
        optimizer = trainer.optimizers[0]
        metrics = logged_metrics(trainer) | self.mid_epoch.mean_losses()
        metrics |= self.assembly.data.judge(method)
        row: dict[str, Any] = {"epoch": trainer.current_epoch + 1}
        row |= {name: metrics[name] for name in metrics if name.startswith("train/")} | metrics
        row |= {"learning_rate": optimizer.param_groups[0]["lr"], **self.meter.columns()}
        weights = {name: value.to("cpu", copy=True) for name, value in method.state_dict().items()}
        _require_finite(weights, row["epoch"])
        self.history.append(row)
        best_before, cut = self.best_weights, self.mid_epoch.cut
        if self.best_row is row:
            self.best_weights = weights
        self.whole_epochs += cut is None
        if rank():
            return
        # An epoch that max_time cut short is scored, but to a resume it has not ended yet.
        last = self._checkpoint(self.mid_epoch.weights if cut else weights, row)
        last["progress"] = {
            "history": self.history[: self.whole_epochs],
            "best": best_before if cut else self.best_weights,
            "optimizer": optimizer.state_dict(),
            "scaler": trainer.precision_plugin.state_dict(),
        }
        if cut:
            last["progress"]["cut"] = cut
        save_checkpoint(last, self.folder.last)
        self.tracker.log_epoch(row)
        if self.best_row is row and not self.has_finished:
            self.save_best()
        self.folder.write_history(self.history)
        if time.monotonic() - self.drawn > _SECONDS_BETWEEN_PLOTS:
            self.draw_curves()
        say_epoch(row, method.headline_metric)

    def restore_folder(self) -> None:
        """Before training goes on, bring the folder to what `last.ckpt` says."""
        if rank() == 0 and self.history and not self.has_finished:
            self.save_best()
            self.folder.write_history(self.history)

    def _checkpoint(self, weights: dict[str, Tensor], row: Mapping[str, float]) -> Checkpoint:
        checkpoint = self.assembly.blueprint.copy()
        checkpoint["state_dict"] = weights
        checkpoint["origin"] = checkpoint["origin"] | {"epoch": row["epoch"]}
        if self.preprocessing:
            checkpoint["calibration"] = self.preprocessing
        return checkpoint

    def save_best(self, calibration: dict[str, Any] | None = None) -> None:
        checkpoint = self._checkpoint(self.best_weights, self.best_row)
        if calibration:
            checkpoint["calibration"] = self.preprocessing | calibration
        save_checkpoint(checkpoint, self.folder.best)

    def draw_curves(self) -> None:
        title = "{experiment}: {model}, seed {seed}".format_map(self.assembly.blueprint["origin"])
        self.folder.write_curves(self.history, title)
        self.drawn = time.monotonic()


def _require_finite(weights: Mapping[str, Tensor], epoch: int) -> None:
    """An epoch's last step can spoil the weights with no loss left to show it."""
    for name, value in weights.items():
        if not value.isfinite().all():
            raise RunError(
                f"{name} is no longer finite after epoch {epoch}. The checkpoints of earlier "
                "epochs are kept. Lower optimizer.lr, or set trainer.precision=32-true."
            )
