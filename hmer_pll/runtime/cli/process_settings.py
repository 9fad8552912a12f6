"""Settings of the whole process that make a CPU faster."""

import atexit
import ctypes
import gc
import os
import platform
from pathlib import Path

# From glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4


def tune_environment() -> None:
    """Tune the garbage collector and the allocator. Call it before PyTorch is imported."""
    # The imports make many lasting objects. Searching them for cycles, as they come and again at
    # the exit, takes a third of a short command's time.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if Path("/sys/kernel/mm/transparent_hugepage").is_dir():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # large tensors on huge pages


def let_threads_sleep() -> None:
    """Have OpenMP's threads sleep while they wait. Call it before PyTorch is imported.

    They meet after each of a search's many small operations. By default the first to arrive spins,
    and on a busy machine it burns the time in which the other would have run.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def tune_process(compiled_layers: int | None = None) -> None:
    """Tune each process that does some work, before it does any.

    Args:
        compiled_layers: A CPU compiles each layer for each shape, and keeps 1,024 unless this says
            otherwise. More are faster where batches' shapes recur, and else they take gigabytes.
    """
    if compiled_layers:
        os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", str(compiled_layers))
    import torch

    # Attention drives many values towards 0, and a CPU is very slow on denormal numbers. Threads
    # that start later inherit the setting.
    torch.set_flush_denormal(True)
    if platform.libc_ver()[0] == "glibc":
        # It would hand each large tensor back to the system, which zeroes the pages again for the
        # next step's.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)
