from pathlib import Path

import pytest

from hmer_pll import evaluate
from hmer_pll.core.checkpoint import load_checkpoint, save_checkpoint
from tests.helpers import drawn, results
from tests.layouts import save_images
from tests.readers import set_on


@pytest.mark.parametrize(("label", "exprate"), [(r"\mathcal{x}x x", 1), (r"\mathcal{y}x x", 0)])
def test_a_style_that_the_model_cannot_write_is_no_error(run, label, exprate):
    save_images(Path("scans"), formulas := drawn(1))
    Path("labels").write_text(f"{formulas[0].name}\t{label}")
    stored = load_checkpoint(set_on(Path("x.ckpt"), x=0))
    stored["method"]["args"]["max_tokens"] = 3
    save_checkpoint(stored, Path("x.ckpt"))
    named = "data.test_images=scans", "data.test_labels=labels"
    outcome = run(evaluate, "checkpoint=x.ckpt", *named, "run_dir=e")
    assert outcome.status == 0, outcome.err
    assert results("e")["metrics"]["test/exprate"] == exprate
