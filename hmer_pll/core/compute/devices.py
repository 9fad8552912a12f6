"""Keeping a device busy. Nothing here waits for it."""

from dataclasses import replace
from typing import Any

from torch import Tensor


def beside(values: Tensor, other: Tensor) -> Tensor:
    """Copy to the other's device. A plain `to` would first wait for all the queued work."""
    return values.to(other.device, non_blocking=values.is_cpu)


class Pinnable:
    """Lets a loader pin the tensors of a batch that is a dataclass."""

    def pin_memory(self: Any) -> Any:
        parts = {k: v for k, v in vars(self).items() if isinstance(v, Tensor | Pinnable)}
        return replace(self, **{name: part.pin_memory() for name, part in parts.items()})
