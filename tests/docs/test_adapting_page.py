"""The manual's loop, from a PDF of homework to a calibrated model."""

from pathlib import Path

from PIL import Image, ImageOps

import hmer_pll
from hmer_pll import train
from hmer_pll.hmer.data import unlabelled
from tests import layouts, pages
from tests.helpers import drawn, results, table

SHORT = "logger=none", "trainer=cpu", "trainer.max_epochs=1", "trainer.limit_train_batches=1"


def test_a_pdf_becomes_crops_a_model_a_page_to_label_on_and_a_better_model(run, monkeypatch):
    monkeypatch.setattr(unlabelled, "_FEWEST", 1)
    formulas = [formula for formula in drawn(40) if 5 < len(formula.tokens) < 11]
    page = Image.new("L", (700, 700))
    for line, formula in enumerate(formulas[:4]):
        page.paste(Image.fromarray(formula.pixels), (60, 40 + 160 * line))
    ImageOps.invert(page).save("homework.pdf")
    Path("labels.csv").write_text(f"image,latex\nhomework/1,{' '.join(formulas[0].tokens)}\n")
    layouts.save_images(Path("sample"), formulas[4:6], change=layouts.on_white)
    Path("sample.csv").write_text(layouts.rows(formulas[4:6]))

    for module, arguments in pages.commands("adapting.md"):
        if "data/photos" not in " ".join(arguments):
            few = [*SHORT, "data.batch_size=2", "data.val_fraction=0"] if module is train else []
            outcome = run(module, *arguments, *few)
            assert outcome.status == 0, outcome.err

    names = [row.split("\t")[0] for row in Path("second.tsv").read_text().splitlines()]
    assert names == [f"homework/{line}" for line in (1, 2, 3, 4)]
    assert sorted(row["name"] for row in table("labelling/suspects.csv")) == [
        f"{n}.png" for n in names
    ]
    assert "1 images with a label and 2 without" in " ".join(results("taught")["notes"])
    assert hmer_pll.load("calibrated.ckpt").calibrated
