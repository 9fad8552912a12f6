import os
from pathlib import Path
from unittest.mock import Mock

import pytest
import yaml
from PIL import Image

from hmer_pll import evaluate, train
from hmer_pll.core.checkpoint import load_checkpoint
from hmer_pll.core.errors import InputError
from hmer_pll.core.soft_targets import momentum_at
from hmer_pll.hmer.evaluation.metrics import ReadingMetrics
from hmer_pll.hmer.module import FormulaModule
from hmer_pll.runtime.runs.run_folder import RunFolder
from hmer_pll.runtime.training import assembly
from tests.helpers import OWN_IMAGES, SHRUNK, TINY, history, results, same_weights, weights


def test_with_no_experiment_it_lists_them(run):
    outcome = run(train)
    assert outcome.status == 0
    assert all(name in outcome.out for name in ("can_demo", "can_crohme_small", "dwap_crohme"))


def test_the_runs_folder(finished):
    files = {path.relative_to(finished).as_posix() for path in finished.rglob("*.*")}
    assert files == {
        *("config.yaml", "metrics.csv", "curves.png", "results.json", "predictions/test_2014.tsv"),
        *("checkpoints/best.ckpt", "checkpoints/last.ckpt"),
        *(f"errors/test_2014{kind}.csv" for kind in ("", "_by_length", "_by_symbol")),
    }
    stored, rows = results(finished), history(finished)
    expected = {"experiment": "can_crohme_small", "model": "can", "seed": 0, "partial_rate": None}
    assert stored.items() >= (expected | {"epochs": 2, "selected_on": "val"}).items()
    assert stored["precision"] in ("32-true", "bf16-mixed")
    assert min(stored["train_images_per_second"], stored["peak_memory_mb"]) > 0
    assert stored["metrics"]["test_2014/count"] == 7
    assert [row["epoch"] for row in rows] == [1, 2]
    assert [row["train_images"] + row["val/count"] for row in rows] == [41, 41]
    assert rows[1]["train/loss"] < rows[0]["train/loss"]
    assert rows[1]["learning_rate"] < rows[0]["learning_rate"]
    with Image.open(finished / "curves.png") as picture:
        assert picture.width > picture.height > 300


def test_config_yaml_runs_it_again_in_a_new_folder(run, finished):
    for _ in range(2):
        outcome = run(train, "--config-dir", finished, "--config-name", "config")
        assert outcome.status == 0, outcome.err
    assert "exprate" in outcome.out
    assert "epoch 2" in outcome.err
    first, second = Path("outputs/can_crohme_small").iterdir()
    assert not set(first.name + second.name) & set("=,:")
    assert same_weights(weights(first), weights(finished))
    assert [path.name for path in Path().iterdir()] == ["outputs"]


def test_a_run_never_overwrites_another(run, finished):
    run(train, *TINY, f"run_dir={finished}").assert_refused("never overwrites", "resume=")


def test_odd_paths_work_as_typed(run, data_dir):
    data_dir.rename("公式 José (1) [a=b, c]")
    folder = "résultats [1] (公式) ${x}"
    assert run(train, *TINY, "data_dir=公式 José (1) [a=b, c]", f"run_dir={folder}").status == 0
    assert run(train, f"resume={folder}", "trainer.max_epochs=3").status == 0
    assert run(evaluate, f"checkpoint={folder}/checkpoints/best.ckpt").status == 0


@pytest.mark.parametrize(("select_on", "best"), [("val", 2), ("test", 1), ("last", 3)])
def test_what_picks_the_checkpoint(run, data_dir, monkeypatch, select_on, best):
    val, test = iter([0.1, 0.3, 0.2]), iter([0.3, 0.1, 0.2, 0.5])
    compute = ReadingMetrics.compute

    def scripted(self):
        scores = compute(self)
        script = test if scores["count"] == 7 else val
        return scores | {"exprate": scores["exprate"].new_tensor(next(script))}

    monkeypatch.setattr(ReadingMetrics, "compute", scripted)
    settings = f"select_on={select_on}", "trainer.max_epochs=3", "data.val_fraction=0.25"
    outcome = run(train, *TINY, *settings, "run_dir=run")
    assert load_checkpoint(Path("run/checkpoints/best.ckpt"))["origin"]["epoch"] == best
    assert same_weights(weights("run", "best"), weights("run")) == (best == 3)
    assert (results("run")["selected_on"], results("run")["best_epoch"]) == (select_on, best)
    assert results("run")["metrics"]["val/exprate"] == [0.1, 0.3, 0.2][best - 1]
    assert ("picked on test_2014" in outcome.out) == (select_on == "test")
    assert ("test_2014/exprate" in history("run")[0]) == (select_on == "test")


@pytest.mark.parametrize("select_on", ["test", "last"])
def test_with_no_validation_set(run, data_dir, select_on):
    assert (
        run(train, *TINY, "data.val_fraction=0", f"select_on={select_on}", "run_dir=r").status == 0
    )
    assert history("r")[0]["train_images"] == 41


