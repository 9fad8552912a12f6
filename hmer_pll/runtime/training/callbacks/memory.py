"""Saying what to change when a run has too little memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from hmer_pll.core.errors import RunError

# PyTorch has no exception type for these. Linux kills a process when memory runs out, and a bus
# error means too little of the shared kind.
_ON_A_CPU = ("DefaultCPUAllocator", "signal: Killed", "signal: Bus error", "shared memory")
_NAMED = 20
_REMEDIES = """These settings need less:
  data.batch_size               halve it; trainer.accumulate_grad_batches=2 keeps a step's size
  trainer.precision=bf16-mixed  or 16-mixed, on an older GPU
  trainer.devices               more of them share each batch
  data.scale, data.train_tokens smaller and shorter formulas
  data.num_workers              fewer processes hold batches
Any checkpoints are kept. resume= takes those under trainer and data.num_workers; the others
need a new run, with init_from=."""


@contextmanager
def naming_memory_settings() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        typed = isinstance(error, torch.OutOfMemoryError | MemoryError)
        if not (typed or any(sign in str(error) for sign in _ON_A_CPU)):
            raise
        cause = str(error).strip().rpartition("\n")[2]
        detail = "\n".join([cause, *getattr(error, "__notes__", ())])
        raise RunError(f"Out of memory. {detail}\n{_REMEDIES}") from error


class BatchNames(Callback):
    """Notes on an error which samples were in training, since one large image may be its cause."""

    names: Sequence[str] = ()

    def on_train_batch_start(self, trainer: Trainer, module: Any, batch: Any, *_: Any) -> None:
        self.names = batch.names

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        self.names = ()

    def on_exception(self, trainer: Trainer, module: LightningModule, error: BaseException) -> None:
        if self.names:
            more = ", ..." if self.names[_NAMED:] else ""
            error.add_note(f"In the step were: {', '.join(self.names[:_NAMED])}{more}")
