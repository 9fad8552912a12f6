"""Joining the other processes of a run: those that torchrun, SLURM or `processes` started."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.distributed as dist
from lightning.fabric.plugins.environments.slurm import SLURMEnvironment

log = logging.getLogger("hmer_pll")


@contextmanager
def joined() -> Iterator[None]:
    """As one of the processes of torchrun or srun, if this is one."""
    if not dist.is_torchelastic_launched():
        # srun alone sets this. A batch script has SLURM_NTASKS too, and is one process.
        tasks = int(os.environ.get("SLURM_STEP_NUM_TASKS", 1))
        if tasks == 1:
            yield
            return
        _translate_slurm(tasks)
    with group("env://"):
        yield


def _translate_slurm(tasks: int) -> None:
    slurm = SLURMEnvironment(auto_requeue=False)
    values = {
        "MASTER_ADDR": slurm.main_address,
        "MASTER_PORT": slurm.main_port,
        "WORLD_SIZE": tasks,
        "RANK": slurm.global_rank(),
        "GROUP_RANK": slurm.node_rank(),
        "LOCAL_RANK": slurm.local_rank(),
        "LOCAL_WORLD_SIZE": tasks // int(os.environ["SLURM_STEP_NUM_NODES"]),
    }
    os.environ.update({name: str(value) for name, value in values.items()})


@contextmanager
def group(address: str) -> Iterator[None]:
    """The process's place is in the variables that torchrun sets.

    The group is formed before Lightning would form it, so that the processes can agree on the
    run's folder and take turns at the data.
    """
    size, place = int(os.environ["WORLD_SIZE"]), int(os.environ["RANK"])
    if size == 1:
        yield
        return
    # Python objects go through the CPU. NCCL starts only when a CUDA tensor is first sent.
    has_nccl = torch.cuda.is_available() and dist.is_nccl_available()
    backend = "cpu:gloo,cuda:nccl" if has_nccl else "gloo"
    dist.init_process_group(backend, address, world_size=size, rank=place)
    if place:
        log.setLevel(logging.ERROR)
    yield
    # Not after an error: that would wait for processes which are still in a step.
    dist.destroy_process_group()
