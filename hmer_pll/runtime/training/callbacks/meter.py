"""Measuring an epoch's speed and memory."""

import time
from typing import Any

import psutil
import torch
from lightning import Callback, LightningModule, Trainer

from hmer_pll.core.distributed import gather_objects


class Meter(Callback):
    """Loading counts towards the time; validation and saving do not."""

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.started = time.perf_counter()
        self.images = self.peak_bytes = 0
        self.process = psutil.Process()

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

    def so_far(self) -> tuple[int, float]:
        return self.images, self.seconds

    def go_on_from(self, images: int, seconds: float) -> None:
        self.images = images
        self.started -= seconds

    def columns(self) -> dict[str, float]:
        """All processes' images, and the largest time and memory of any."""
        images, seconds, peaks = zip(
            *gather_objects((self.images, self.seconds, self.peak_bytes)), strict=True
        )
        return {
            "train_images": sum(images),
            "train_seconds": round(max(seconds), 3),
            "peak_memory_mb": round(max(peaks) / 2**20),
        }
