"""Each loss term's mean over an epoch."""

import warnings
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from hmer_pll.core.compute.distributed import gather_objects, own_entry


def log_figures(module: LightningModule, figures: dict[str, float]) -> None:
    """Log figures in float64, to keep all their digits. Every process must have the same ones."""
    for name, value in figures.items():
        module.log(name, torch.tensor(value, dtype=torch.float64, device=module.device))


class LossMeans(Callback):
    """Logs `train/NAME`. Lightning's own means forget the steps before a resume."""

    def __init__(self) -> None:
        self.sums: dict[str, tuple[Tensor, int]] = {}
        # Our figures are equal on all processes already.
        warnings.filterwarnings("ignore", r".*use `self.log\('(train|val|test|learning_r|peak_m)")

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.sums = {}

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, *_: Any, **__: Any) -> None:
        for name, value in pl_module.step_losses.items():
            total, count = self.sums.get(name, (0, 0))
            self.sums[name] = total + value, count + 1

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        means = gather_objects({k: (total / n).item() for k, (total, n) in self.sums.items()})
        overall = {f"train/{k}": sum(m.get(k, 0) for m in means) / len(means) for k in means[0]}
        log_figures(pl_module, overall)

    def state_dict(self) -> dict[str, Any]:
        own = {name: (total.cpu(), count) for name, (total, count) in self.sums.items()}
        return {"processes": gather_objects(own)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.sums = own_entry(state_dict["processes"]) or {}
