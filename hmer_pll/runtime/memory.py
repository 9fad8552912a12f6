"""Saying what to change when a run has too little memory."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from hmer_pll.core.errors import RunError

# PyTorch has no exception type for these. Linux kills a process when memory runs out, and a bus
# error means too little of the shared kind.
_ON_A_CPU = ("DefaultCPUAllocator", "signal: Killed", "signal: Bus error", "shared memory")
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
        detail = str(error).strip().rpartition("\n")[2]
        raise RunError(f"Out of memory. {detail}\n{_REMEDIES}") from error
