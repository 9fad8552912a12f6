import json
import shutil
from pathlib import Path

import pytest
from lightning.pytorch.callbacks import Timer

from hmer_pll import train
from hmer_pll.core.checkpoint import load_checkpoint
from hmer_pll.hmer.callbacks import FormulaCallback
from hmer_pll.runtime.cli.signals import Terminated
from hmer_pll.runtime.report.runs import find_runs
from tests.helpers import TINY, TINY_PAPI, assert_same_run, history, results
from tests.spies import SPIED, steps_of

UNTIMED = {"test_images_per_second": None}


def stopped(run, monkeypatch, epoch, *arguments):
    with monkeypatch.context() as patch:
        patch.setenv("SPY_FAULT", f"stop,{epoch}")
        outcome = run(train, *arguments)
    assert outcome.status == 143, outcome.err
    return outcome


@pytest.mark.parametrize(
    ("model", "trainer", "workers"),
    [
        *(("can", "cpu", 2), ("can", "ddp_cpu", 0), ("ambiguous", "cpu", 0)),
        *(("ambiguous", "ddp_cpu", 0), ("papi", "cpu", 0), ("papi", "ddp_cpu", 2)),
        ("pico", "ddp_cpu", 0),
    ],
)
def test_a_stopped_run_ends_as_one_left_alone(
    run, data_dir, cifar_dir, monkeypatch, model, trainer, workers
):
    settings = *SPIED[model], f"trainer={trainer}", "trainer.max_epochs=4"
    assert run(train, *settings, "run_dir=alone").status == 0
    own = f"data.num_workers={workers}", "run_dir=r"
    assert "trust=[tests]" in stopped(run, monkeypatch, 3, *settings, *own).err
    assert len(history("r")) == 2
    assert run(train, "resume=r", "trust=[tests]").status == 0
    assert_same_run("r", "alone")


def test_from_its_first_epoch_with_the_data_moved(run, finished, data_dir, monkeypatch):
    stopped(run, monkeypatch, 1, *SPIED["can"], "run_dir=r")
    data_dir.rename("moved")
    assert run(train, "resume=r", "data_dir=moved", "trust=tests").status == 0
    assert_same_run("r", finished)


@pytest.mark.parametrize("epoch", [1, 2])
def test_an_epoch_that_the_time_limit_cut_is_finished_later(
    run, finished, data_dir, monkeypatch, epoch
):
    def time_is_up(self, trainer):
        trainer.should_stop = trainer.global_step == (epoch - 1) * trainer.num_training_batches + 2

    monkeypatch.setattr(Timer, "_check_time_remaining", time_is_up)
    outcome = run(train, *TINY, "trainer.max_time=00:01:00:00", "run_dir=r")
    assert f"after {epoch - 1} whole epochs of 2" in outcome.out
    assert history("r")[-1]["train_images"] < history(finished)[0]["train_images"]
    assert run(train, "resume=r", "trainer.max_time=null").status == 0
    assert_same_run("r", finished)


def time_is_up_after(steps, monkeypatch):
    def check(self, trainer):
        self.checks = vars(self).get("checks", -1) + 1  # the first comes before any step
        trainer.should_stop = self.checks >= steps

    monkeypatch.setattr(Timer, "_check_time_remaining", check)


@pytest.mark.parametrize(
    ("settings", "starts"),
    [
        ([], 4),  # of 3, 3, 3 and 1 steps
        (["trainer.limit_train_batches=0.8"], 3),
        (["trainer.accumulate_grad_batches=2"], 3),
    ],
)
def test_a_sweep_whose_time_limit_is_below_an_epoch_gets_to_its_end(
    run, cifar_dir, monkeypatch, settings, starts
):
    assert run(train, *TINY_PAPI, *settings, "run_dir=alone").status == 0
    time_is_up_after(3, monkeypatch)
    sweep = "-m", *TINY_PAPI, *settings, "trainer.max_time=00:01:00:00", "hydra.sweep.dir=s"
    for _ in range(starts):
        outcome = run(train, *sweep)
        assert (outcome.status, "finished already" in outcome.err) == (0, False), outcome.err
    assert_same_run("s/run", "alone")
    assert "finished already" in run(train, *sweep).err


def test_two_processes_go_on_from_the_middle_of_an_epoch(run, data_dir):
    settings = *TINY, "trainer=ddp_cpu", "trainer.max_epochs=1"
    assert run(train, *settings, "run_dir=alone").status == 0
    assert run(train, *settings, "+trainer.max_steps=2", "run_dir=r").status == 0
    assert results("r")["whole_epochs"] == 0
    assert run(train, "resume=r", "trainer.max_steps=-1").status == 0
    assert_same_run("r", "alone")


def test_a_job_that_the_first_release_cut_short_is_resumed(run, cifar_dir, monkeypatch):
    sweep = "-m", *TINY_PAPI, "trainer.max_time=00:01:00:00", "hydra.sweep.dir=s"
    time_is_up_after(7, monkeypatch)
    assert run(train, *sweep).status == 0
    stored = {key: value for key, value in results("s/run").items() if key != "whole_epochs"}
    assert stored["epochs"] == 2
    Path("s/run/results.json").write_text(json.dumps(stored))
    assert run(train, *sweep).status == 0
    assert history("s/run")[1]["train_images"] == 160


