"""What every way of training a network has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, TypeVar

import torch
from lightning import LightningModule
from torch import Tensor, nn
from torchmetrics import Metric

from hmer_pll.core.distributed import gather_objects, rank, world_size
from hmer_pll.core.errors import InputError, RunError
from hmer_pll.core.precision import full_precision
from hmer_pll.core.predictor import Predictor
from hmer_pll.core.schedules import Cosine, Schedule

Metrics = TypeVar("Metrics", bound=nn.Module)


class Method(LightningModule, ABC):
    """A network with its loss and metrics. The first argument of a subclass is the data's `spec`.

    A batch has `names`, those of its samples. Metrics are logged as `SET/NAME`, once an epoch.
    """

    network: nn.Module
    # For both, larger is better. The second picks the best checkpoint on the validation set.
    headline_metric: str
    selection_metric: ClassVar[str]

    def __init__(self) -> None:
        super().__init__()
        self.make_optimizer: Callable[..., torch.optim.Optimizer] = torch.optim.AdamW
        self.schedule: Schedule = Cosine()
        self.exact = True  # score in fp32, so that no figure depends on the hardware
        # Set -> sample's name -> what the last evaluation made of it.
        self.predictions: dict[str, dict[str, str]] = {}
        self.steps_done = 0  # in this epoch, by an earlier start of the run
        self.step_losses: dict[str, Tensor] = {}  # of the last step
        self._metrics: dict[str, Any] = {}

    @abstractmethod
    def losses(self, batch: Any) -> dict[str, Tensor]:
        """`loss`, which is minimised, and any terms of it that are worth a curve."""

    def examples(self, batch: Any) -> list[dict[str, Any]]:
        """Rows for a table that shows the model at work: Pillow images and text, by column."""
        return []

    def predictor(self, calibration: Mapping[str, Any] | None = None) -> Predictor[Any, Any]:
        """For users' images, with what the data's `calibrate` found. Needs evaluation mode."""
        raise InputError(f"{type(self).__name__} has no predictor. Give it one.")

    @property
    def epochs(self) -> int:
        """The run's length. Outside a trainer, 1."""
        return (self._trainer and self._trainer.max_epochs) or 1

    def place_in_epoch(self, batch_idx: int) -> tuple[int, int]:
        """A batch's number, and the epoch's length. Lightning counts both from a resume."""
        return self.steps_done + batch_idx, self.steps_done + int(self.trainer.num_training_batches)

    def scoring_precision(self) -> AbstractContextManager[Any]:
        return full_precision(self.device) if self.exact else nullcontext()

    def metrics_of(self, set_name: str, make: Callable[[], Metrics]) -> Metrics:
        """The set's metrics in this evaluation. What they `compute` is logged at its end."""
        if set_name not in self._metrics:
            self._metrics[set_name] = make().to(self.device)
            self.predictions[set_name] = {}
        return self._metrics[set_name]

    def _share_buffers(self) -> None:
        """Each process has gathered its own batch-norm statistics. All take the first's."""
        if world_size() > 1:
            for buffer in self.buffers():
                torch.distributed.broadcast(buffer, src=0)

    on_validation_start = on_train_epoch_end = _share_buffers

    def on_validation_epoch_end(self) -> None:
        for set_name, metrics in self._metrics.items():
            shares = gather_objects(self.predictions[set_name])
            # A process for which no batch was left has repeated the first one's.
            if rank() and shares[0] and shares[rank()].keys() == shares[0].keys():
                for part in metrics.modules():
                    if isinstance(part, Metric):
                        part.reset()
            self.predictions[set_name] = {k: v for share in shares[::-1] for k, v in share.items()}
            for name, value in metrics.compute().items():
                self.log(f"{set_name}/{name}", value.double())
        self._metrics = {}

    on_test_epoch_end = on_validation_epoch_end

    def configure_optimizers(self) -> torch.optim.Optimizer:
        optimizer = self.make_optimizer(self.parameters())
        for group in optimizer.param_groups:
            group["initial_lr"] = group["lr"]
        return optimizer

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        factor = self.schedule(self.current_epoch, *self.place_in_epoch(batch_idx), self.epochs)
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = group["initial_lr"] * factor

    def training_step(self, batch: Any, batch_idx: int) -> Tensor:
        losses = self.losses(batch)
        if not losses["loss"].isfinite():
            raise RunError(
                f"The loss is {losses['loss'].item()} in epoch {self.current_epoch + 1}, on the "
                f"samples {', '.join(batch.names)}.\nThe checkpoints of earlier epochs are kept. "
                "Look at those samples, lower optimizer.lr, or set trainer.precision=32-true."
            )
        self.step_losses = {name: value.detach().float() for name, value in losses.items()}
        for name, value in losses.items():
            self.log(
                f"train/{name}", value, on_step=False, on_epoch=True, batch_size=1, sync_dist=True
            )
        return losses["loss"]
