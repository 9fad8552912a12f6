"""`experiment=reader_adapt`: what it is taught, and that it never grades itself."""

from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
import torch
from PIL import Image

import hmer_pll
from hmer_pll import check, train
from hmer_pll.core.checkpoint import load_checkpoint, restore_method
from hmer_pll.hmer import adapting
from hmer_pll.hmer.data import unlabelled
from hmer_pll.hmer.data.batch import FormulaBatches
from hmer_pll.hmer.data.batching import plan_evaluation
from hmer_pll.hmer.data.formula import Formula
from hmer_pll.hmer.data.unlabelled import PartlyLabelledFiles
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.reading.confidence import confidences
from hmer_pll.hmer.reading.decoding import Decoding
from hmer_pll.weights import BUNDLED
from tests import layouts
from tests.helpers import EXAMPLE, EXAMPLE_TOKENS, assert_same_run, drawn, history, results

FORMULAS = list({f.tokens: f for f in drawn(400) if 4 < len(f.tokens) < 10}.values())[:120]
QUICK = "experiment=reader_adapt", "logger=none", "data.batch_size=4", "trainer.max_epochs=1"


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("frames")


@pytest.fixture
def few(monkeypatch):
    monkeypatch.setattr(unlabelled, "_FEWEST", 4)
    layouts.save_images(Path("in"), FORMULAS[:12], change=layouts.on_white)
    return FORMULAS[:12]


@pytest.fixture
def quick(cache):
    return *QUICK, "trainer.limit_train_batches=2", "data.images=in", f"data.cache_dir={cache}"


def loaded(cache, **settings):
    return layouts.load(PartlyLabelledFiles, images="in", scale=0.75, cache_dir=cache, **settings)


def test_with_no_labels_it_resumes_is_modest_and_prints_no_score(run, few, quick, cache):
    settings = *quick, "trainer=cpu", "~scheduler", "optimizer.lr=0.004", "trainer.max_epochs=2"
    outcome = run(train, *settings, "run_dir=alone")
    assert outcome.status == 0, outcome.err
    assert "exprate" not in outcome.out + outcome.err + " ".join(history("alone")[0])
    assert "nothing tells whether this run helped" in outcome.out
    assert results("alone")["monitor"] is None and "gain" not in results("alone")
    assert run(train, *settings, "+trainer.max_steps=3", "run_dir=r").status == 0
    assert run(train, "resume=r", "trainer.max_steps=-1").status == 0
    assert_same_run("r", "alone")

    def on_held_back(model, weights_of):
        reader = hmer_pll.load(model).reader
        decodings = adapting._read(replace(reader, scale=0.75), loaded(cache).held_back)
        return fmean(
            confidences(decodings, hmer_pll.load(weights_of).calibration["confidence"]["greedy"])
        )

    first, raw = on_held_back(None, None), on_held_back("r", None)
    assert 0.55 < (on_held_back("r", "r") - first) / (raw - first) < 0.9
    assert load_checkpoint(Path("r/checkpoints/best.ckpt"))["method"]["name"] == "pointer_module"


def test_with_no_labels_it_ends_nearer_to_its_first_weights(run, few, quick, monkeypatch):
    assert run(train, *quick, "run_dir=r").status == 0
    monkeypatch.setattr(adapting, "_UNDONE", 0)
    assert run(train, *quick, "run_dir=whole").status == 0
    paths = BUNDLED, Path("r/checkpoints/best.ckpt"), Path("whole/checkpoints/best.ckpt")
    first, kept, whole = (
        torch.cat([w.float().ravel() for w in load_checkpoint(path)["state_dict"].values()])
        for path in paths
    )
    assert torch.allclose(kept - first, 0.6 * (whole - first), atol=1e-5)
    assert (whole - first).abs().max() > 1e-4 and hmer_pll.load("r").reader.prior


def test_two_processes_learn_from_both_and_only_labels_judge_it(run, quick):
    layouts.save_images(Path("in"), FORMULAS, change=layouts.on_white)
    Path("labels.txt").write_text(layouts.rows(FORMULAS[:10]))
    own = "data.labels=labels.txt", "data.val_fraction=0.3", "trainer=ddp_cpu", "run_dir=r"
    outcome = run(train, *quick, *own)
    assert outcome.status == 0, outcome.err
    assert results("r")["metrics"]["val/count"] == results("r")["gain"]["count"] == 3
    assert results("r")["metrics"]["val/exprate"] == pytest.approx(results("r")["gain"]["after"])
    assert not hmer_pll.load("r").reader.prior
    assert "too few to tell" in outcome.out and "7 images with a label" in outcome.out


