"""Running a command in a process of its own, without paying for PyTorch's import each time."""

import multiprocessing
import os
import signal
import sys
import time
from pathlib import Path

import psutil
import pytest

from hmer_pll import train
from hmer_pll.runtime.cli import command
from hmer_pll.runtime.training.launch import processes

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals and a fork server")


def start_train(*arguments, variables=None, prepare=None, log="train.log"):
    """It leads a process group, as a shell's job does. All its output goes to `log`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(processes._SLOW_IMPORTS)
    Path(log).write_text("")
    environment = os.environ | (variables or {})
    process = context.Process(target=_main, args=(arguments, environment, prepare, log))
    process.start()
    return process


def _main(arguments, environment, prepare, log):
    os.setsid()
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    multiprocessing.set_start_method(None, force=True)
    stream = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(stream, 1)
    os.dup2(stream, 2)
    if prepare:
        prepare()
    sys.exit(command.run(train.main, arguments))


def status_of(process):
    process.join(120)
    process.kill()
    return process.exitcode


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def wait_for_words(process, words, log="train.log"):
    wait_until(lambda: words in Path(log).read_text("utf-8") or not process.is_alive())
    assert process.is_alive(), Path(log).read_text("utf-8")


def family(process):
    return psutil.Process(process.pid).children(recursive=True)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
