"""Going on from the step at which a time limit cut an epoch short.

Otherwise a limit that is shorter than an epoch would run the same steps at every start. The rest of
the epoch is trained as an epoch of its own, with the schedule, the randomness and the figures where
they were, so the run ends as one that was left alone.
"""

from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint as RunsLast
from torch import Tensor

from hmer_pll.core.checkpoint import Cut
from hmer_pll.core.distributed import gather_objects, rank, world_size
from hmer_pll.runtime.training.assembly import Assembly
from hmer_pll.runtime.training.callbacks.meter import Meter


class MidEpoch(RunsLast):
    """It runs after Lightning's timer, and so learns of a stop in the step that is the last.

    Attributes:
        cut: Where the present epoch was cut short, if it was.
        weights: Those of that moment, before any work of the epoch's end.
    """

    def __init__(self, assembly: Assembly, meter: Meter, begun: Cut | None) -> None:
        self.data, self.method = assembly.data, assembly.method
        self.meter = meter
        self.begun = begun
        self.cut: Cut | None = None
        self.weights: dict[str, Tensor] = {}

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.limit = trainer.limit_train_batches
        if self.begun:
            self.method.steps_done = self.begun["done"]
            self.data.steps_left = slice(self.begun["done"], self.begun["steps"])
            trainer.limit_train_batches = 1.0  # `steps` is within the limit already

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.sums: dict[str, Tensor] = {}
        self.counts: dict[str, int] = {}
        # On another number of processes the epoch goes on too, with other draws and new figures.
        if self.begun and len(self.begun["processes"]) == world_size():
            self._restore(self.begun["processes"][rank()])

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        for name, value in self.method.step_losses.items():
            self.sums[name] = self.sums.get(name, 0) + value
            self.counts[name] = self.counts.get(name, 0) + 1
        done, steps = self.method.place_in_epoch(batch_idx + 1)
        self.cut = None
        stops = trainer.should_stop or trainer.global_step == trainer.max_steps
        if not stops or done == steps:
            return
        if (batch_idx + 1) % trainer.accumulate_grad_batches:
            trainer.should_stop = False  # the gradients are no step yet, and the timer asks again
            return
        self.cut = {"done": done, "steps": steps, "processes": gather_objects(self._state())}
        self.weights = _on_cpu(self.method.state_dict())

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.begun, self.method.steps_done, self.data.steps_left = None, 0, None
        trainer.limit_train_batches = self.limit

    def mean_losses(self) -> dict[str, float]:
        """Over the whole epoch. Lightning's own means know only the steps of this start."""
        means = gather_objects({k: (v / self.counts[k]).item() for k, v in self.sums.items()})
        return {f"train/{k}": sum(m.get(k, 0) for m in means) / len(means) for k in means[0]}

    def _state(self) -> dict[str, Any]:
        device = self.method.device
        return {
            "random": torch.get_rng_state(),
            "cuda_random": torch.cuda.get_rng_state(device) if device.type == "cuda" else None,
            "statistics": _on_cpu(self._statistics()),
            "sums": _on_cpu(self.sums),
            "counts": dict(self.counts),
            "meter": self.meter.so_far(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        device = self.method.device
        torch.set_rng_state(state["random"])
        if device.type == "cuda" and state["cuda_random"] is not None:
            torch.cuda.set_rng_state(state["cuda_random"], device)
        for name, buffer in self._statistics().items():
            buffer.copy_(state["statistics"][name])
        self.sums = {name: value.to(device) for name, value in state["sums"].items()}
        self.counts = dict(state["counts"])
        self.meter.go_on_from(*state["meter"])

    def _statistics(self) -> dict[str, Tensor]:
        """Those of batch norm, which each process keeps for itself until the epoch ends."""
        return {name: v for name, v in self.method.named_buffers() if ".running_" in name}


def _on_cpu(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: value.to("cpu", copy=True) for name, value in tensors.items()}