def test_no_scored_image_and_no_copy_of_one_is_taught(few, cache):
    a, b, c, d = (f"{f.name},{' '.join(f.tokens)}" for f in few[:4])
    rows = [f"{a},train", f"{b},train", f"{c},val", f"{d},test", f"{few[4].name},,train"]
    Path("labels.csv").write_text("\n".join(["image,latex,split", *rows]))
    Image.open(f"in/{few[2].name}.png").save("in/copy.jpg", quality=90)
    Image.new("L", (300, 80), 250).save("in/blank.png")
    Path("in/cut.png").write_bytes(Path(f"in/{few[5].name}.png").read_bytes()[:60])
    data = loaded(cache, labels="labels.csv", val_labels="labels.csv")
    assert [(f.name, f.tokens) for f in data.sets["train"][:2]] == [
        (f.name, f.tokens) for f in few[:2]
    ]
    others = [*data.sets["train"][2:], *data.held_back]
    assert {Path(f.name).stem for f in others} == {f.name for f in few[4:]}
    assert data.names("val") == [few[2].name] and not any(f.tokens for f in others)
    assert "cannot be read, left out: 2, such as blank.png, which has no ink" in " ".join(
        data.audit.notes
    )


def test_labels_are_repeated_and_other_images_are_not(few, cache):
    Path("labels.txt").write_text(layouts.rows(few[:1]))
    data = loaded(cache, labels="labels.txt", val_fraction=0)
    rows = [
        n for batch in data.one_pass(np.random.default_rng(0)) for i in batch for n in i.indices
    ]
    assert sorted(rows) == [0, 0, *range(data.sizes["train"])]


def test_too_few_images_or_too_few_formulas_are_refused(run, few, quick, monkeypatch):
    assert run(check, *quick[:1], *quick[-2:], "run_dir=c").status == 0
    monkeypatch.setattr(adapting, "_SURE", 0)
    run(train, *quick, "run_dir=r").assert_refused("Only 0 images", "100% seem to be prose")
    monkeypatch.setattr(unlabelled, "_FEWEST", 100)
    run(train, *quick, "run_dir=s").assert_refused("Only 10 images", "reader_finetune")
    assert not Path("s").exists()


def test_the_teacher_labels_only_what_it_is_sure_of_and_follows_the_model():
    method, reader = restore_method(load_checkpoint(BUNDLED), BUNDLED, None), hmer_pll.load()
    example = np.asarray(reader(EXAMPLE).image)
    noise = np.random.default_rng(0).integers(256, size=example.shape, dtype=np.uint8)
    formulas = [Formula("a", (), example), Formula("b", (), noise), Formula("c", ("7",), noise)]
    teacher, batches = adapting.Teacher(method, formulas), FormulaBatches("", formulas, method.spec)
    batch, share = teacher.labelled(batches[plan_evaluation(formulas, 3, reader.reader.scale)[0]])
    assert (batch.transcriptions, len(batch.images), share) == ([EXAMPLE_TOKENS, "7"], 2, 2 / 3)

    method.teacher = teacher
    only_noise = [item for items in plan_evaluation(formulas, 1, 0.5) for item in items]
    loss = method.losses(batches[[i for i in only_noise if i.indices == (1,)]])["loss"]
    loss.backward()
    assert not any(weight.grad.any() for weight in method.parameters())

    old = teacher.network.norm.bias.clone()
    method.network.norm.bias.data += 1
    for _ in range(10):
        teacher.follow(method.network, steps_an_epoch=10)
    assert torch.allclose(teacher.network.norm.bias, old + 1 - adapting._KEPT, atol=1e-5)

    teacher.vocabulary = Vocabulary(["eos", "sos", "x", r"\text"])
    sure = Decoding([2], 1, 0, 0, [0, 0, 0])
    assert teacher.label_of(sure) == ("x",) and not teacher.label_of(sure._replace(ids=[2, 3]))
