"""Two processes compute what one does."""

from collections import Counter
from pathlib import Path

import pytest
import torch

from hmer_pll import evaluate, train
from hmer_pll.core.compute import distributed
from hmer_pll.core.compute.distributed import exact_sum, own_rows
from tests.helpers import TINY_PAPI, history, results, table, weights
from tests.spies import SPIED, steps_of


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("can", ["data.batch_size=3"]),  # 7 test formulas: batches of 3, 3 and 1
        # Some steps have a set in one process alone, and some in neither.
        ("ambiguous", ["data.batch_size=3", "partial_rate=0.1"]),
        ("papi", ["data.batch_size=53"]),  # a last batch of 1; one batch to score
        ("pico", ["data.batch_size=53"]),
        ("lws", ["data.batch_size=15", "trainer.accumulate_grad_batches=2"]),
    ],
)
def test_they_see_every_sample_stay_equal_and_score_as_one(
    run, data_dir, cifar_dir, model, settings
):
    outcome = run(train, *SPIED[model], *settings, "trainer=ddp_cpu", "run_dir=r")
    assert outcome.status == 0, outcome.err
    formulas = model in ("can", "ambiguous")
    first, second = steps_of(0), steps_of(1)
    assert [step["state"] for step in first] == [step["state"] for step in second]
    assert len({step["state"] for step in first}) == len(first)
    for row in history("r"):
        steps = [step for step in first + second if step["epoch"] == row["epoch"]]
        seen = Counter(name for step in steps for name in step["names"])
        assert len(seen) + row["val/count"] == (41 if formulas else 200)
        # Only a last batch of one row is seen by both.
        assert len(seen) <= seen.total() == row["train_images"] <= len(seen) + 2
    if model != "can":
        rows = weights("r")["soft_targets.rows"]
        spread = torch.where(rows > 0, rows, rows.amax(dim=1, keepdim=True)).amin(dim=1)
        assert ((rows.amax(dim=1) > spread) | (spread == 1)).all()  # none is still uniform
    if not formulas:
        assert len(table("r/training_labels.csv")) == 200

    best = "checkpoint=r/checkpoints/best.ckpt", "trust=tests"
    assert run(evaluate, *best, "trainer=cpu", "run_dir=one").status == 0
    assert run(evaluate, *best, "trainer=ddp_cpu", "run_dir=two").status == 0
    metrics = results("one")["metrics"]
    assert metrics == results("two")["metrics"]
    assert metrics.items() < results("r")["metrics"].items()
    (predictions,) = Path("one/predictions").iterdir()
    assert predictions.read_text("utf-8").count("\n") == (7 if formulas else 33)
    for folder in ("two", "r"):
        assert (
            Path(folder, "predictions", predictions.name).read_bytes() == predictions.read_bytes()
        )


def test_a_limit_on_scored_batches_is_that_of_all_processes(run, finished):
    best = f"checkpoint={finished / 'checkpoints/best.ckpt'}"
    cut = "data.batch_size=1", "trainer.limit_test_batches=3"
    assert run(evaluate, best, *cut, "trainer=ddp_cpu", "run_dir=e").status == 0
    assert results("e")["metrics"]["test_2014/count"] == 3


@pytest.mark.parametrize(
    ("setting", "words"),
    [("data.batch_size=1", "at least 2"), ("data_dir=nowhere", "Cannot download")],
)
def test_a_refusal_reaches_the_command_once(run, cifar_dir, setting, words):
    outcome = run(train, *TINY_PAPI, "trainer=ddp_cpu", setting)
    outcome.assert_refused(words)
    assert outcome.err.count(words) == 1
    assert not Path("outputs").exists()


@pytest.mark.parametrize("processes", [1, 2, 3, 8])
@pytest.mark.parametrize("rows", [1, 2, 7, 8, 9])
def test_a_batch_is_shared_evenly(monkeypatch, processes, rows):
    monkeypatch.setattr(distributed, "world_size", lambda: processes)
    parts = []
    for place in range(processes):
        monkeypatch.setattr(distributed, "rank", lambda place=place: place)
        parts.append(own_rows(range(rows)))
    joined = [row for part in parts for row in part]
    assert (set(joined), len(joined)) == (set(range(rows)), max(rows, processes))
    assert 1 <= min(map(len, parts)) >= max(map(len, parts)) - 1


def test_a_sum_is_the_same_in_any_parts():
    values = torch.rand(10_000, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    whole = exact_sum(values, 0)
    assert whole == sum(exact_sum(part, 0) for part in values.flip(0).split(7))
    assert whole.item() == pytest.approx(values.sum().item(), abs=1e-6)
