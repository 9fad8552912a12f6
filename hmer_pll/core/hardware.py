"""What this machine can do."""

from functools import cache

import torch


@cache
def has_fast_bf16(device_type: str) -> bool:
    """Whether bf16 is native. Emulated, it is slower than fp32."""
    if device_type == "cuda":
        return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
