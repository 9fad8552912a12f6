"""`experiment=reader` and `reader_finetune`, and what the bundled reader makes of real pictures."""

import io
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageOps

import hmer_pll
from benchmarks.reading import forms
from benchmarks.reading.sets import SETS
from hmer_pll import check, evaluate, train
from hmer_pll.core.checkpoint import load_checkpoint, save_checkpoint
from hmer_pll.core.io.images import ImageFile
from hmer_pll.core.notices import NON_COMMERCIAL, symbols_credit
from hmer_pll.hmer.data.formats.layouts.can import write_layout
from hmer_pll.hmer.data.synthesis.datamodule import Synthesis
from hmer_pll.hmer.data.synthesis.shapes.downloads import SOURCES
from hmer_pll.hmer.data.synthesis.symbols import TOKENS
from hmer_pll.hmer.pointer_module import PointerModule
from hmer_pll.runtime.cli.signals import Terminated
from tests.helpers import (
    EXAMPLE,
    EXAMPLE_LATEX,
    SHRUNK,
    assert_same_run,
    drawn,
    history,
    results,
)
from tests.strokes import TINY_READER, write_strokes


@pytest.fixture(scope="module")
def reader():
    return hmer_pll.load()


def test_a_stopped_run_ends_as_one_left_alone(run, data_dir, monkeypatch):
    write_strokes(data_dir)
    assert run(train, *TINY_READER, "run_dir=alone").status == 0
    assert hmer_pll.load("alone").reader.prior
    assert results("alone")["notices"] == [
        NON_COMMERCIAL,
        *symbols_credit(SOURCES),
    ]
    loader = Synthesis.training_loader

    def stopping(self, epoch):
        if epoch:
            raise Terminated
        return loader(self, epoch)

    with monkeypatch.context() as patch:
        patch.setattr(Synthesis, "training_loader", stopping)
        assert run(train, *TINY_READER, "run_dir=r").status == 143
    assert len(history("r")) == 1
    assert run(train, "resume=r", "data.num_workers=1").status == 0
    assert_same_run("r", "alone")


def test_two_processes_train_it_and_score_as_one(run, data_dir):
    write_strokes(data_dir)
    outcome = run(train, *TINY_READER, "trainer=ddp_cpu", "trainer.max_epochs=1", "run_dir=r")
    assert outcome.status == 0, outcome.err
    assert (
        run(evaluate, "checkpoint=r/checkpoints/best.ckpt", "trainer=cpu", "run_dir=e").status == 0
    )
    assert results("e")["metrics"].items() < results("r")["metrics"].items()


def test_can_trains_on_synthesis_too(run, data_dir):
    write_strokes(data_dir)
    settings = "experiment=can_crohme_small", *SHRUNK, "data=synthesis", "data.epoch_batches=4"
    assert run(train, *settings, "run_dir=r").status == 0
    assert hmer_pll.load("r").reader.vocabulary == TOKENS
    assert [row["val/count"] for row in history("r")] == [2, 2]
    assert all(row["train_images"] >= 4 and row["train/counting_loss"] > 0 for row in history("r"))


def own_formulas(rows=8):
    """Drawn formulas, each with a symbol after it that the reader does not know."""
    Path("scans").mkdir()
    labels = ""
    for formula in drawn(rows):
        image = ImageOps.expand(Image.fromarray(formula.pixels), (0, 0, 50, 0))
        x, y = image.width - 40, image.height // 2
        corners = [(x, y - 16), (x + 30, y + 16), (x + 30, y - 16), (x, y + 16)]
        ImageDraw.Draw(image).polygon(corners, outline=255, width=3)
        ImageOps.invert(image).save(f"scans/{formula.name}.png")
        labels += f"{formula.name}\t{' '.join(formula.tokens)} \\bowtie\n"
    Path("labels.txt").write_text(labels)
    own = "data.images=scans", "data.labels=labels.txt", "logger=none"
    return "experiment=reader_finetune", *own


def test_finetuning_learns_a_new_token_and_keeps_the_old_ones(run):
    quick = "data.batch_size=4", "data.least_batches=24", "trainer.max_epochs=2", "trainer=cpu"
    outcome = run(train, *own_formulas(), *quick, "run_dir=r")
    assert outcome.status == 0, outcome.err
    tuned = hmer_pll.load("r")
    assert tuned.reader.vocabulary == [*hmer_pll.load().reader.vocabulary, r"\bowtie"]
    assert sum(found.tokens[-1] == r"\bowtie" for found in tuned(Path("scans").iterdir())) >= 6
    assert tuned(EXAMPLE).latex == EXAMPLE_LATEX
    assert hmer_pll.load().reader.prior and not tuned.reader.prior
    assert results("r")["notices"] == [NON_COMMERCIAL, *symbols_credit(SOURCES)]


def test_evaluate_crops_with_the_tuned_weights_as_predict_does(run, monkeypatch):
    quick = "data.least_batches=1", "data.replay=0", "trainer.max_epochs=1", "data.val_fraction=0"
    assert run(train, *own_formulas(2), *quick, "trainer=cpu", "run_dir=r").status == 0
    stored = load_checkpoint(best := Path("r/checkpoints/best.ckpt"))
    stored["state_dict"]["network.writing.bias"][0] += 0.5  # it takes all writing to be larger
    save_checkpoint(stored, best)
    given, step = {}, PointerModule.test_step

    def watching(self, batch, *others):
        given.update(zip(batch.names, batch.unpadded(), strict=True))
        step(self, batch, *others)

    monkeypatch.setattr(PointerModule, "test_step", watching)
    files = "data.test_images=scans", "data.test_labels=labels.txt"
    assert run(evaluate, "checkpoint=r", *files, "trainer=cpu").status == 0
    tuned, file = hmer_pll.load("r"), ImageFile("scans/f0_000.png")
    own, bundled = (len(each.model_input(file, "")) for each in (tuned, hmer_pll.load()))
    assert given["f0_000"].shape[1] == pytest.approx(own * tuned.reader.scale, abs=1)
    assert own < 0.8 * bundled


