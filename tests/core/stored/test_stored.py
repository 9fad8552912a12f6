"""Runs of each format version, which every later release must open. Never write them again.

Each is a few steps of a tiny network. `outputs.json` has its logits for `probe`. In format_2, the
`*_stopped` runs are 0.2.0's on `files/`, and the `*_resumed` ones were begun there by 0.1.0.
"""

import json
import shutil
from pathlib import Path

import pytest
import torch

from hmer_pll import evaluate, report, train
from hmer_pll.core.checkpoint import load_checkpoint, load_tensors, restore_method
from hmer_pll.core.stored.checkpoints import current_checkpoint
from hmer_pll.hmer.data.drawn import DrawnFormulas
from hmer_pll.hmer.data.files import FormulaFiles
from hmer_pll.hmer.pointer_module import PointerModule
from hmer_pll.runtime.runs.run_folder import RunFolder
from tests.helpers import METHODS, STORED, history, results

FORMAT_2 = STORED.with_name("format_2")


def probe(method):
    ramp = torch.arange(3 * 32 * 32) * 37 % 256
    with torch.no_grad():
        if "classes" in method.spec:
            return method(ramp.byte().view(1, 32, 32, 3))[0]
        image, mask = ramp.view(1, 1, 32, 96) / 255, torch.ones(1, 32, 96, dtype=torch.bool)
        if isinstance(method, PointerModule):
            return method.network(image).symbols[0, 1, 2, :20]
        return method.network(image, mask, torch.tensor([[3, 4, 0]])).logits[0, -1]


@pytest.mark.parametrize(
    "folder",
    [STORED / name for name in ("can", "dwap", "can_ambiguous", *sorted(set(METHODS) - {"pico"}))]
    + [FORMAT_2 / name for name in ("can_stopped", "papi_stopped", "drawn", "pointer")],
    ids=lambda folder: f"{folder.parent.name}/{folder.name}",
)
def test_a_checkpoint_computes_what_it_did(folder):
    path = min(folder.glob("checkpoints/*.ckpt"))
    logits = probe(restore_method(load_checkpoint(path), path))
    expected = json.loads((folder.parent / "outputs.json").read_text())[folder.name]
    torch.testing.assert_close(logits, torch.tensor(expected), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("model", ["can", "can_ambiguous", "papi"])
def test_a_run_is_reported_resumed_and_evaluated(run, model):
    shutil.copytree(STORED / model, "r")
    assert model.partition("_")[0] in run(report, "r").out
    assert run(train, "resume=r", "trainer.max_epochs=2").status == 0
    assert history("r")[:1] == history(STORED / model)
    assert results("r")["epochs"] == 2
    best = STORED / model / "checkpoints" / "best.ckpt"
    assert run(evaluate, f"checkpoint={best}", "run_dir=e").status == 0
    stored = results(STORED / model)["metrics"]
    assert results("e")["metrics"].keys() > {name for name in stored if name.startswith("test")}
    assert any(Path("e/predictions").iterdir())


def test_a_run_that_was_stopped_halfway_goes_on_with_its_optimiser_and_schedule(run):
    shutil.copytree(STORED / "papi_stopped", "r")
    assert RunFolder(Path("r")).read_config()["logger"]["_target_"].endswith("loggers.Wandb")
    assert run(evaluate, "checkpoint=r").status == 0
    assert run(train, "resume=r", "logger=none").status == 0
    assert history("r")[:2] == history(STORED / "papi_stopped")
    rates = [row["learning_rate"] for row in history("r")]
    assert rates == pytest.approx([0.008 * sevenths / 7 for sevenths in (7, 5, 3, 1)])
    last = load_checkpoint(Path("r/checkpoints/last.ckpt"))
    states = last["optimizer_states"][0]["state"].values()
    assert {state["steps"] for state in states if "steps" in state} == {last["global_step"]} == {8}


@pytest.mark.parametrize(
    ("name", "rules", "left_out"),
    [
        ("can_stopped", "per_row", False),
        ("can_resumed", "per_file", True),  # x^2+1, among rows in tokens
        ("papi_stopped", "cleaned", False),
        ("papi_resumed", "verbatim", True),  # 6.jfif
    ],
)
def test_a_run_on_users_files_goes_on_with_its_samples_and_labels(run, name, rules, left_out):
    shutil.copytree(FORMAT_2 / "files", "files")
    shutil.copytree(FORMAT_2 / name, "r")
    outcome = run(train, "resume=r")  # which refuses any sample that has changed
    assert outcome.status == 0, outcome.err
    assert history("r")[: len(before := history(FORMAT_2 / name))] == before
    assert (results("r")["epochs"], results("r")["skipped_rows"] > 0) == (3, left_out)
    assert load_tensors(Path("r/checkpoints/last.ckpt"))["spec"]["label_rules"] == rules


@pytest.mark.parametrize(
    "path", [STORED / "can", FORMAT_2 / "drawn", FORMAT_2 / "can_resumed"], ids=lambda p: p.name
)
def test_a_beam_scores_a_typed_label_among_tokens(run, path):
    Path("labels.txt").write_text("0\tx ^ { 2 }\n1\tx _ { 1 }\n2\tx^2+1")
    named = f"data.test_images={FORMAT_2 / 'files/scans'}", "data.test_labels=labels.txt"
    checkpoint = min(path.glob("checkpoints/*.ckpt"))
    outcome = run(evaluate, f"checkpoint={checkpoint}", "beam=5", *named, "run_dir=e")
    assert outcome.status == 0, outcome.err
    assert results("e")["metrics"]["test/count"] == 3
    assert "normalised: 1, such as 2" in " ".join(results("e")["notes"])


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("name", "settings", "origin", "rules"),
    [
        ("drawn_formulas", {}, {}, "per_row"),
        ("crohme", {}, {"converted_from": "can.pth"}, "per_row"),
        ("mine.Dataset", {"labels": "(a path)"}, {}, "per_row"),
        ("crohme", {}, {}, "per_file"),
        ("mine.Subclass", FormulaFiles().arguments, {}, "per_file"),
    ],
)
def test_only_a_run_that_read_files_keeps_the_first_rules(version, name, settings, origin, rules):
    stored = {"format_version": version, "spec": {"vocabulary": []}, "origin": origin}
    stored["data"] = {"name": name, "args": settings}
    assert current_checkpoint(stored)["spec"]["label_rules"] == rules


def test_a_new_spec_names_its_rules():
    (data := DrawnFormulas(train_size=4, test_size=1)).load()
    assert data.spec["label_rules"] == "styled"
