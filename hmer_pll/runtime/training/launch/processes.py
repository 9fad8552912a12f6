"""Spreading one job over this machine's devices, with a process for each.

Lightning would run the whole command again in every process, sweep and all. Here the command's own
process stays out of the training. It hands the finished configuration to the others, and so is
free to answer a signal at once, and to go on with a sweep's next job.
"""

import logging
import multiprocessing
import os
import pickle
import signal
import tempfile
import traceback
from collections.abc import Callable, Mapping
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch.multiprocessing.spawn import ProcessException, start_processes

from hmer_pll.core.compute.distributed import rank, world_size
from hmer_pll.core.errors import InputError, RunError
from hmer_pll.runtime.cli import command, signals
from hmer_pll.runtime.training.callbacks.memory import naming_memory_settings
from hmer_pll.runtime.training.launch.cluster import process_group
from hmer_pll.runtime.training.trainer import trial_trainer

T = TypeVar("T")

_SECONDS_TO_STOP = 5
# A fork server imports these once, for every process of every job.
_SLOW_IMPORTS = ["lightning.pytorch", "torch._dynamo", "matplotlib.figure"]


def on_each_device(work: Callable[[], T], settings: Mapping[str, Any]) -> T | None:
    """Run `work` on each of the trainer's devices. Only the first process gets the result."""
    devices = trial_trainer(settings).num_devices
    if devices == 1 or world_size() > 1:
        with naming_memory_settings():
            result = work()
        return None if rank() else result

    method = "spawn" if os.name == "nt" else "forkserver"
    multiprocessing.set_forkserver_preload(_SLOW_IMPORTS)
    logging.getLogger("torch.multiprocessing.spawn").setLevel(logging.ERROR)
    sizes = dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE"), str(devices))
    threads = max(torch.get_num_threads() // devices, 1)
    with tempfile.TemporaryDirectory() as meeting:
        given = work, settings, os.environ | sizes, threads, Path(meeting)
        started = start_processes(_run_process, given, devices, join=False, start_method=method)
        try:
            while started.sentinels:
                wait(started.sentinels)
                killed = [p.exitcode for p in started.processes if (p.exitcode or 0) < 0]
                started.join(grace_period=_SECONDS_TO_STOP)
        except ProcessException:
            # The first failure counts: those after it are its echoes.
            told = sorted(Path(meeting).glob("*.failure"), key=lambda path: path.stat().st_mtime_ns)
            if told and not killed:
                raise pickle.loads(told[0].read_bytes()) from None
            raise RunError(
                f"One of the run's processes ended with status {[*killed, 1][0]}; -9 often means "
                "that the machine ran out of memory. The checkpoints are kept, and train "
                "resume=RUN_DIR goes on."
            ) from None
        finally:
            for process in started.processes:
                process.terminate()
            for process in started.processes:
                process.join(_SECONDS_TO_STOP)
                process.kill()
        return pickle.loads(Path(meeting, "0.result").read_bytes())


def _run_process(
    local_rank: int,
    work: Callable[[], Any],
    settings: Mapping[str, Any],
    variables: dict[str, str],
    threads: int,
    meeting: Path,
) -> None:
    """Do the work as one process, and leave its result or its failure in `meeting`."""
    signals.follow_the_parent()  # the lock on the folder ends with it, and then none may write
    os.environ.clear()
    os.environ.update(variables, RANK=str(local_rank), LOCAL_RANK=str(local_rank), GROUP_RANK="0")
    multiprocessing.set_start_method(None, force=True)  # loaders start theirs in the usual way
    torch.set_num_threads(threads)
    with command.messages(), signals.stopping_on_signals():
        try:
            with process_group(settings, f"file://{meeting / 'group'}"), naming_memory_settings():
                (meeting / f"{local_rank}.result").write_bytes(pickle.dumps(work()))
        except (Exception, signals.Terminated) as error:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            if not isinstance(error, InputError | RunError | signals.Terminated):
                error = RuntimeError(f"In process {local_rank}:\n{traceback.format_exc()}")
            (meeting / f"{local_rank}.failure").write_bytes(pickle.dumps(error))
            for loader_worker in multiprocessing.active_children():
                loader_worker.kill()
            os._exit(1)  # an orderly exit could wait for a process that is gone
