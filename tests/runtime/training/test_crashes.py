"""Whatever stops a run, it says so, keeps its checkpoints and leaves nothing running."""

import errno
import itertools
import json
import multiprocessing.util
import os
import random
import shutil
import signal
import time
from functools import partial
from pathlib import Path

import pytest
import torch
from torch.utils.data.dataloader import _MultiProcessingDataLoaderIter

from hmer_pll import train
from hmer_pll.core.errors import RunError
from hmer_pll.core.muon import Muon
from hmer_pll.runtime.cli import command
from hmer_pll.runtime.training.callbacks.memory import naming_memory_settings
from tests.apart import family, has_ended, posix, start_train, status_of, wait_for_words, wait_until
from tests.helpers import TINY, TINY_PAPI, assert_same_run, history, weights
from tests.spies import SPIED

ENDLESS = (*TINY, "trainer.max_epochs=9999", "trainer.max_time=00:00:05:00", "run_dir=r")
# In a step; with a file written and not renamed; between two files.
MOMENTS = {"step": (Muon, "step"), "writing": (os, "fsync"), "renamed": (Path, "unlink")}


def kill_at(moment, calls):
    owner, name = MOMENTS[moment]
    original, made = getattr(owner, name), itertools.count(1)

    def deadly(*arguments, **keywords):
        if next(made) == calls:
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*arguments, **keywords)

    setattr(owner, name, deadly)


@posix
def test_twenty_kills_change_nothing(run, cifar_dir):
    settings = *TINY_PAPI, "trainer.max_epochs=14", "optimizer.lr=0.2"
    assert run(train, *settings, "run_dir=alone").status == 0
    rng, half_written = random.Random(0), 0
    arguments = *settings, "run_dir=r"
    for moment in itertools.islice(itertools.cycle(MOMENTS), 20):
        process = start_train(*arguments, prepare=partial(kill_at, moment, rng.randint(1, 7)))
        assert status_of(process) == -signal.SIGKILL, Path("train.log").read_text()
        half_written += any(Path("r/checkpoints").glob(".*.partial"))
        arguments = ("resume=r",)
    assert half_written > 0
    assert 2 < len(history("r")) < 14
    assert run(train, "resume=r").status == 0
    assert_same_run("r", "alone")
    assert list(Path("r").rglob(".*")) == []


@posix
@pytest.mark.parametrize("trainer", ["cpu", "ddp_cpu"])
@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_gives_its_status_and_the_command_that_resumes(data_dir, trainer, stop, status):
    process = start_train(*ENDLESS, f"trainer={trainer}", "data.num_workers=1")
    wait_for_words(process, "epoch 1: ")
    others = family(process)
    # A terminal sends Ctrl-C to the whole group; kill(1) reaches the first process alone.
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    assert status_of(process) == status
    output = Path("train.log").read_text("utf-8")
    assert output.count(f"python -m hmer_pll.train resume={Path('r').absolute()}") == 1
    assert "Traceback" not in output
    wait_until(lambda: all(map(has_ended, others)))


def signal_while_a_worker_starts(stop):
    def send(_):
        os.killpg(0, stop)
        time.sleep(1)

    # The worker is forked, and has yet to enter the loop that handles signals for it.
    multiprocessing.util.register_after_fork(os, send)
    _MultiProcessingDataLoaderIter._reset = lambda *_, **__: time.sleep(60)


@posix
@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_while_a_loader_starts_stops_the_whole_sweep(data_dir, stop, status):
    sweep = "-m", *TINY, "seed=0,1", "data.num_workers=1", "hydra.sweep.dir=s"
    process = start_train(*sweep, prepare=partial(signal_while_a_worker_starts, stop))
    assert status_of(process) == status
    output = Path("train.log").read_text("utf-8")
    assert "To go on with the whole sweep" in output
    assert "Traceback" not in output
    assert not Path("s/seed-1").exists()


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_that_falls_into_a_destructor_is_not_lost(stop, status):
    class Doomed:
        def __del__(self):
            signal.raise_signal(stop)

    def main(_):
        Doomed()
        for _ in range(1000):
            time.sleep(0.01)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    assert command.run(main, []) == status
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_waits_until_multiprocessing_has_built_a_finalizer(stop, status):
    class Signalling(dict):
        def __bool__(self):  # `Finalize` asks this of its keywords, halfway through
            signal.raise_signal(stop)
            return False

    def main(_):
        built.append(multiprocessing.util.Finalize(main, int, kwargs=Signalling()))
        time.sleep(10)

    built, previous = [], signal.signal(signal.SIGINT, signal.default_int_handler)
    assert command.run(main, []) == status
    signal.signal(signal.SIGINT, previous)
    assert built[0].still_active()


