"""Whether half precision pays, and keeping sensitive arithmetic out of it."""

from functools import cache

import torch
from torch import Tensor


def widen(tensor: Tensor) -> Tensor:
    """At least fp32. Unlike `.float()`, it leaves fp64 alone."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def full_precision(device: torch.device) -> torch.autocast:
    """A context in which autocast is off."""
    return torch.autocast(device.type, enabled=False)


@cache
def has_fast_bf16(device_type: str) -> bool:
    """Whether bf16 is native. Emulated, it is slower than fp32."""
    if device_type == "cuda":
        return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
