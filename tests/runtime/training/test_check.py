import json
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from hmer_pll import check
from hmer_pll.runtime.training.check import checking
from tests import layouts
from tests.helpers import drawn

CUSTOM = ["experiment=can_custom", "data.root=set", "data.val_fraction=0"]


@pytest.fixture
def no_sheet(monkeypatch):
    monkeypatch.setattr(checking, "contact_sheet", lambda _: b"")


@pytest.fixture
def flawed():
    train, test = drawn(6), drawn(2, seed=1)
    train += [replace(train[0], name="again"), replace(train[1], name="other", tokens=("$", "米"))]
    test += [replace(train[2], name="leak"), replace(drawn(1, 2)[0], tokens=("\\zeta",))]
    layouts.hme100k(Path("set"), train, test)
    with Path("set/train/train_labels.txt").open("a", encoding="utf-8") as labels:
        labels.writelines(f"ghost{n}.png\t1\n" for n in range(25))
    Path("set/test/test_images/f1_000.png").write_bytes(b"")


def test_every_fault_and_finding_as_json(run, flawed):
    outcome = run(check, *CUSTOM, "json=true", "run_dir=out")
    found = json.loads(outcome.out)
    assert outcome.status == 2
    assert found == json.loads(Path("out/check.json").read_bytes())
    assert (found["samples"], found["sets"]["test"]["samples"]) == (11, 3)
    assert [(Path(p["file"]).name, p["line"]) for p in found["problems"]] == [
        ("test_labels.txt", 1),
        *(("train_labels.txt", line) for line in range(9, 34)),
    ]
    assert found["frequencies"]["train"]["米"] == 1
    assert "\\zeta" in found["untrained"]["test"]

    def groups(key):
        return {(g["same_label"], *(one["name"] for one in g["images"])) for g in found[key]}

    assert groups("shared") == {(True, "f0_002.png", "leak.png")}
    assert groups("duplicates") - groups("shared") == {
        (True, "again.png", "f0_000.png"),
        (False, "f0_001.png", "other.png"),
    }
    with Image.open("out/contact_sheet.png") as sheet:
        assert sheet.convert("L").getextrema() == (0, 255)


def test_for_people_and_with_skip_invalid(run, flawed, no_sheet):
    outcome = run(check, *CUSTOM, "data.skip_invalid=true")
    assert outcome.status == 0
    for words in ("train: 8 samples", "Faults: 26", "line 33", "f0_002.png (train) = leak.png"):
        assert words in outcome.out


def test_a_file_that_cannot_be_read_is_a_problem_too(run, flawed):
    Path("set/train/train_labels.txt").write_text("a\t米", "gbk")
    run(check, *CUSTOM).assert_refused("data.encoding=gbk")
    [problem] = json.loads(run(check, *CUSTOM, "json=true").out)["problems"]
    assert "not UTF-8" in problem["message"]
    assert not Path("outputs").exists()


def test_the_fingerprint_is_of_the_data_as_read(run, data_dir, no_sheet):
    recipes = ["experiment=can_crohme"], ["experiment=can_demo", "data.height=30", "seed=3"]
    first, second = (json.loads(run(check, *recipe, "json=true").out) for recipe in recipes)
    assert (first["samples"], first["problems"]) == (48, [])
    assert first["fingerprint"] == second["fingerprint"]


def test_cifar_and_its_images_in_folders_are_the_same_data(run, cifar_dir, class_folders, no_sheet):
    own = ["experiment=papi_custom", f"data.images={class_folders}", "partial_rate=0.2"]
    first, second = (
        json.loads(run(check, *recipe, "json=true").out)
        for recipe in (["experiment=papi_demo"], own)
    )
    assert first["samples"] == 233
    assert (first["fingerprint"], first["frequencies"]) == (
        second["fingerprint"],
        second["frequencies"],
    )
