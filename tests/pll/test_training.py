from dataclasses import replace
from pathlib import Path

import pytest
import torch

from hmer_pll import evaluate, train
from hmer_pll.pll.data.cifar import Cifar10
from tests.helpers import (
    METHODS,
    PAPI_SHRUNK,
    TINY_PAPI,
    history,
    results,
    same_weights,
    table,
    weights,
    write_cifar,
)


@pytest.mark.parametrize("model", METHODS)
def test_true_training_labels_reach_neither_the_weights_nor_the_choice(
    run, cifar_dir, monkeypatch, model
):
    settings = *TINY_PAPI, f"model={model}", "trainer.max_epochs=3", "optimizer.lr=0.05"
    assert run(train, *settings, "run_dir=true").status == 0
    load = Cifar10.load

    def scrambled(self, *arguments, **named):
        load(self, *arguments, **named)
        for name in ("train", "val"):
            images = self.sets[name]
            self.sets[name] = replace(images, labels=images.labels.roll(1))

    monkeypatch.setattr(Cifar10, "load", scrambled)
    assert run(train, *settings, "run_dir=scrambled").status == 0
    reported = "train/loss" if model == "supervised" else "train/disambiguation_accuracy"
    assert [r[reported] for r in history("true")] != [r[reported] for r in history("scrambled")]
    for checkpoint in ("best", "last"):
        same = same_weights(weights("true", checkpoint), weights("scrambled", checkpoint))
        assert same == (model != "supervised")
    picking = "val/accuracy" if model == "supervised" else "val/covering_rate"
    best = max(reversed(history("true")), key=lambda row: row[picking])
    assert results("true")["best_epoch"] == best["epoch"]


def test_it_learns_the_labels_and_writes_them_down(run):
    write_cifar(Path("data"), train=1000, test=100)
    larger = "network.encoder.widths=[16,32,32]", "trainer.max_epochs=10", "optimizer.lr=0.03"
    mild = "augmentation=weak", "partial_rate=0.1", "trainer.precision=32-true"
    assert run(train, *TINY_PAPI, *larger, *mild, "run_dir=r").status == 0
    metrics, rows = results("r")["metrics"], table("r/training_labels.csv")
    assert min(metrics["test/accuracy"], metrics["test/prototype_accuracy"]) > 0.2  # twice chance
    assert len({row["image"] for row in rows}) == 1000
    assert all(row["chosen"] in row["candidates"].split("|") for row in rows)
    targets = weights("r", "best")["soft_targets.rows"].amax(dim=1).tolist()
    confidences = [float(row["confidence"]) for row in rows if row["split"] == "train"]
    assert confidences == pytest.approx(targets, abs=1e-4)
    right = [row["chosen"] == row["label"] for row in rows if row["split"] == "train"]
    assert sum(right) / len(right) == metrics["train/disambiguation_accuracy"] > 0.7

    assert run(evaluate, "checkpoint=r/checkpoints/best.ckpt", "run_dir=e").status == 0
    assert results("e")["metrics"].items() < metrics.items()
    assert (
        Path("e/predictions/test.tsv").read_bytes() == Path("r/predictions/test.tsv").read_bytes()
    )


def test_a_last_batch_of_one_and_the_papers_protocol(run, cifar_dir):
    protocol = "data.val_fraction=0", "select_on=test", "data.batch_size=199"
    assert run(train, *TINY_PAPI, *protocol, "run_dir=r").status == 0
    assert history("r")[0]["train_images"] == 200
    assert results("r")["metrics"]["test/accuracy"] == max(r["test/accuracy"] for r in history("r"))


def test_init_from_takes_the_network_and_not_the_beliefs(run, cifar_dir):
    assert run(train, *TINY_PAPI, "model=supervised", "run_dir=first").status == 0
    frozen = "optimizer.lr=0", "model.target_momentum=[1,1]", "data.train_size=100"
    start = "init_from=first/checkpoints/last.ckpt"
    assert run(train, *TINY_PAPI, start, *frozen, "partial_rate=1", "run_dir=r").status == 0
    name = "network.classifier.weight"
    assert torch.equal(weights("r")[name], weights("first")[name])
    torch.testing.assert_close(weights("r")["soft_targets.rows"], torch.full((80, 10), 0.1))


def test_the_demo_draws_its_own_images_where_it_cannot_download(run):
    sizes = "data.train_size=100", "data.test_size=20"
    outcome = run(train, "experiment=papi_demo", *PAPI_SHRUNK, *sizes, "run_dir=r")
    assert outcome.status == 0, outcome.err
    assert "synthetic" in outcome.out
    assert results("r")["data"] == "drawn_letters"


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
def test_the_papers_network_and_views(run, cifar_dir, precision):
    cut = "trainer.max_epochs=1", "trainer.limit_train_batches=1", "trainer.limit_val_batches=1"
    small = "data.batch_size=4", "data.test_size=4", "data.num_workers=0", "logger=none"
    settings = "experiment=papi_cifar100_hierarchical", f"trainer.precision={precision}"
    assert run(train, *settings, *cut, *small, "trainer=cpu", "run_dir=r").status == 0
    assert results("r")["precision"] == precision
    assert weights("r")["prototypes.vectors"].dtype == torch.float32
