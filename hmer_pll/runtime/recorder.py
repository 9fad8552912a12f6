"""Saving a run at each epoch's end, and picking it up again from there.

Lightning's own checkpoints hold its loops' inner state and are not written atomically, so this
callback writes ours. An epoch's randomness follows from (seed, epoch), which leaves only the
optimiser to be stored beside the weights.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint as RunsLast

from hmer_pll.core.checkpoint import Progress, save_checkpoint
from hmer_pll.runtime.assembly import Assembly
from hmer_pll.runtime.meter import Meter
from hmer_pll.runtime.progress import say_epoch
from hmer_pll.runtime.run_folder import RunFolder
from hmer_pll.runtime.tracking import Tracker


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
        tracker: Tracker,
        progress: Progress | None = None,
    ) -> None:
        self.folder = folder
        self.assembly = assembly
        self.meter = meter
        self.tracker = tracker
        self.resumed = progress
        self.history = list(progress["history"]) if progress else []

    @property
    def best_row(self) -> Mapping[str, float]:
        """Of equal epochs, the latest."""
        monitor = self.assembly.monitor
        if monitor is None:
            return self.history[-1]
        return max(reversed(self.history), key=lambda row: row.get(monitor, -np.inf))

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
        metrics = logged_metrics(trainer) | self.assembly.data.judge(method)
        row: dict[str, Any] = {"epoch": trainer.current_epoch + 1}
        row |= {name: metrics[name] for name in metrics if name.startswith("train/")} | metrics
        row |= {"learning_rate": optimizer.param_groups[0]["lr"], **self.meter.columns()}
        self.history.append(row)

        checkpoint = self.assembly.blueprint.copy()
        checkpoint["state_dict"] = method.state_dict()
        checkpoint["origin"] = checkpoint["origin"] | {"epoch": row["epoch"]}
        # The best one first: after a crash between the two, the epoch is run again.
        if self.best_row is row:
            save_checkpoint(checkpoint, self.folder.best)
        checkpoint["progress"] = {
            "history": self.history,
            "optimizer": optimizer.state_dict(),
            "scaler": trainer.precision_plugin.state_dict(),
        }
        save_checkpoint(checkpoint, self.folder.last)
        self.write_history()
        self.tracker.log_epoch(row)
        say_epoch(row, method.headline_metric)

    def write_history(self) -> None:
        title = "{experiment}: {model}, seed {seed}".format_map(self.assembly.blueprint["origin"])
        self.folder.write_history(self.history, title)
