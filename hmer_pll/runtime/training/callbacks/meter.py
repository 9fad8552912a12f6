"""Measuring an epoch's speed and memory."""

import time
from typing import Any

import psutil
import torch
from lightning import Callback, LightningModule, Trainer

from hmer_pll.core.callbacks.loss_means import log_figures
from hmer_pll.core.compute.distributed import gather_objects, own_entry


class Meter(Callback):
    """Logs an epoch's speed and memory. Loading counts; validation at its end and saving do not."""

    def __init__(self) -> None:
        self.images, self.seconds, self.peak_bytes = 0, 0.0, 0

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.started, self.process = time.perf_counter() - self.seconds, psutil.Process()

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.started, self.images, self.peak_bytes = time.perf_counter(), 0, 0

    def on_before_backward(self, trainer: Trainer, pl_module: LightningModule, loss: Any) -> None:
        # Now every activation is held. A CPU keeps no peak that all platforms can read.
        device = pl_module.device
        on_gpu = device.type == "cuda"
        used = torch.cuda.max_memory_allocated(device) if on_gpu else self.process.memory_info().rss
        self.peak_bytes = max(self.peak_bytes, used)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        self.images += len(batch.names)
        self.seconds = time.perf_counter() - self.started

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Log all processes' images, and the largest time and memory of any."""
        images, seconds, peaks = zip(*self.state_dict()["processes"], strict=True)
        figures = {"train_images": sum(images), "train_seconds": round(max(seconds), 3)}
        log_figures(pl_module, figures | {"peak_memory_mb": round(max(peaks) / 2**20)})

    def state_dict(self) -> dict[str, Any]:
        return {"processes": gather_objects((self.images, self.seconds, self.peak_bytes))}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.images, self.seconds, self.peak_bytes = own_entry(state_dict["processes"]) or (0, 0, 0)
