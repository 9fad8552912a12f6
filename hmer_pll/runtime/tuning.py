"""Settings of the whole process that make a CPU faster. They come before the first large tensor."""

import ctypes
import platform

import torch

# From glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4


def tune_process() -> None:
    # Attention drives many values towards 0, and a CPU is very slow on denormal numbers. Threads
    # that start later inherit the setting.
    torch.set_flush_denormal(True)
    if platform.libc_ver()[0] == "glibc":
        # It would hand each large tensor back to the system, which zeroes the pages again for the
        # next step's.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)