@posix
def test_a_folder_is_in_use_until_its_command_ends(run, data_dir):
    process = start_train(*ENDLESS, "data.num_workers=1")
    wait_for_words(process, "epoch 1: ")
    run(train, "resume=r").assert_refused("in use")
    run(train, *ENDLESS).assert_refused("in use")
    wait_until(lambda: family(process))
    process.kill()  # a loader's worker outlives this by some seconds, and must not hold the lock
    process.join()
    run(train, "resume=r", "data.batch_size=1").assert_refused("another run")


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EACCES])
def test_a_checkpoint_that_cannot_be_written(run, finished, monkeypatch, code):
    shutil.copytree(finished, "r")
    step = Muon.step

    def refuse(_):
        raise OSError(code, os.strerror(code))

    def step_on_a_bad_disk(self, closure=None):
        patch.setattr(os, "fsync", refuse)
        return step(self, closure)

    with monkeypatch.context() as patch:
        patch.setattr(Muon, "step", step_on_a_bad_disk)
        outcome = run(train, "resume=r", "trainer.max_epochs=3")
    outcome.assert_refused("Cannot write", "last.ckpt", os.strerror(code), "train resume=")
    last = Path("checkpoints/last.ckpt")
    assert ("r" / last).read_bytes() == (finished / last).read_bytes()
    assert Path("r/results.json").read_bytes() == (finished / "results.json").read_bytes()
    assert run(train, "resume=r").status == 0


@pytest.mark.parametrize(
    ("fault", "trainer", "words"),
    [
        ("nan", "cpu", "The loss is nan in epoch 2"),
        ("nan", "ddp_cpu", "The loss is nan in epoch 2"),
        ("memory", "cpu", "data.batch_size"),
        pytest.param("kill", "ddp_cpu", "ended with status -9", marks=posix),
    ],
)
def test_a_failing_step_keeps_the_last_good_checkpoint(
    run, cifar_dir, monkeypatch, fault, trainer, words
):
    monkeypatch.setenv("SPY_FAULT", f"{fault},2")
    outcome = run(train, *SPIED["papi"], f"trainer={trainer}", "run_dir=r")
    assert (outcome.status, words in outcome.err) == (1, True), outcome.err
    if fault == "memory":
        assert json.loads(Path("struck.json").read_text())[0] in outcome.err
    if fault == "nan":
        assert ", ".join(json.loads(Path("struck.json").read_text())) in outcome.err
    assert len(history("r")) == 1
    assert all(value.isfinite().all() for value in weights("r").values())


def test_a_bug_in_one_process_shows_its_own_traceback(run, cifar_dir, monkeypatch):
    monkeypatch.setenv("SPY_FAULT", "bug,1")
    with pytest.raises(RuntimeError, match=r"(?s)In process 1:.*spies\.py.*a bug"):
        run(train, *SPIED["papi"], "trainer=ddp_cpu")


def test_weights_spoilt_by_an_epochs_last_step_are_not_saved(run, cifar_dir, monkeypatch):
    step, steps = Muon.step, itertools.count(1)

    def spoiling(self, closure=None):
        step(self, closure)
        if next(steps) == 10:
            self.param_groups[0]["params"][0].data.fill_(torch.inf)

    monkeypatch.setattr(Muon, "step", spoiling)
    outcome = run(train, *TINY_PAPI, "run_dir=r")
    assert (outcome.status, "no longer finite after epoch 2" in outcome.err) == (1, True)
    assert all(value.isfinite().all() for value in weights("r").values())


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB."),
        MemoryError(),
        RuntimeError("DataLoader worker (pid 7) is killed by signal: Killed."),
    ],
)
def test_each_way_of_running_out_of_memory_names_the_settings(error):
    with pytest.raises(RunError, match=r"data\.batch_size"), naming_memory_settings():
        raise error
