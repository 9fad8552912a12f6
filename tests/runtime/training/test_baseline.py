"""A run that starts from weights says whether it helped."""

from pathlib import Path

import numpy as np
import pytest

from hmer_pll import train
from tests.helpers import results

ROWS = "experiment=pll_features", "logger=none", "trainer=cpu", "data.val_fraction=0.3"


def rows(name, seed, classes, labelled):
    """The sign of the first feature gives the class."""
    values = np.random.default_rng(seed).normal(size=(200, 2))
    lines = (f"{u},{v}" + f",{classes[int(u > 0)]}" * (1 + labelled) for u, v in values)
    Path(name).write_text("\n".join(["u,v,candidates" + ",label" * labelled, *lines]))
    return f"data.features={name}"


@pytest.mark.parametrize(("labelled", "metric"), [(True, "accuracy"), (False, "covering_rate")])
def test_before_and_after_are_compared_on_the_same_samples(run, labelled, metric):
    quick = *ROWS, "data.batch_size=16", "trainer.max_epochs=4", "select_on=last"
    assert run(train, *quick, rows("a.csv", 0, "ab", labelled), "run_dir=a").status == 0
    assert "gain" not in results("a")
    swapped = *quick, rows("b.csv", 1, "ba", labelled), "optimizer.lr=0.02"
    assert "The run helped" in run(train, *swapped, "init_from=a", "run_dir=b").out
    gain = results("b")["gain"]
    assert gain["before"] < 0.3 < 0.7 < gain["after"] and gain["p_value"] < 0.001
    assert gain["after"] == pytest.approx(results("b")["metrics"][f"val/{metric}"])
    assert (gain["metric"], gain["count"]) == (metric, 60)

    assert run(train, "resume=b", "trainer.max_epochs=5").status == 0
    assert results("b")["gain"]["before"] == gain["before"]


def test_a_run_that_harms_says_so(run):
    quick = *ROWS, "data.batch_size=16", "trainer.max_epochs=4", "select_on=last"
    assert run(train, *quick, rows("a.csv", 0, "ab", True), "run_dir=a").status == 0
    misled = Path(rows("b.csv", 1, "ab", True).partition("=")[2])
    misled.write_text(misled.read_text().replace("a,a", "b,a").replace("b,b", "a,b"))
    own = "data.features=b.csv", "optimizer.lr=0.02", "init_from=a", "run_dir=b"
    assert "The run made the model worse" in run(train, *quick, *own).out
