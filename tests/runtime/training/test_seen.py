"""A checkpoint knows its samples, wherever it lies and whatever they are called."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hmer_pll import calibrate, evaluate, review, train
from hmer_pll.core.checkpoint import load_checkpoint
from hmer_pll.core.data.datamodule import Mode
from hmer_pll.core.data.seen import TRAINED, packed, unpacked
from hmer_pll.hmer.data.finetuning import ReaderFiles
from hmer_pll.pll.data.candidates import Uniform
from hmer_pll.pll.data.features import FeatureFiles
from hmer_pll.pll.data.files import ImageFiles
from hmer_pll.runtime.inference import calibrating, reviewing
from hmer_pll.runtime.runs.own_data import seen_by
from tests import layouts
from tests.helpers import STORED, drawn, results, table

FORMAT_2 = STORED.with_name("format_2")
ROWS = "experiment=pll_features", "logger=none", "trainer=cpu", "trainer.max_epochs=1"


def long_formulas(count, seed=0):
    """Two short ones may be the same print."""
    return [formula for formula in drawn(count, seed) if len(formula.tokens) > 5]


def write_rows(path, numbers):
    rows = np.random.default_rng(0).normal(size=(200, 3))
    lines = (f"{','.join(map(str, rows[n]))},{'ab'[n % 2]}|c,{'ab'[n % 2]}" for n in numbers)
    Path(path).write_text("\n".join(["u,v,w,candidates,label", *lines]))
    return path


@pytest.fixture
def copied(finished):
    """A copy of a checkpoint; as renamed JPEGs, six of its training formulas and some new ones."""
    shutil.copy(finished / "checkpoints/best.ckpt", "copy.ckpt")
    data = layouts.load(root=finished.parent / "data/crohme", val_fraction=0.15)
    trained = [f for f in data.sets["train"] if len(f.tokens) > 5][:6]
    new = long_formulas(8, seed=5)
    formulas = [replace(f, name=f"old{n}") for n, f in enumerate(trained)] + new
    layouts.save_images(Path("in"), formulas, ".jpg", layouts.on_white)
    Path("labels.txt").write_text(layouts.rows(formulas))
    return sorted(formula.name for formula in new)


def test_calibrate_leaves_seen_formulas_out_and_counts_them(run, copied, monkeypatch):
    fitted = []
    monkeypatch.setattr(calibrating, "calibrate_on", lambda own, _: fitted.extend(own) or {})
    given = "--checkpoint", "copy.ckpt", "--images", "in", "--labels", "labels.txt"
    figures = json.loads(run(calibrate, *given, "--out", "new.ckpt", "--json").out)
    assert (figures["seen"], figures["count"]) == (6, len(copied))
    assert sorted(formula.name for formula in fitted) == copied


def test_review_says_how_many_labels_the_model_has_learnt(run, copied, monkeypatch):
    doubts = reviewing._doubts
    monkeypatch.setattr(reviewing, "_doubts", lambda model, samples: doubts(model, samples[:1]))
    given = "--checkpoint", "copy.ckpt", "--images", "in", "--labels", "labels.txt"
    assert "trained on 6 of these" in run(review, *given, "--out", "out").err


@pytest.mark.parametrize("search", ["beam=null", "beam=1"])
def test_evaluate_scores_seen_formulas_apart(run, copied, search):
    given = "data.test_images=in", "data.test_labels=labels.txt", "trainer=cpu", "run_dir=e"
    assert "was trained on 6" in run(evaluate, "checkpoint=copy.ckpt", search, *given).out
    metrics = results("e")["metrics"]
    assert (metrics["test_seen/count"], metrics["test_unseen/count"]) == (6, len(copied))
    assert "test_unseen/exprate" in results("e")["intervals"]
    assert [row["name"] for row in table("e/errors/test_unseen.csv")] == copied


def test_what_was_seen_passes_through_a_warm_start_and_its_resume(run):
    first = f"data.features={write_rows('a.csv', range(100))}", "data.val_fraction=0.1"
    assert "Calibrating" in run(train, *ROWS, *first, "run_dir=a").err
    second = f"data.features={write_rows('b.csv', range(50, 150))}", "data.val_fraction=0.1"
    assert run(train, *ROWS, *second, "init_from=a", "run_dir=b").status == 0
    assert run(train, "resume=b", "trainer.max_epochs=2").status == 0
    kept = [r for r in table("b/training_labels.csv") if r["split"] == "val"]
    every = f"data.test_features={write_rows('all.csv', range(200))}"
    assert run(evaluate, "checkpoint=b", every, "trainer=cpu", "run_dir=e").status == 0
    counts = {key: value for key, value in results("e")["metrics"].items() if "/count" in key}
    validated = counts["test_validated/count"]
    assert (counts["test_seen/count"], counts["test_unseen/count"]) == (150 - validated, 50)
    assert 5 < len(kept) <= validated  # so none of them was ever trained on
    again = *ROWS, first[0], "data.val_fraction=0.1", "select_on=val", "run_dir=d"
    assert run(train, *ROWS, first[0], "data.val_fraction=0", "run_dir=c").status == 0
    run(train, *again, "init_from=c").assert_refused("Add samples that init_from was not trained")


def warm(make, first, **settings):
    """The data of a run that starts from one on `first`, and that of its resume."""
    (data := make(**settings)).load(first.spec, Mode.WARM_START, packed(first.seen(), {}))
    stored = packed(first.seen() | data.seen(), data.seen_before)
    (resumed := make(**settings)).load(data.spec, Mode.RESUME, stored)
    assert resumed.sizes == data.sizes and resumed.seen() == data.seen()
    return data


@pytest.mark.parametrize("kind", ["formulas", "images", "rows"])
def test_with_one_row_fewer_validation_has_only_unseen_samples(kind, class_folders):
    if kind == "formulas":
        own = layouts.one_folder(Path("set"), formulas := long_formulas(60), drawn(1, 1))
        first = layouts.load(**own, val_fraction=0.2)
        own["labels"].write_text(layouts.rows(formulas[1:]))
    elif kind == "images":
        shutil.copytree(class_folders / "test", "in")
        own = {"images": "in", "candidate_sets": Uniform(0)}
        first = layouts.load(ImageFiles, **own, size=8, val_fraction=0.2)
        min(Path("in").rglob("*.png")).unlink()  # and the next run has another size
    else:
        own = {"features": write_rows("a.csv", range(40))}
        first = layouts.load(FeatureFiles, **own, val_fraction=0.2)
        write_rows("a.csv", range(1, 40))
    data = warm(type(first), first, **own, val_fraction=0.2)
    assert data.sizes["val"] >= first.sizes["val"] - 1
    assert TRAINED not in map(first.seen().get, data.hashes(data.sets["val"]))


def test_a_few_new_samples_are_not_all_held_out():
    first = layouts.load(FeatureFiles, features=write_rows("a.csv", range(180)))
    data = warm(FeatureFiles, first, features=write_rows("b.csv", range(200)), val_fraction=0.1)
    assert data.sizes == {"train": 198, "val": 2}


def test_a_named_validation_split_loses_what_was_trained_on(class_folders):
    formulas = long_formulas(20)
    own = layouts.one_folder(Path("set"), formulas[:4], formulas[4:])
    first = layouts.load(**own)
    Path("val.txt").write_text(layouts.rows(formulas[2:6]))
    own = {"images": own["images"], "labels": own["test_labels"], "val_labels": "val.txt"}
    data = warm(type(first), first, **own)
    assert data.names("val") == [formula.name for formula in formulas[4:6]]

    own = {"candidate_sets": Uniform(0)}
    first = layouts.load(ImageFiles, images=class_folders / "test", **own)
    shutil.copytree(class_folders / "test", "in/val")
    shutil.copytree(class_folders / "train/class 0", "in/train/class 0")
    shutil.copytree(class_folders / "train/class 1", "in/train/class 1")
    shutil.move(new := min(Path("in/train/class 0").iterdir()), "in/val/class 0")
    assert warm(ImageFiles, first, images="in", **own).names("val") == [f"val/class 0/{new.stem}"]


def test_cropping_and_scaling_change_no_hash():
    own = layouts.one_folder(Path("set"), long_formulas(4), drawn(1, 1))
    others = layouts.load(**own, height=20, ink="dark"), layouts.load(ReaderFiles, **own)
    assert all(data.seen() == layouts.load(**own).seen() != {} for data in others)


@pytest.mark.parametrize("name", ["can_stopped", "papi_stopped"])
def test_an_older_checkpoint_asks_its_runs_files_or_says_that_it_cannot_tell(name, caplog):
    shutil.copytree(FORMAT_2 / "files", "files")
    stored = load_checkpoint(path := FORMAT_2 / name / "checkpoints/last.ckpt")
    (fingerprints,) = (stored[key] for key in stored if key.endswith("Files"))
    uses = list(unpacked(seen_by(stored, path, None)).values())
    assert (
        uses.count(TRAINED) == len(fingerprints["train"]) and "does not record" not in caplog.text
    )
    shutil.copy("files/scans/9.png", "files/scans/1.png")
    assert seen_by(stored, path, None) is None and "does not record" in caplog.text
