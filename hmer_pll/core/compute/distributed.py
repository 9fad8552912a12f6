"""What the processes of a run tell each other. With one process, nothing is sent.

Every process must make the same calls in the same order.
"""

import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from hmer_pll.core.errors import InputError

T = TypeVar("T")


def world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def rank() -> int:
    """This process's number. Process 0, the first, is the one that writes and logs."""
    return dist.get_rank() if dist.is_initialized() else 0


def own_rows(batch: Sequence[T]) -> list[T]:
    """This process's part of a training batch. Where rows are too few, some are repeated."""
    start, stop = (len(batch) * edge // world_size() for edge in (rank(), rank() + 1))
    return list(batch[start : max(stop, start + 1)])


def gather_objects(value: T) -> list[T]:
    """Each process's value, in their order."""
    if world_size() == 1:
        return [value]
    values: list[Any] = [None] * world_size()
    dist.all_gather_object(values, value)
    return values


def own_entry(gathered: Sequence[T]) -> T | None:
    """This process's entry of a stored `gather_objects`; None if the world size has changed."""
    return gathered[rank()] if len(gathered) == world_size() else None


def gather(rows: Tensor) -> list[Tensor]:
    """Each process's rows, in their order and with no gradient. Their numbers may differ."""
    rows = rows.detach()
    if world_size() == 1:
        return [rows]
    counts = torch.zeros(world_size(), dtype=torch.long)  # on the CPU, so no device is waited for
    counts[rank()] = len(rows)
    dist.all_reduce(counts)
    padded = rows.new_zeros(int(counts.max()), *rows.shape[1:])
    padded[: len(rows)] = rows
    parts = [torch.empty_like(padded) for _ in range(world_size())]
    dist.all_gather(parts, padded)
    return [part[:count] for part, count in zip(parts, counts.tolist(), strict=True)]


def exact_sum(values: Tensor, dim: int) -> Tensor:
    """A sum that is the same in any order, and so in any batches and on any number of processes.

    Multiples of 2⁻³⁰ add up in float64 with no rounding, up to a total of eight million.
    """
    return (values.double() * 2**30).round().sum(dim=dim) / 2**30


def from_first(work: Callable[[], T]) -> T:
    """The first process does the work, and all get its result or its refusal."""
    shared = [_where(rank() == 0, work)]
    if world_size() > 1:
        dist.broadcast_object_list(shared)
    return shared[0]


def in_turns(work: Callable[[], T]) -> T:
    """Do work that may download in turns: the first process, each machine's first, the rest."""
    own = 0 if rank() == 0 else 1 if os.environ["LOCAL_RANK"] == "0" else 2
    return [_where(turn == own, work) for turn in range(3)][own]


def _where(chosen: bool, work: Callable[[], Any]) -> Any:
    """The chosen processes work. If one of them refuses its input, all do."""
    result = refusal = None
    try:
        result = work() if chosen else None
    except InputError as error:
        refusal = error
    for found in gather_objects(refusal):
        if found:
            raise refusal or found
    return result
