"""What every way of training a network has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import torch
from lightning import LightningModule
from torch import Tensor

from hmer_pll.core.errors import RunError
from hmer_pll.core.schedules import Cosine, Schedule


class Method(LightningModule, ABC):
    """A network with its loss and metrics. The first argument of a subclass is the data's `spec`.

    A batch has `names`, those of its samples. Metrics are logged as `SET/NAME`, once an epoch.
    """

    # Picks the best checkpoint; larger is better.
    selection_metric: ClassVar[str]

    def __init__(self) -> None:
        super().__init__()
        self.make_optimizer: Callable[..., torch.optim.Optimizer] = torch.optim.AdamW
        self.schedule: Schedule = Cosine()
        # Set -> sample's name -> what the last evaluation made of it.
        self.predictions: dict[str, dict[str, str]] = {}

    @abstractmethod
    def losses(self, batch: Any) -> dict[str, Tensor]:
        """`loss`, which is minimised, and any terms of it that are worth a curve."""

    def examples(self, batch: Any) -> list[dict[str, Any]]:
        """Rows for a table that shows the model at work: Pillow images and text, by column."""
        return []

    def configure_optimizers(self) -> torch.optim.Optimizer:
        optimizer = self.make_optimizer(self.parameters())
        for group in optimizer.param_groups:
            group["initial_lr"] = group["lr"]
        return optimizer

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        trainer = self.trainer
        steps, epochs = int(trainer.num_training_batches), trainer.max_epochs or 1
        factor = self.schedule(self.current_epoch, batch_idx, steps, epochs)
        for group in trainer.optimizers[0].param_groups:
            group["lr"] = group["initial_lr"] * factor

    def training_step(self, batch: Any, batch_idx: int) -> Tensor:
        losses = self.losses(batch)
        if not losses["loss"].isfinite():
            raise RunError(
                f"The loss is {losses['loss'].item()} in epoch {self.current_epoch + 1}, on the "
                f"samples {', '.join(batch.names)}.\nThe checkpoints of earlier epochs are kept. "
                "Look at those samples, lower optimizer.lr, or set trainer.precision=32-true."
            )
        for name, value in losses.items():
            self.log(f"train/{name}", value, on_step=False, on_epoch=True, batch_size=1)
        return losses["loss"]
