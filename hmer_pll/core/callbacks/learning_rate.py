"""Moving our schedules through the run, and logging the learning rate of any optimiser."""

from typing import Any

import torch
from lightning import Callback, Trainer

from hmer_pll.core.callbacks.loss_means import log_figures
from hmer_pll.core.schedules import Schedule


class LearningRate(Callback):
    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        _move(trainer, pl_module.epochs, 0)

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: Any, batch: Any, batch_idx: int
    ) -> None:
        _move(trainer, pl_module.epochs, batch_idx)
        self.used = float(trainer.optimizers[0].param_groups[0]["lr"])
        # Of a number, Lightning would make a tensor by a copy that waits for the device.
        pl_module.log("step/learning_rate", torch.full((), self.used, device=pl_module.device))

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        _move(trainer, pl_module.epochs, batch_idx + 1)  # for callbacks that run before this one

    def on_train_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        log_figures(pl_module, {"learning_rate": self.used})


def _move(trainer: Trainer, epochs: float, step: int) -> None:
    steps = int(trainer.num_training_batches)
    epoch = trainer.current_epoch + step // steps
    for config in trainer.lr_scheduler_configs:
        if isinstance(config.scheduler, Schedule) and epoch < epochs:
            config.scheduler.move_to(epoch, step % steps, steps, epochs)
