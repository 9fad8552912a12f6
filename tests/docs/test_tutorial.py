"""The tutorial, and the recipes of the training page that go on from its files."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from hmer_pll import predict, score, train
from hmer_pll.runtime.training.check import checking
from tests import layouts, pages
from tests.helpers import drawn, results, table

SHORT = ["logger=none", "trainer=cpu", "trainer.max_epochs=1"]
SMALL_CAN = ["model.max_tokens=3", "data.height=32"]
SHORTER = {
    "experiment=reader_finetune": ["data.least_batches=1", "data.replay=0"],
    "experiment=can_custom": [*SMALL_CAN, "network.encoder.layers=1"],
    "experiment=can_crohme_small": SMALL_CAN,
}


@pytest.fixture
def follow(run, monkeypatch):
    """Runs a command of a page, with its training cut short, and returns what it prints."""
    monkeypatch.setattr(checking, "contact_sheet", lambda _: b"")
    pages.write_files("tutorial.md")
    scans = [replace(f, name=f"page{n}") for n, f in enumerate(drawn(4), start=1)]
    layouts.save_images(Path("scans"), scans, change=layouts.on_white)
    layouts.save_images(Path("photos"), [replace(f, name=f.name[-1]) for f in scans], ".jpg")

    def follow(module, arguments):
        if module is train:
            arguments = [*arguments, *SHORT, *SHORTER.get(arguments[0], [])]
        outcome = run(module, *arguments)
        assert outcome.status == 0, outcome.err
        return outcome.out

    return follow


def test_a_users_folders_become_models_in_use(follow):
    printed = [(command[0], follow(*command)) for command in pages.commands("tutorial.md")]
    reading, classes = (out for module, out in printed if module is predict)
    (scores,) = (out for module, out in printed if module is score)

    assert results("mine")["metrics"]["test/count"] == 1
    assert results("before")["metrics"]["test/count"] == 1
    assert scores.split()[:4] == ["count", "1", "missing", "0"]
    assert "page4" in Path("misread.html").read_text("utf-8")
    (script,) = (text for kind, text in pages.blocks("tutorial.md") if kind == "python")
    exec(script, names := {})
    assert names["found"].latex == json.loads(reading)["latex"]

    assert {row["chosen"] for row in table("animals/training_labels.csv")} >= {"fox"}
    assert Path("animals/suspects.html").exists()
    assert len(classes.splitlines()) == 4

    recipes = [c for c in pages.commands("training.md") if "images=" in " ".join(c[1])]
    for command in recipes:
        follow(*command)
    assert len(recipes) == 4
