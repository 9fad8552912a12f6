"""Randomness that a resume repeats."""

import random
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer

from hmer_pll.core.compute.distributed import gather_objects, own_entry


def seed_all(seed: int) -> None:
    """Seed every generator. Unlike Lightning's, it takes any seed and sets no variable."""
    torch.manual_seed(seed)
    np.random.seed(seed % 2**32)
    random.seed(seed)


class Randomness(Callback):
    """Seeds each epoch from its number and from the seed that PyTorch had when the run began.

    For a checkpoint within an epoch it stores each process's generators. With them go its
    batch-norm statistics, which also differ between processes until the epoch ends.
    """

    def __init__(self) -> None:
        self.seed = torch.initial_seed()
        self.stored: dict[str, Any] | None = None

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        sequence = np.random.SeedSequence([self.seed, trainer.current_epoch, trainer.global_rank])
        seed_all(int(sequence.generate_state(1)[0]))

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        name, keys, *rest = np.random.get_state()
        device, buffers = pl_module.device, pl_module.named_buffers()
        own = {
            "torch": torch.get_rng_state(),
            "cuda": torch.cuda.get_rng_state(device) if device.type == "cuda" else None,
            "numpy": (name, np.asarray(keys).tolist(), *rest),
            "python": random.getstate(),
            "statistics": {key: value.cpu() for key, value in buffers if ".running_" in key},
        }
        checkpoint["randomness"] = {"seed": self.seed, "processes": gather_objects(own)}

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        if stored := checkpoint.get("randomness"):
            self.seed, self.stored = stored["seed"], own_entry(stored["processes"])

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.stored:
            torch.set_rng_state(self.stored["torch"])
            if pl_module.device.type == "cuda" and self.stored["cuda"] is not None:
                torch.cuda.set_rng_state(self.stored["cuda"], pl_module.device)
            np.random.set_state(self.stored["numpy"])
            random.setstate(self.stored["python"])
            pl_module.load_state_dict(self.stored["statistics"], strict=False)
