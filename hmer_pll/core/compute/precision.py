"""Whether half precision pays, and keeping sensitive arithmetic out of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor


def widen(tensor: Tensor) -> Tensor:
    """Promote to at least fp32. Unlike `.float()`, it leaves fp64 alone."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def full_precision(device: torch.device) -> torch.autocast:
    """A context in which autocast is off."""
    return torch.autocast(device.type, enabled=False)


@contextmanager
def without_tf32() -> Iterator[None]:
    """A context, or a decorator, in which CUDA does not round a convolution's inputs to TF32."""
    cudnn: Any = torch.backends.cudnn
    parts = (
        [torch.backends.cuda.matmul, cudnn.conv, cudnn.rnn] if torch.cuda.is_initialized() else []
    )
    before = [part.fp32_precision for part in parts]
    for part in parts:
        part.fp32_precision = "ieee"
    try:
        yield
    finally:
        for part, precision in zip(parts, before, strict=True):
            part.fp32_precision = precision


@contextmanager
def true_fp32(device: torch.device) -> Iterator[None]:
    """A context for scoring in fp32, so that no figure depends on the hardware."""
    with without_tf32(), full_precision(device):
        yield


@cache
def has_fast_bf16(device_type: str) -> bool:
    """Whether bf16 is native. Emulated, it is slower than fp32."""
    if device_type == "cuda":
        return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