def test_the_demo_draws_its_own_formulas_where_it_cannot_download(run, server):
    sizes = "fallback_data.train_size=40", "fallback_data.test_size=12"
    outcome = run(
        train, "experiment=can_demo", *SHRUNK, *sizes, f"data.url={server.url}/x", "run_dir=r"
    )
    assert outcome.status == 0, outcome.err
    assert "CC BY-NC-SA" in outcome.err
    stored = results("r")
    for shown in (outcome.out, outcome.err, " ".join(stored["notes"])):
        assert "synthetic" in shown
        assert "at most 10 tokens" in shown
    assert stored["data"] == "drawn_formulas"
    assert {name.split("/")[0] for name in stored["metrics"]} == {"val", "test_drawn"}
    assert run(train, "resume=r", "data_dir=data").status == 0
    best = "checkpoint=r/checkpoints/best.ckpt"
    assert run(evaluate, best, "data_dir=data", "run_dir=again").status == 0
    assert results("again")["metrics"].items() < stored["metrics"].items()


def test_a_time_limit_ends_training_and_the_run_is_still_scored(run, data_dir):
    run(train, *TINY, "trainer.max_time=00:00:00:00").assert_refused("max_time", "above 0")
    limits = "trainer.max_time=00:00:00:01", "trainer.max_epochs=200"
    assert run(train, *TINY, *limits, "trainer.accumulate_grad_batches=2", "run_dir=r").status == 0
    assert results("r")["epochs"] < 200
    assert {"val/exprate", "test_2014/exprate"} < results("r")["metrics"].keys()


def test_the_demo_does_not_cover_up_broken_data(run, data_dir):
    (data_dir / "crohme" / "train_images.pkl").write_bytes(b"")
    run(train, "experiment=can_demo", *SHRUNK).assert_refused("cut off")


def test_the_papers_recipe_on_a_cpu_says_how_long_it_takes(run, data_dir):
    cut = "trainer.max_epochs=1", "trainer.limit_train_batches=1", "model.max_tokens=3"
    outcome = run(train, "experiment=can_crohme", "trainer=cpu", "logger=none", *cut, "run_dir=r")
    assert outcome.status == 0, outcome.err
    for words in ("will take about", "experiment=can_crohme_small", "experiment=can_demo"):
        assert words in outcome.err


def test_init_from_starts_at_a_checkpoints_weights(run, finished, data_dir):
    start = f"init_from={finished / 'checkpoints' / 'last.ckpt'}"
    assert run(train, *TINY, start, "optimizer.lr=0", "seed=5", "run_dir=r").status == 0
    name = "network.decoder.output.weight"
    assert weights("r")[name].equal(weights(finished)[name])
    run(train, *TINY, start, "model=dwap").assert_refused("do not fit", "counting")


def test_a_loss_that_is_not_finite_ends_the_run_with_1(run, data_dir, monkeypatch):
    losses = FormulaModule.losses

    def spoilt(self, batch):
        return {"loss": losses(self, batch)["loss"] / (1 - self.current_epoch)}

    monkeypatch.setattr(FormulaModule, "losses", spoilt)
    outcome = run(train, *TINY, "run_dir=r")
    assert outcome.status == 1
    assert "The loss is inf in epoch 2, on the samples f0_" in outcome.err
    assert load_checkpoint(Path("r/checkpoints/last.ckpt"))["origin"]["epoch"] == 1
    assert yaml.safe_load(Path("r/config.yaml").read_bytes())["trainer"]["max_epochs"] == 2


def test_frozen_norm_keeps_the_statistics_of_the_epochs_before_it(run, data_dir):
    for name, share in (("free", 0), ("frozen", 0.5)):
        assert run(train, *TINY, f"model.frozen_norm={share}", f"run_dir={name}").status == 0
    free, frozen = weights("free"), weights("frozen")
    counters = [name for name in free if name.endswith("num_batches_tracked")]
    assert {(free[name] / frozen[name]).item() for name in counters} == {2}


@pytest.mark.parametrize(
    ("experiment", "kept"), [("can_demo", True), ("can_crohme", False), ("reader", False)]
)
def test_compiled_code_is_kept_only_where_shapes_recur(run, monkeypatch, experiment, kept):
    """The reader's would grow by 5 GB in each process."""
    monkeypatch.setattr(os, "environ", os.environ.copy())
    os.environ.pop("ONEDNN_PRIMITIVE_CACHE_CAPACITY", None)
    monkeypatch.setattr(
        "hmer_pll.runtime.training.run.assemble", Mock(side_effect=InputError("Far enough."))
    )
    run(train, f"experiment={experiment}", "run_dir=r").assert_refused("Far enough")
    assert ("ONEDNN_PRIMITIVE_CACHE_CAPACITY" in os.environ) == kept


def test_the_length_and_the_momentum_follow_the_size_of_a_users_set(
    run, class_folders, monkeypatch
):
    settings = [s for s in OWN_IMAGES if "max_epochs" not in s]
    settings += [
        f"data.images={class_folders / 'train'}",
        "partial_rate=0.2",
        "+trainer.max_steps=1",
    ]
    for seen, epochs, momentum in ((760_000, 80, 0.9), (48 * 160, 48, 0.55), (160, 16, 0.2)):
        monkeypatch.setattr(assembly, "_SEEN", seen)
        for _ in range(2):  # a sweep that is started again knows its job
            outcome = run(train, "-m", *settings, f"hydra.sweep.dir={epochs}")
            assert outcome.status == 0, outcome.err
        stored = RunFolder(Path(f"{epochs}/run")).read_config()
        assert stored["trainer"]["max_epochs"] == epochs
        assert momentum_at(stored["model"]["target_momentum"], 0, epochs) == pytest.approx(momentum)
