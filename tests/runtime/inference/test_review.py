"""From doubtful labels, through the page in a real browser, to a file that `train` reads."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from hmer_pll import review, train
from hmer_pll.hmer.data.files import FormulaFiles
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.pll.data.files import ImageFiles
from tests.helpers import OWN_FORMULAS, OWN_IMAGES, table
from tests.readers import Counting, marks

GIVEN = "--images", "in", "--labels", "labels.txt", "--out", "out"
# By name: the number of strokes, and the label.
LABELS = {
    "=right": (2, "12"),
    "changed": (3, "1 2 x"),
    "short": (4, "1 2 3"),
    "公式, 'long'": (1, "1 <b>"),
    "strange": (5, r"-\alpha"),
    "blank": (0, "7"),
}


@pytest.fixture
def reviewed(run, monkeypatch):
    monkeypatch.setattr(review, "load_model", lambda _: FormulaPredictor(Counting()))
    Path("in").mkdir()
    for name, (strokes, _) in LABELS.items():
        Path(f"in/{name}.png").write_bytes(marks(strokes))
    rows = (f"{name}.png\t{label}\n" for name, (_, label) in LABELS.items())
    Path("labels.txt").write_text("".join(rows), "utf-8")
    return run(review, *GIVEN)


@pytest.fixture
def opened(browser):
    problems = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        yield lambda path: page.goto(Path(path).absolute().as_uri()) and page
    assert problems == []


def saved(page):
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as("corrected.csv")
    return "corrected.csv"


def test_the_table_ranks_mistakes_first_and_names_what_it_could_not_judge(run, reviewed):
    assert reviewed.status == 0 and "Judged 4 of 6" in reviewed.out
    assert "blank.png has no ink" in reviewed.err and r"\alpha" in reviewed.err
    *wrong, right = table("out/suspects.csv")
    suggestions = {row["name"].removesuffix(".png"): row["suggestion"] for row in wrong}
    assert suggestions == {"changed": "1 2 3", "short": "1 2 3 4", "公式, 'long'": "1"}
    assert right["name"] == "'=right.png" and float(right["score"]) < 0.1
    run(review, *GIVEN).assert_refused("not an empty folder")


def test_decisions_by_keyboard_outlast_a_reload_and_train_reads_them(run, reviewed, opened):
    original, page = Path("labels.txt").read_bytes(), opened("out/review.html")
    first, second, third, _ = (row["name"] for row in table("out/suspects.csv"))
    expect(page.locator("li math")).to_have_count(8)
    expect(page.locator("li code b")).to_have_count(0)
    page.keyboard.type("ae")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("-x^{2\n")
    expect(page.locator("#progress")).to_have_text("1 of 4 decided")
    page.keyboard.type("}\n")
    page.reload()
    page.keyboard.type("daku")
    page.keyboard.type("d")
    expect(page.locator("#progress")).to_have_text("4 of 4 decided")
    page.keyboard.type("u")

    settings = {"images": "in", "labels": saved(page), "skip_invalid": True}
    (data := FormulaFiles(**settings, val_fraction=0)).load()
    suggestion = table("out/suspects.csv")[0]["suggestion"]
    assert {formula.name: " ".join(formula.tokens) for formula in data.sets["train"]} == {
        first: suggestion,
        second: "- x ^ { 2 }",
        third: LABELS[third.removesuffix(".png")][1].replace("<b>", "< b >"),
        "=right.png": "1 2",
        "strange.png": r"- \alpha",
    }
    assert '"\'=right.png","12"' in Path("corrected.csv").read_text("utf-8")
    assert Path("labels.txt").read_bytes() == original
    keys = (f"data.{key}={value}" for key, value in settings.items())
    assert run(train, *OWN_FORMULAS, *keys).status == 0


def test_a_classifiers_page_saves_every_vote_but_those_that_were_overruled(run, opened):
    Path("in").mkdir()
    for n, pixels in enumerate(np.random.default_rng(0).integers(256, size=(24, 8, 8), dtype="u1")):
        Image.fromarray(pixels).save(f"in/{n}.png")
    rows = (
        f"{n}.png,cat,{'cat' if n % 2 else 'owl'},{'</script>' if n % 3 else 'cat'}"
        for n in range(24)
    )
    Path("votes.csv").write_text("\n".join(["image,annotator_1,annotator_2,annotator_3", *rows]))
    outcome = run(train, *OWN_IMAGES, "data.images=in", "data.candidates=votes.csv", "run_dir=r")
    assert outcome.status == 0, outcome.err
    page = opened("r/suspects.html")
    name, suggestion = map(page.locator("li").first.get_attribute, ("data-name", "data-suggestion"))
    page.keyboard.type("ae")
    page.keyboard.type("s\n")
    expect(page.locator("#progress")).to_contain_text("1 of")
    page.keyboard.press("Escape")

    def votes(file):
        (data := ImageFiles(images="in", candidates=file)).load()
        return {
            image: {
                key: count for key, count in zip(data.spec["classes"], row, strict=True) if count
            }
            for split, own in data.sets.items()
            for image, row in zip(own.names, data.sets[split].counts.tolist(), strict=True)
        }

    assert votes(saved(page)) == votes("votes.csv") | {name: {suggestion: 1}}
