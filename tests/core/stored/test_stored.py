"""Runs of each format version, which every later release must open. Never write them again.

Each is a few steps of a tiny network on drawn data. `outputs.json` has its logits for `probe`.
"""

import json
import shutil
from pathlib import Path

import pytest
import torch

from hmer_pll import evaluate, report, train
from hmer_pll.core.checkpoint import load_checkpoint, restore_method
from hmer_pll.runtime.runs.run_folder import RunFolder
from tests.helpers import METHODS, STORED, history, results


def probe(method):
    ramp = torch.arange(3 * 32 * 32) * 37 % 256
    with torch.no_grad():
        if "classes" in method.spec:
            return method(ramp.byte().view(1, 32, 32, 3))[0]
        image, mask = ramp.view(1, 1, 32, 96) / 255, torch.ones(1, 32, 96, dtype=torch.bool)
        return method.network(image, mask, torch.tensor([[3, 4, 0]])).logits[0, -1]


@pytest.mark.parametrize(
    "model", ["can", "dwap", "can_ambiguous", *sorted(set(METHODS) - {"pico"})]
)
def test_a_checkpoint_computes_what_it_did(model):
    path = STORED / model / "checkpoints" / "best.ckpt"
    logits = probe(restore_method(load_checkpoint(path), path))
    expected = json.loads((STORED / "outputs.json").read_text())[model]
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
