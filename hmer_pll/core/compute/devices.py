"""Choosing a device and keeping it busy. Nothing here waits for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

_OF_THE_RUN = ContextVar[torch.device]("device")


def loading_device() -> torch.device:
    """Where a dataset runs a network while it loads: on its run's device, or else on any GPU."""
    return _OF_THE_RUN.get(torch.device("cuda" if torch.cuda.is_available() else "cpu"))


@contextmanager
def loading_on(device: torch.device) -> Iterator[None]:
    token = _OF_THE_RUN.set(device)
    try:
        yield
    finally:
        _OF_THE_RUN.reset(token)


def beside(values: Tensor, other: Tensor) -> Tensor:
    """Copy to the other's device. A plain `to` would first wait for all the queued work."""
    return values.to(other.device, non_blocking=values.is_cpu)


class Pinnable:
    """Lets a loader pin the tensors of a batch that is a dataclass."""

    def pin_memory(self: Any) -> Any:
        parts = {k: v for k, v in vars(self).items() if isinstance(v, Tensor | Pinnable)}
        return replace(self, **{name: part.pin_memory() for name, part in parts.items()})
