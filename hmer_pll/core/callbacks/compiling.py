"""`torch.compile` for the encoder, where nearly all of a training step's arithmetic is."""

from typing import Any

import torch
from lightning import Callback


class Compile(Callback):
    """Compiles the encoder for training alone, so that no figure or checkpoint depends on it.

    A size is compiled as it comes, and for any value once it has varied. PyTorch stops
    at eight compilations, and runs any shape that fits none eagerly.
    """

    def __init__(self, backend: str = "inductor", mode: str | None = None) -> None:
        self.backend, self.mode = backend, mode

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        encoder = pl_module.network.encoder
        eager = encoder.forward
        compiled = torch.compile(eager, backend=self.backend, mode=self.mode)
        encoder.forward = lambda *given: (compiled if trainer.training else eager)(*given)

    def on_train_end(self, trainer: Any, pl_module: Any) -> None:
        del pl_module.network.encoder.forward
