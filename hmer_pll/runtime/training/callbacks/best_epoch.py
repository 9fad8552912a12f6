"""A run's history, and the weights of its best epoch."""

import math
from collections.abc import Callable
from typing import Any

from lightning import Callback, LightningModule, Trainer
from torch import Tensor


class BestEpoch(Callback):
    """Ends `fit` with the best weights in the model, before the model's own callbacks calibrate it.

    Args:
        monitor: Larger is better. With None, the last epoch is the best.
        standard_error: Of a validation score.
    """

    def __init__(self, monitor: str | None, standard_error: Callable[[float], float]) -> None:
        self.monitor, self.standard_error = monitor, standard_error
        self.history: list[dict[str, float]] = []  # one row an epoch
        self.weights: dict[str, Tensor] = {}

    @property
    def row(self) -> dict[str, float]:
        """The best epoch's row of the history. Of equal epochs, the latest is the best."""
        if (monitor := self.monitor) is None:
            return self.history[-1]
        enough = max(row.get(monitor, -math.inf) for row in self.history)
        if monitor.startswith("val/") and math.isfinite(enough):
            enough -= self.standard_error(enough)
        return next(row for row in self.history[::-1] if not row.get(monitor, -math.inf) < enough)

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        progress = checkpoint["progress"]
        self.history, self.weights = progress["history"], progress["best"]

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        pl_module.load_state_dict(self.weights)
