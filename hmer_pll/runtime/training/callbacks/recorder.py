"""Saving a run at each epoch's end, and at the step where a limit cuts an epoch short.

`last.ckpt` is written first and holds the whole run, so the folder's other files can be made again
from it, wherever a crash fell between them. The `best.ckpt` of a run that has finished once is
calibrated, and is what `results.json` describes, so it stays until the run finishes again.
"""

import time
from collections.abc import Mapping
from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, EarlyStopping
from torch import Tensor

from hmer_pll.core.checkpoint import save_checkpoint
from hmer_pll.core.compute.lightning_state import is_between_epochs, mark_epoch_ended
from hmer_pll.core.errors import RunError
from hmer_pll.core.method import Method
from hmer_pll.runtime.runs.run_folder import RunFolder
from hmer_pll.runtime.training.callbacks.best_epoch import BestEpoch
from hmer_pll.runtime.training.callbacks.progress import say_epoch

_SECONDS_BETWEEN_PLOTS = 30  # one takes a second, which is much of an epoch on a GPU
_COUNTS = ("count", "train_images", "peak_memory_mb")


def logged_metrics(trainer: Trainer) -> dict[str, float]:
    """What was logged for the epoch, as plain numbers. Lightning makes a float of a count."""
    values = {k: v.item() for k, v in trainer.callback_metrics.items() if not k.startswith("step/")}
    return {name: round(v) if name.endswith(_COUNTS) else v for name, v in values.items()}


class Recorder(Checkpoint):
    """Saves the run. As a `Checkpoint` it is the last callback, so it sees a stop or an average.

    Attributes:
        cut: Whether a limit has cut the present epoch short. It is scored, but to a resume it has
            not ended yet.
    """

    def __init__(self, folder: RunFolder, best: BestEpoch) -> None:
        self.folder, self.best = folder, best
        self.has_finished = folder.results.exists() and folder.best.exists()
        self.cut = self.ending = False
        self.drawn = time.monotonic()

    def stopped_early(self, trainer: Any) -> bool:
        stoppers = (one for one in trainer.callbacks if isinstance(one, EarlyStopping))
        return not self.cut and any(callback.stopping_reason.value for callback in stoppers)

    def on_fit_start(self, trainer: Trainer, pl_module: Any) -> None:
        trainer.should_stop |= self.stopped_early(trainer)
        if trainer.is_global_zero and self.best.history and not self.has_finished:
            self.save_best(pl_module)
            self.folder.write_history(self.best.history)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.began = time.monotonic(), trainer.current_epoch
        # Lightning steps these after it has saved, so a checkpoint is one step short of them.
        row = self.best.history[-1] if self.best.history and is_between_epochs(trainer) else {}
        for config in trainer.lr_scheduler_configs:
            if config.reduce_on_plateau and config.interval == "epoch" and config.monitor in row:
                pl_module.lr_scheduler_step(config.scheduler, row[config.monitor])

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.callback_metrics.clear()  # or an epoch with no validation repeats the last scores

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        may_stop = trainer.current_epoch >= (trainer.min_epochs or 0)
        stops = trainer.should_stop and may_stop and trainer.global_step >= (trainer.min_steps or 0)
        within_epoch = batch_idx + 1 < trainer.num_training_batches
        self.cut = within_epoch and (stops or trainer.global_step == trainer.max_steps)
        if self.cut and (batch_idx + 1) % trainer.accumulate_grad_batches:
            # The gradients are no step yet, and the timer will ask again.
            self.cut = trainer.should_stop = False
        if self.cut:
            trainer.save_checkpoint(self.folder.last)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        metrics = logged_metrics(trainer)
        names = sorted(
            metrics, key=lambda n: (n[:6] != "train/", "/" not in n, n != "learning_rate")
        )
        row = {"epoch": trainer.current_epoch + 1} | {name: metrics[name] for name in names}
        self.best.history.append(row)
        if not self.cut:
            self.ending = True
            trainer.save_checkpoint(self.folder.last)
            self.ending = False
        elif self.best.row is row:
            self.best.weights = self.saved
        if not trainer.is_global_zero:
            return
        if self.best.row is row and not self.has_finished:
            self.save_best(pl_module)
        self.folder.write_history(self.best.history)
        if time.monotonic() - self.drawn > _SECONDS_BETWEEN_PLOTS:
            self.draw_curves(pl_module)
        each = (time.monotonic() - self.began[0]) / (row["epoch"] - self.began[1])
        left = 0 if trainer.should_stop else pl_module.epochs - row["epoch"]
        say_epoch(row, pl_module.headline_metric, each * left)

    def on_save_checkpoint(self, trainer: Trainer, pl_module: Any, checkpoint: Any) -> None:
        epoch = trainer.current_epoch + 1
        self.saved = {k: v.to("cpu", copy=True) for k, v in checkpoint["state_dict"].items()}
        _require_finite(pl_module, self.saved, epoch)
        if self.ending:
            mark_epoch_ended(checkpoint, trainer)
            if self.best.row is self.best.history[-1]:
                self.best.weights = self.saved
        checkpoint["callbacks"].pop("Timer", None)  # `max_time` counts from each start
        checkpoint["state_dict"] = self.saved
        checkpoint["origin"] = pl_module.provenance.origin | {"epoch": epoch}
        checkpoint["progress"] = {"history": self.best.history, "best": self.best.weights}

    def save_best(self, method: Method) -> None:
        origin = method.provenance.origin | {"epoch": self.best.row["epoch"]}
        own = {"state_dict": self.best.weights, "origin": origin}
        save_checkpoint(method.checkpoint() | own, self.folder.best)

    def draw_curves(self, method: Method) -> None:
        title = "{experiment}: {model}, seed {seed}".format_map(method.provenance.origin)
        self.folder.write_curves(self.best.history, title)
        self.drawn = time.monotonic()


def _require_finite(method: Method, weights: Mapping[str, Tensor], epoch: int) -> None:
    """Refuse weights that a last step spoilt with no loss left to show it. Buffers may be ±∞."""
    trained = {name for name, weight in method.named_parameters() if weight.requires_grad}
    for name, value in weights.items():
        if (~value.isfinite() if name in trained else value.isnan()).any():
            raise RunError(
                f"{name} is no longer finite after epoch {epoch}. The checkpoints of earlier "
                "epochs are kept. Lower optimizer.lr, or set trainer.precision=32-true."
            )