def test_check_shows_what_finetuning_is_given(run):
    assert run(check, *own_formulas()[:-1], "run_dir=c").status == 0
    assert Path("c/contact_sheet.png").exists()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["experiment=can_demo", "init_from=bundled"], "experiment=reader_finetune"),
        (["experiment=can_demo", "model=pointer"], "model=pointer does not go with network="),
        (["experiment=can_demo_ambiguous", "model=pointer", "network=pointer"], "exact"),
    ],
)
def test_refusals(run, data_dir, settings, words):
    run(train, *settings, "logger=none", "data.val_fraction=0.3").assert_refused(words)


def plain_example(reader):
    return np.pad(reader(EXAMPLE).image.point(lambda shade: shade * (shade > 80)), 8)


def on_paper(pixels, form):
    return Image.open(io.BytesIO(forms.FORMS[form](pixels, np.random.default_rng(0))))


@pytest.mark.parametrize("form", ["framed", "ruled", "grid", "tilted", "on_a_desk"])
def test_the_paper_does_not_change_a_reading(reader, form):
    assert reader(on_paper(plain_example(reader), form)).latex == EXAMPLE_LATEX


@pytest.mark.parametrize("form", ["ruled", "grid", "on_a_desk"])
def test_a_formula_on_a_page_is_cropped_to_its_strokes(reader, form):
    """To within 1.5 digit heights: on each side, a cell of the network and the least reach."""
    plain = plain_example(reader)
    boxes = (np.array(reader(picture).box) for picture in (on_paper(plain, form), plain))
    on_the_page, alone = (box[2:] - box[:2] for box in boxes)
    assert on_the_page == pytest.approx(alone, abs=1.5 * 36)


def test_pencil_beside_a_pen_is_not_cut_off(reader):
    ink = plain_example(reader).astype(float)
    ink[:, : ink.shape[1] * 2 // 3] *= 0.55
    page = np.pad(ink, 150)
    page[[10, -10], 10:-10] = 70  # ruling, so that the ink goes on around the formula
    assert reader(255 - page).latex == EXAMPLE_LATEX


@pytest.mark.parametrize("zoom", [0.4, 3])
def test_writing_of_any_size_reaches_the_network_at_one(reader, zoom):
    photo = Image.open(EXAMPLE)
    other = photo.resize([round(zoom * side) for side in photo.size], Image.Resampling.LANCZOS)

    def span(image):
        """From the x to the c, in the prepared image's pixels."""
        counting = (maps := reader.maps(reader(image))).counting
        return maps.cell * (counting["c"].sum(0).argmax() - counting["x"].sum(0).argmax())

    assert span(other) == pytest.approx(span(photo), rel=0.15)


def test_it_reads_real_photos(reader, real_data):
    photos, labels = zip(*list(SETS["photos/val"](real_data))[::10], strict=True)
    read = [tuple(getattr(found, "tokens", ())) for found in reader.each(photos)]
    assert np.mean([a == b for a, b in zip(read, labels, strict=True)]) > 0.15


def test_what_is_no_formula_gets_little_confidence(reader, real_data):
    photos = [image for image, _ in SETS["no_formula"](real_data)][::30]
    confidences = [getattr(found, "confidence", 0) for found in reader.each(photos)]
    assert np.mean(confidences) < 0.2 and max(confidences) < 0.9


def test_trained_from_scratch_on_real_bitmaps_it_predicts_as_well_as_as_is(run, crohme_200):
    """Nothing teaches it the size of writing there, so its preprocessing must not ask it."""
    short = [f for f in crohme_200 if len(f.tokens) <= 3 and f.pixels.size < 12_000][:12]
    write_layout(Path("data/crohme"), {"train": short})
    settings = [s for s in TINY_READER if not s.startswith(("network", "data.epoch"))]
    settings += ["network.encoder.stem=16", "network.encoder.channels=32"]
    settings += ["network.encoder.context=32", "network.encoder.depth=1"]
    settings += ["network.decoder.width=32", "network.decoder.layers=1", "optimizer.lr=0.02"]
    settings += ["data=crohme", "data.val_fraction=0", "data.scale=0.4", "trainer.max_epochs=25"]
    outcome = run(train, *settings, "trainer.precision=32", "run_dir=r")
    assert outcome.status == 0, outcome.err

    def share_read(**options):
        reader = hmer_pll.load("r").configured(**options)
        return np.mean([tuple(reader(f.pixels).tokens) == f.tokens for f in short])

    assert share_read() >= share_read(as_is=True) > 0.6


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_finetuning_on_cuda(run):
    quick = "data.least_batches=4", "trainer.max_epochs=1", "trainer=gpu"
    assert run(train, *own_formulas(), *quick, "run_dir=r").status == 0
    assert hmer_pll.load("r", device="cuda")(EXAMPLE).latex == EXAMPLE_LATEX
