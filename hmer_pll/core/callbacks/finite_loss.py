"""Stopping a run whose loss is no longer finite, without waiting for the device in each step."""

from typing import Any

import torch
from lightning import Callback
from torch import Tensor

from hmer_pll.core.compute.distributed import gather_objects
from hmer_pll.core.errors import RunError

_CHECK_EVERY = 50  # steps


class FiniteLoss(Callback):
    """Names the samples of the first non-finite loss, before anything is scored or saved."""

    def __init__(self) -> None:
        self.steps: list[tuple[Tensor, list[str]]] = []

    def on_train_batch_end(
        self, trainer: Any, pl_module: Any, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if "loss" in pl_module.step_losses:
            self.steps.append((pl_module.step_losses["loss"], batch.names))
        if len(self.steps) == _CHECK_EVERY:
            self._check(trainer)

    def _check(self, trainer: Any, *_: Any, **__: Any) -> None:
        steps, self.steps = self.steps, []
        if not steps:
            return
        losses = torch.stack([loss for loss, _ in steps]).cpu()
        first = (~losses.isfinite()).nonzero()[:1, 0].tolist()
        own = [(n, losses[n].item(), steps[n][1]) for n in first]
        # One process's fault spoils the others' next step.
        if faults := [fault for found in gather_objects(own) for fault in found]:
            _, loss, names = min(faults, key=lambda fault: fault[0])
            raise RunError(
                f"The loss is {loss} in epoch {trainer.current_epoch + 1}, on the samples "
                f"{', '.join(names)}.\nThe checkpoints of earlier epochs are kept. Look at those "
                "samples, lower optimizer.lr, or set trainer.precision=32-true."
            )

    on_validation_start = on_train_epoch_end = on_save_checkpoint = _check
