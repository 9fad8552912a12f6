import multiprocessing
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

from hmer_pll import predict
from hmer_pll.core.compute.cores import workers_for
from hmer_pll.core.errors import InputError, RunError, require
from hmer_pll.runtime.inference.bulk.workers import in_workers
from tests.helpers import EXAMPLE, ROOT

SLEEPING = """
import functools, time
from hmer_pll.runtime.inference.bulk.workers import in_workers
build = functools.partial(functools.partial, time.sleep)
for _ in in_workers(build, iter([0, 600, 600]), 2, spawn=False):
    print(flush=True)
"""


def doing(function, jobs, spawn=False):
    return in_workers(partial(partial, function), iter(jobs), 2, spawn)


@pytest.mark.parametrize("spawn", [False, True])
def test_results_keep_their_order(spawn):
    jobs = [range(3_000_000), *map(range, range(30))]
    assert list(doing(sum, jobs, spawn)) == list(map(sum, jobs))


def test_little_is_begun_behind_a_slow_job_and_a_stop_ends_the_workers():
    jobs, before = iter([0.3, *[0] * 5, *[600] * 94]), multiprocessing.active_children()
    next(results := doing(time.sleep, jobs))
    results.close()
    assert len(list(jobs)) == 94
    assert set(multiprocessing.active_children()) <= set(before)


def test_a_workers_refusal_and_its_death_are_messages():
    with pytest.raises(InputError, match="a is 1"):
        list(doing(partial(require, setting="a", value=1, expected="2"), [True, False]))
    with pytest.raises(RunError, match="fewer --workers"):
        list(doing(os._exit, [1]))


def test_workers_end_with_a_command_that_is_killed():
    arguments = [sys.executable, "-c", SLEEPING]
    with subprocess.Popen(arguments, cwd=ROOT, stdout=subprocess.PIPE) as command:
        command.stdout.readline()
        assert len(psutil.Process(command.pid).children(recursive=True)) >= 2
        command.kill()
        command.communicate(timeout=60)  # the pipe is open while any of them lives


def test_only_a_large_job_gets_workers(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(4), raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 4)
    assert list(map(workers_for, (1, 3, 4, 1000))) == [1, 1, 2, 4]


def test_workers_give_what_one_process_does(run):
    Path("in").mkdir()
    for name, content in (("a", EXAMPLE.read_bytes()), ("b", b"broken")):
        Path(f"in/{name}.jpg").write_bytes(content)
    one, two = (run(predict, "in", "--batch-size", 1, "--workers", n) for n in (1, 2))
    assert one == two and one.status == 1 and one.out.startswith("a\t")
