"""Doing jobs in several processes, with the results in order.

The standard pools will not do: one cannot be stopped in mid-job, and the other waits for ever on a
worker that has run out of memory.
"""

import itertools
import multiprocessing
import os
import sys
from collections.abc import Callable, Generator, Iterator
from multiprocessing.connection import wait
from typing import Any, TypeVar, cast

from hmer_pll.core.errors import InputError, RunError
from hmer_pll.runtime.cli.signals import follow_the_parent

Job = TypeVar("Job")
Result = TypeVar("Result")

_AHEAD = 3  # jobs a worker: what waits behind a slow job is lost if the process is killed


def in_workers(
    build: Callable[[], Callable[[Job], Result]], jobs: Iterator[Job], count: int, spawn: bool
) -> Generator[Result, None, None]:
    """Yield each job's result. Each worker calls `build` once, for the function that does one."""
    context: Any = multiprocessing.get_context("spawn" if spawn else None)
    workers, busy, done = {}, dict[Any, int](), dict[int, Any]()
    try:
        for _ in range(count):
            ours, theirs = context.Pipe()
            with theirs:
                (worker := context.Process(target=_work, args=(build, theirs), daemon=True)).start()
            workers[ours] = worker
        for turn in itertools.count():
            while turn not in done:
                idle = list(workers.keys() - busy)[: _AHEAD * count - len(busy) - len(done)]
                for pipe, job in zip(idle, jobs, strict=False):
                    busy[pipe] = turn + len(busy) + len(done)
                    pipe.send(job)
                if not busy:
                    return
                for pipe in cast(list[Any], wait(busy)):
                    done[busy.pop(pipe)] = pipe.recv()
            if isinstance(result := done.pop(turn), InputError):
                raise result
            yield result
    except (EOFError, ConnectionError) as error:
        raise RunError("A worker has died. If memory ran out, ask for fewer --workers.") from error
    finally:
        for worker in workers.values():
            worker.kill()
            worker.join()


def _work(build: Callable[[], Callable[[Any], Any]], pipe: Any) -> None:
    follow_the_parent()
    os.environ["OMP_NUM_THREADS"] = "1"
    if torch := sys.modules.get("torch"):  # forked, so it would wait for its parent's threads
        torch.set_num_threads(1)
    work = build()
    while True:
        try:
            pipe.send(work(pipe.recv()))
        except InputError as error:
            pipe.send(error)