def test_finished_files_stay_until_their_replacements_exist(run, data_dir, monkeypatch):
    def finished_files():
        names = "results.json", "checkpoints/best.ckpt", "predictions/test_2014.tsv"
        return [path.exists() and path.read_bytes() for path in (Path("r", n) for n in names)]

    def terminate(*_):
        raise Terminated

    assert (
        run(train, *SPIED["can"], "select_on=last", "trainer.max_epochs=1", "run_dir=r").status == 0
    )
    before = finished_files()
    longer = "resume=r", "trust=tests", "trainer.max_epochs=3"
    stopped(run, monkeypatch, 3, *longer)
    assert (finished_files(), len(history("r"))) == (before, 2)
    assert [len(found.history) for found in find_runs([Path("r")])] == [1]
    with monkeypatch.context() as patch:
        patch.setattr(FormulaCallback, "calibrate", terminate)
        assert run(train, *longer).status == 143
    assert finished_files() == before
    assert run(train, *longer).status == 0
    assert load_checkpoint(Path("r/checkpoints/best.ckpt"))["origin"]["epoch"] == 3


def test_a_run_whose_last_checkpoint_was_deleted_is_not_overwritten(run, finished):
    shutil.copytree(finished, "r", ignore=shutil.ignore_patterns("last.ckpt"))
    run(train, "resume=r", "trainer.max_epochs=1").assert_refused("last.ckpt is gone", "init_from=")
    assert results("r") | UNTIMED == results(finished) | UNTIMED


def test_the_last_checkpoint_alone_brings_back_an_earlier_best_one(run, cifar_dir):
    only_the_second = "trainer.max_epochs=3", "+trainer.check_val_every_n_epoch=2"
    assert run(train, *TINY_PAPI, *only_the_second, "run_dir=alone").status == 0
    kept = ("config.yaml", "checkpoints", "last.ckpt")
    shutil.copytree("alone", "r", ignore=lambda _, names: set(names) - set(kept))
    assert run(train, "resume=r").status == 0
    assert load_checkpoint(Path("r/checkpoints/best.ckpt"))["origin"]["epoch"] == 2
    assert results("r") | UNTIMED == results("alone") | UNTIMED
    for name in ("checkpoints/best.ckpt", "metrics.csv", "training_labels.csv"):
        assert Path("r", name).read_bytes() == Path("alone", name).read_bytes()


def test_a_sweep_started_again_does_only_what_is_left(run, cifar_dir, monkeypatch):
    sweep = "-m", *SPIED["papi"], "trainer.max_epochs=1,3,2"
    outcome = stopped(run, monkeypatch, 3, *sweep)
    (folder,) = Path("outputs/papi_cifar10_small").iterdir()
    assert outcome.err.splitlines()[-1].endswith(f"hydra.sweep.dir={folder.absolute()}")

    before = len(steps_of(0))
    outcome = run(train, *sweep, f"hydra.sweep.dir={folder}", "trainer.max_time=00:01:00:00")
    assert (outcome.status, outcome.out.count("covering_rate")) == (0, 3), outcome.err
    assert [step["epoch"] for step in steps_of(0)[before::5]] == [3, 1, 2]
    assert run(train, *SPIED["papi"], "trainer.max_epochs=3", "run_dir=alone").status == 0
    assert_same_run(folder / "trainer.max_epochs-3", "alone")

    outcome = run(train, *sweep, f"hydra.sweep.dir={folder}", "optimizer.lr=0.5")
    assert (outcome.status, outcome.err.count("optimizer.lr=0.008, not 0.5")) == (2, 3)


def test_a_last_checkpoint_that_is_not_this_runs(run, finished, cifar_dir):
    assert run(train, *TINY_PAPI, "run_dir=images").status == 0
    formulas = shutil.copytree(finished, Path("formulas"))
    last = Path("checkpoints/last.ckpt")
    shutil.copy("images" / last, formulas / last)
    shutil.copy(finished / last, "images" / last)
    run(train, "resume=formulas").assert_refused("not one of a formula reader")
    run(train, "resume=images").assert_refused("not trained on this data's classes")
    (formulas / last).write_bytes((finished / last).read_bytes()[:-100])
    run(train, "resume=formulas").assert_refused("last.ckpt is cut off")


def test_a_finished_run_is_left_as_it_is_or_made_longer(run, finished):
    shutil.copytree(finished, "r")
    assert run(train, "resume=r").status == 0
    assert results("r") | UNTIMED == results(finished) | UNTIMED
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


@pytest.mark.parametrize("target", ["subprocess.run", "hmer_pll.runtime.cli.shell.subprocess.run"])
def test_a_stored_config_cannot_name_foreign_code(run, finished, target):
    config = Path(shutil.copytree(finished, "r"), "config.yaml")
    text = config.read_text("utf-8").replace("hmer_pll.core.muon.Muon", target)
    config.write_text(text, "utf-8")
    run(train, "resume=r").assert_refused(target, "trust=")


def test_a_folder_that_is_no_run(run):
    run(train, "resume=.").assert_refused("config.yaml", "a folder that train made")
