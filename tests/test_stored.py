"""Runs of each format version, which every later release must open. Never write them again.

Each is one epoch of a tiny network on drawn data. `outputs.json` has its logits for `probe`.
"""

import json
import shutil
from pathlib import Path

import pytest
import torch

from hmer_pll import evaluate, report, train
from hmer_pll.core.checkpoint import load_checkpoint, restore_method
from tests.helpers import METHODS, STORED, history, results


def probe(method):
    ramp = torch.arange(3 * 32 * 32) * 37 % 256
    with torch.no_grad():
        if "classes" in method.spec:
            return method(ramp.byte().view(1, 32, 32, 3))[0]
        image, mask = ramp.view(1, 1, 32, 96) / 255, torch.ones(1, 32, 96, dtype=torch.bool)
        return method.network(image, mask, torch.tensor([[3, 4, 0]])).logits[0, -1]


@pytest.mark.parametrize("model", ["can", "dwap", "can_ambiguous", *METHODS])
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
    assert results("e")["metrics"].keys() < results(STORED / model)["metrics"].keys()
    assert any(Path("e/predictions").iterdir())
