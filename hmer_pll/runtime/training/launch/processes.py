"""Spreading one job over this machine's devices, with a process for each.

Lightning would run the whole command again in every process, sweep and all. Here the command's own
process stays out of the training. It hands the finished configuration to the others, and so is
free to answer a signal at once, to stop all when one fails, and to go on with a sweep's next job.
"""

import _thread
import multiprocessing
import os
import signal
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, TypeVar

import torch

from hmer_pll.core.distributed import rank, world_size
from hmer_pll.core.errors import InputError, RunError
from hmer_pll.runtime.cli import command
from hmer_pll.runtime.training.callbacks.memory import naming_memory_settings
from hmer_pll.runtime.training.launch.cluster import group
from hmer_pll.runtime.training.trainer import build_trainer

T = TypeVar("T")

_SECONDS_TO_STOP = 10
# A fork server imports these once, for every process of every job.
_SLOW_IMPORTS = ["lightning.pytorch", "torch._dynamo", "matplotlib.figure"]


def spread(work: Callable[[], T], settings: Mapping[str, Any]) -> T | None:
    """Run `work` on each of the trainer's devices. Only the first process gets the result."""
    devices = build_trainer(settings).num_devices
    if devices == 1 or world_size() > 1:
        with naming_memory_settings():
            result = work()
        return None if rank() else result

    context: Any = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
    context.set_forkserver_preload(_SLOW_IMPORTS)
    threads = max(torch.get_num_threads() // devices, 1)
    workers: dict[Connection, BaseProcess] = {}
    with tempfile.TemporaryDirectory() as meeting:
        try:
            for place in range(devices):
                places = {"RANK": place, "LOCAL_RANK": place, "GROUP_RANK": 0}
                places |= {"WORLD_SIZE": devices, "LOCAL_WORLD_SIZE": devices}
                variables = os.environ | {name: str(value) for name, value in places.items()}
                ours, theirs = context.Pipe()
                address = f"file://{Path(meeting, 'group')}"
                worker = context.Process(
                    target=_serve, args=(work, variables, threads, address, theirs)
                )
                worker.start()
                theirs.close()
                workers[ours] = worker
            return _first_result(workers)
        finally:
            _stop(workers)


def _first_result(workers: Mapping[Connection, BaseProcess]) -> Any:
    """Waits for all. The first failure is raised: those after it are its echoes."""
    results: dict[Connection, Any] = {}
    while waiting := [line for line in workers if line not in results]:
        ready = wait([*waiting, *(workers[line].sentinel for line in waiting)])
        for line in waiting:
            if line in ready or workers[line].sentinel in ready:
                results[line] = _receive(line, workers[line])
        failures = [result for result in results.values() if isinstance(result, BaseException)]
        if failures:
            raise min(failures, key=lambda failure: isinstance(failure, RuntimeError))
    return results[next(iter(workers))]


def _receive(line: Connection, worker: BaseProcess) -> Any:
    with suppress(EOFError, ConnectionError):
        if line.poll():
            return line.recv()
    worker.join()
    return RunError(
        f"One of the run's processes ended with status {worker.exitcode}; -9 often means that the "
        "machine ran out of memory. The checkpoints are kept, and train resume=RUN_DIR goes on."
    )


def _stop(workers: Mapping[Connection, BaseProcess]) -> None:
    for line in workers:
        with suppress(ConnectionError):
            line.send("stop")
    deadline = time.monotonic() + _SECONDS_TO_STOP
    for line, worker in workers.items():
        worker.join(max(deadline - time.monotonic(), 0))
        line.close()
        worker.kill()
        worker.join()


def _serve(
    work: Callable[[], Any], variables: dict[str, str], threads: int, address: str, line: Connection
) -> None:
    """The life of one process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command's process answers Ctrl-C
    os.environ.clear()
    os.environ.update(variables)
    multiprocessing.set_start_method(None, force=True)  # loaders start theirs in the usual way
    torch.set_num_threads(threads)
    outcome: Any
    with command.messages(), command.stopping_on_signals():
        try:
            threading.Thread(target=_listen, args=(line,), daemon=True).start()
            with group(address), naming_memory_settings():
                outcome = work()
        except (InputError, RunError, command.Terminated) as error:
            outcome = error
        except Exception:
            outcome = RuntimeError(f"In process {variables['RANK']}:\n{traceback.format_exc()}")
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        line.send(outcome)
        if isinstance(outcome, BaseException):
            for loader_worker in multiprocessing.active_children():
                loader_worker.kill()
            os._exit(1)  # an orderly exit could wait for a process that is gone


def _listen(line: Connection) -> None:
    """Stop when asked. When the command's process is gone, so is its lock: write nothing more."""
    with suppress(EOFError, ConnectionError):
        while line.recv():
            _thread.interrupt_main(signal.SIGTERM)
    os._exit(1)
