"""Keeping sensitive arithmetic out of half precision."""

import torch
from torch import Tensor


def widen(tensor: Tensor) -> Tensor:
    """At least fp32. Unlike `.float()`, it leaves fp64 alone."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def full_precision(device: torch.device) -> torch.autocast:
    """A context in which autocast is off."""
    return torch.autocast(device.type, enabled=False)
