"""Joining the other processes of a run: those that torchrun, SLURM or `processes` started."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch.distributed as dist
from torch.distributed.rendezvous import rendezvous

from hmer_pll.core.compute import slurm
from hmer_pll.runtime.training.trainer import uses_cuda

log = logging.getLogger("hmer_pll")


@contextmanager
def process_group(settings: Mapping[str, Any], address: str = "env://") -> Iterator[None]:
    """Join the process group, if there are several processes. The first one's `settings` count.

    The group is formed before Lightning would form it, so that the processes can agree on the
    run's folder and take turns at the data.
    """
    launched = dist.is_torchelastic_launched() or address != "env://"
    if not launched and (launched := slurm.tasks() > 1):
        os.environ.update(slurm.as_torchrun_sets_them())
    if not launched or (size := int(os.environ["WORLD_SIZE"])) == 1:
        yield
        return
    store, rank, _ = next(rendezvous(address, int(os.environ["RANK"]), size))
    if rank:
        log.setLevel(logging.ERROR)
    else:
        store.set("backend", backend(settings))
    dist.init_process_group(store.get("backend").decode(), store=store, world_size=size, rank=rank)
    yield
    # Not after an error: that would wait for processes which are still in a step.
    dist.destroy_process_group()


def backend(settings: Mapping[str, Any]) -> str:
    """The process group's backend. Python objects always go through the CPU."""
    return "cpu:gloo,cuda:nccl" if uses_cuda(settings) and dist.is_nccl_available() else "gloo"
