"""python -m benchmarks.compiled experiment=NAME [KEY=VALUE ...]

Trains one epoch in fp32 twice, eagerly and with `callbacks=compile`, and compares the losses.
"""

import sys
from typing import Any

import torch
from lightning import Callback
from torch._dynamo.utils import counters

from benchmarks.speed.ours import compose
from hmer_pll.core.callbacks.compiling import Compile
from hmer_pll.runtime.cli.process_settings import tune_process
from hmer_pll.runtime.training.assembly import assemble
from hmer_pll.runtime.training.trainer import build_trainer

_FIRST = 10  # steps; later on, rounding errors have had time to grow


class _Steps(Callback):
    def __init__(self) -> None:
        self.losses: list[float] = []
        self.shapes: set[torch.Size] = set()

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        encoder = pl_module.network.encoder
        encoder.register_forward_pre_hook(lambda _, given: self.shapes.add(given[0].shape))

    def on_train_batch_end(self, trainer: Any, pl_module: Any, *_: Any) -> None:
        self.losses.append(pl_module.step_losses["loss"].item())


def _epoch(settings: list[str], *callbacks: Callback) -> _Steps:
    assembly, steps = assemble(config := compose(settings)), _Steps()
    short = {"precision": "32-true", "max_epochs": 1, "limit_val_batches": 0}
    trainer: Any = build_trainer(config["trainer"] | short)
    trainer.callbacks += [steps, *callbacks]
    trainer.fit(assembly.method, datamodule=assembly.data)
    return steps


def main() -> None:
    tune_process()
    eager, compiled = _epoch(sys.argv[1:]), _epoch(sys.argv[1:], Compile())
    first, second = torch.tensor([eager.losses, compiled.losses])
    graphs = counters["stats"]["unique_graphs"]
    gap = (second / first - 1).abs()[:_FIRST].max()
    print(f"{len(first)} steps, {len(eager.shapes)} shapes, {graphs} compilations.")
    print(f"The first {_FIRST} losses differ by at most {gap:.1e} of their value.")
    print(f"The epoch's mean loss: {first.mean():.4f} eager, {second.mean():.4f} compiled.")


if __name__ == "__main__":
    main()
