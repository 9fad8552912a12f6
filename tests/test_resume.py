import os
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from hmer_pll import train
from hmer_pll.hmer.module import FormulaModule
from tests.helpers import TINY, history, results, same_weights, weights

MEASURED = ("train_seconds", "peak_memory_mb")


def computed(folder):
    return [{k: v for k, v in row.items() if k not in MEASURED} for row in history(folder)]


@pytest.mark.parametrize("epoch", [0, 1])
def test_a_stopped_run_ends_as_one_left_alone(run, finished, data_dir, monkeypatch, epoch):
    def stop(self, outputs, batch, batch_idx):
        if (self.current_epoch, batch_idx) == (epoch, 2):
            raise KeyboardInterrupt

    on_sigint = signal.getsignal(signal.SIGINT)
    with monkeypatch.context() as patch:
        patch.setattr(FormulaModule, "on_train_batch_end", stop)
        assert run(train, *TINY, "run_dir=r").status == 130
    signal.signal(signal.SIGINT, on_sigint)  # Lightning ignores it from then on
    data_dir.rename("moved")
    assert run(train, "resume=r", "data_dir=moved").status == 0
    assert same_weights(weights("r"), weights(finished))
    assert computed("r") == computed(finished)
    assert results("r")["metrics"] == results(finished)["metrics"]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_gives_its_status_and_the_command_that_resumes(data_dir, stop, status):
    endless = "trainer.max_epochs=9999", "trainer.max_time=00:00:01:00"
    command = [sys.executable, "-m", "hmer_pll.train", *TINY, *endless, "run_dir=r"]
    # A shell's background job ignores SIGINT, and its children inherit that.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, encoding="utf-8", preexec_fn=listen
    ) as process:
        next(line for line in process.stderr if "epoch 1: " in line)
        process.send_signal(stop)
        rest = process.stderr.read()
    assert process.returncode == status
    assert f"python -m hmer_pll.train resume={Path('r').absolute()}" in rest
    assert "Traceback" not in rest


def test_a_finished_run_is_left_as_it_is_or_made_longer(run, finished):
    shutil.copytree(finished, "r")
    assert run(train, "resume=r").status == 0
    assert results("r") == results(finished)
    assert run(train, "resume=r", "trainer.max_epochs=3").status == 0
    assert history("r")[:2] == history(finished)
    assert results("r")["epochs"] == 3


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("trainer.max_epochs=1", "has done 2 epochs"),
        ("trainer.max_epoch=5", "max_epoch"),
        ("data.batch_size=2", "another run"),
        ("seed=1", "seed"),
    ],
)
def test_what_a_resume_cannot_change(run, finished, setting, words):
    shutil.copytree(finished, "r")
    run(train, "resume=r", setting).assert_refused(words)
    assert Path("r/config.yaml").read_bytes() == (finished / "config.yaml").read_bytes()


@pytest.mark.parametrize("target", ["subprocess.run", "hmer_pll.runtime.shell.subprocess.run"])
def test_a_stored_config_cannot_name_foreign_code(run, finished, target):
    config = Path(shutil.copytree(finished, "r"), "config.yaml")
    text = config.read_text("utf-8").replace("hmer_pll.runtime.tracking.Tracker", target)
    config.write_text(text, "utf-8")
    run(train, "resume=r").assert_refused(target, "trust=")


def test_a_folder_that_is_no_run(run):
    run(train, "resume=.").assert_refused("config.yaml", "a folder that train made")
