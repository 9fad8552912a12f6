"""From doubtful labels, through the page in a real browser, to a file that `train` reads."""

import random
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import torch
from PIL import Image
from playwright.sync_api import expect

from hmer_pll import review, train
from hmer_pll.hmer.data.files import FormulaFiles
from hmer_pll.hmer.preprocessing.picture import Bitmap
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.pll.data.features import FeatureFiles
from hmer_pll.pll.data.files import ImageFiles
from hmer_pll.pll.suspects import label_rows, suspects_page
from hmer_pll.runtime.inference import reviewing
from tests.browsing import Snapshots, contrast, illegible, press, shaded_sides, too_small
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
CURRENT = "li[aria-current]"
ENTRIES = """() => [...document.querySelectorAll("li")].map((card) => {
    const [field, {choice}] = [card.querySelector("textarea"), card.dataset];
    if (field.checkVisibility()) return `typing ${field.value}`;
    return choice === "edit" ? card.querySelector(".edit code").textContent : choice;
})"""
# A file in which p0's label is OLD, how the edit stands there, and any flags.
OWN_FILES = {
    "a.csv": (
        '\ufeffpupil,grade,image,latex,split\r\n"Ann\r\nB", 12,p0.jpg,OLD,test\r\n\r\n'
        "Bo,12,p1.jpg,12,train",
        '"\'-a, b\\pi"',
    ),
    "b.csv": ("image;latex;名\np1.jpg;1;张\np0.jpg;OLD;李\n", "'-a, b\\pi", "--encoding", "gbk"),
    "c.csv": ("p0.jpg,OLD\np1.jpg,x\n", '"\'-a, b\\pi"'),
    "d.txt": ("p1.jpg 1 2\np0.jpg  OLD \n", "'- a , b \\pi", "--label-format", "tokens"),
    "e.txt": ("p0.jpg#$OLD\rp1.jpg#$x\r", "'-a, b\\pi"),
    "f.jsonl": (
        '{"id": 1.0, "image": "p1.jpg", "label": "x"}\n{"label":OLD,"image":"p0.jpg"}\n',
        '"-a, b\\\\pi"',
    ),
    "g.json": (
        '[{"image": "p0.jpg", "more": {"tokens": "}"}, "tokens": OLD}, {"image": "p1", "gt": "x"}]',
        '["-a,","b\\\\pi"]',
    ),
    "h.json": ('{\n  "p1.jpg": "\\u0078",\n  "p0.jpg": OLD\n}', '"-a, b\\\\pi"'),
}
# A classifier's file, and the same after its first sample was found to be an owl.
OWN_ANSWERS = {
    form: (before + rest, after + rest)
    for form, (before, after, rest) in {
        "sets": ("image;candidates\n0;cat|dog\n", "image;candidates\n0;owl\n", "1;owl\n2;cat"),
        "marks": ("image,cat,dog,owl\n0,1,1\n", "image,cat,dog,owl\n0,0,0,1\n", "1,0,1,1\n2,1,0,0"),
        "crowd": (
            "task,worker,label\n0,a,cat\n1,a,owl\n0,b,dog\n",
            "task,worker,label\n0,a,owl\n1,a,owl\n0,b,owl\n",
            "2,a,cat\n2,b,dog",
        ),
        "features": ("f1,candidates\n.5,cat|dog\n", "f1,candidates\n.5,owl\n", "1,owl\n2,cat"),
    }.items()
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

        def opened(path):
            page.goto(Path(path).absolute().as_uri())
            return page

        yield opened
    assert problems == []


@pytest.fixture
def page_of(run, monkeypatch, opened):
    """Reviews so many images, of which the nth has n % 8 + 2 strokes, and opens the page."""
    monkeypatch.setattr(review, "load_model", lambda _: FormulaPredictor(Counting()))

    def page_of(count, *flags):
        Path("in").mkdir(exist_ok=True)
        for n in range(count):
            Path(f"in/p{n}.jpg").write_bytes(marks(n % 8 + 2))
        out = Path(f"out{len(list(Path().iterdir()))}")
        outcome = run(review, "--images", "in", "--out", out, *flags)
        assert outcome.status == 0, outcome.err
        return opened(out / "review.html")

    return page_of


@pytest.fixture
def page(page_of):
    """Eight cards, each with the label 1."""
    Path("labels.txt").write_text("".join(f"p{n}\t1\n" for n in range(8)))
    return page_of(8, "--labels", "labels.txt")


def saved(page):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(name := download.value.suggested_filename)
    return name


def corrections(page):
    rows = (row.split("\t") for row in Path(saved(page)).read_text().splitlines())
    return {name: label for name, label in rows if label != "1"}


def cards_of(page):
    return page.locator("li").evaluate_all("(all) => all.map((card) => card.dataset.name)")


def choices(page):
    return page.locator("li").evaluate_all("(all) => all.map((card) => card.dataset.choice)")


def card_of(page, name):
    return page.locator(f'li[data-name="{name}"]')


def edit(card, text):
    card.locator("[value=edit]").dispatch_event("click")
    card.locator("textarea").fill(text)


def test_the_table_ranks_mistakes_first_and_names_what_it_could_not_judge(run, reviewed):
    assert reviewed.status == 0 and "Judged 4 of 6" in reviewed.out
    assert "blank.png has no ink" in reviewed.err and r"\alpha" in reviewed.err
    *wrong, right = table("out/suspects.csv")
    suggestions = {row["name"].removesuffix(".png"): row["suggestion"] for row in wrong}
    assert suggestions == {"changed": "1 2 3", "short": "1 2 3 4", "公式, 'long'": "1"}
    assert right["name"] == "'=right.png" and float(right["score"]) < 0.1
    run(review, *GIVEN).assert_refused("not an empty folder")


def test_an_out_that_cannot_be_written_is_refused_at_once(run):
    Path("file").touch()
    outcome = run(review, "--images", "in", "--checkpoint", "none", "--out", "file/out")
    assert outcome.status and "file/out" in outcome.err.replace("\\", "/")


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
    page.keyboard.type("dd")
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
    assert Path("labels.txt").read_bytes() == original
    keys = (f"data.{key}={value}" for key, value in settings.items())
    assert run(train, *OWN_FORMULAS, *keys).status == 0


def test_what_is_typed_is_never_dropped(page):
    names = cards_of(page)
    first, second, third = (card_of(page, name) for name in names[:3])
    for card, text, button in [(first, "a", "Accept"), (second, "b", "Cancel"), (third, "c^", "")]:
        press(card, "Edit")
        card.locator("textarea").fill(text)
        press(card, button) if button else page.click("h1")
    page.reload()
    page.click("#save")
    expect(page.locator("#status")).to_contain_text(f"cancel what you typed for {names[2]}")
    page.keyboard.press("End")
    page.keyboard.type("2")
    page.click("h1")
    assert corrections(page) == {names[0]: "a", names[2]: "c^2"}
    page.keyboard.type("uu")
    expect(second.locator("textarea")).to_have_value("b")


def test_a_double_click_or_a_held_key_is_one_decision_and_u_undoes_it(page):
    page.locator("li").nth(1).get_by_role("button", name="Dismiss").dblclick()
    page.keyboard.press("j")
    at = cards_of(page).index(page.locator(CURRENT).get_attribute("data-name"))
    page.keyboard.type("jdkk")
    for _ in range(4):
        page.keyboard.down("a")
    page.keyboard.up("a")
    expected = dict.fromkeys(range(8), "") | {1: "label", at + 1: "label"}
    assert choices(page) == list((expected | {at: "suggestion"}).values())
    page.keyboard.press("u")
    assert choices(page) == list(expected.values())


def test_keys_act_on_the_card_in_view_and_it_opens_where_they_stopped(page):
    cards = page.locator("li")
    page.keyboard.type("jdd")
    cards.nth(5).evaluate("(card) => scrollBy(0, card.getBoundingClientRect().top - 80)")
    page.keyboard.press("a")
    page.goto(page.url)
    expect(cards.nth(6)).to_be_in_viewport(ratio=0.99)
    page.keyboard.type("dd")
    assert choices(page) == ["", "label", "label", "", "", "suggestion", "label", "label"]
    page.keyboard.press("n")
    expect(cards.first).to_be_in_viewport(ratio=0.99)
    page.keyboard.type("nd")
    assert choices(page)[:4] == ["", "label", "label", "label"]


def test_an_edit_is_typeset_and_its_fault_is_shown(page):
    card = page.locator("li").first
    faults = {r"\frac{1}": r"\frac that lacks", "x^": "^ that lacks", " ": "empty"}
    faults |= {r"\oneof{x|y": "missing or open", r"\oneof{x|yz}": "not one token"}
    for text, words in (faults | {r"\frc{1}{2}": r"unknown command \frc"}).items():
        edit(card, text)
        page.keyboard.press("Enter")
        expect(card.locator(".fault")).to_contain_text(words)
        assert choices(page)[0] == ""
    card.locator("textarea").fill(r"\frac12 \oneof{x|\times}")
    expect(card.locator(".edit mfrac")).to_have_text("12")
    expect(card.locator(".fault")).to_be_empty()
    card.locator("textarea").fill(r"\mine")
    press(card, "It is a command of mine")
    assert list(corrections(page).values()) == [r"\mine"]


def test_random_actions_and_reloads_follow_a_plain_model(page):
    rng, names = random.Random(0), cards_of(page)[:3]
    # By name: the decision and the draft. Beside that, the card on which they are typing.
    model = Snapshots((dict.fromkeys(names, ("", None)), None))

    def change(name, decision, draft=None, typed=False):
        entries, typing = model.now
        if entries[name] != (decision, draft):
            joins = typed and typing == name and model.is_at_its_end
            model.add((entries | {name: (decision, draft)}, name if draft else None), joins)

    for turn in range(120):
        decision, draft = model.now[0][name := rng.choice(names)]
        buttons = ["confirm", "accept", "cancel"] if draft else ["accept", "dismiss", "reset"]
        action = rng.choice([*buttons, *buttons, *["type"] * 4, *"uuurr", "reload"])
        if action == "type":
            edit(card_of(page, name), text := f"y{turn}")
            change(name, decision, text, typed=True)
        elif action in buttons:
            card_of(page, name).locator(f"[value={action}]").dispatch_event("click")
            after = {"dismiss": "label", "reset": "", "cancel": decision}
            change(name, after.get(action, draft or "suggestion"), typed=action not in after)
        elif action == "reload":
            page.reload()
        else:
            page.evaluate("document.activeElement.blur()")
            page.keyboard.press(action)
            model.go(-1 if action == "u" else 1)
        expected = [f"typing {draft}" if draft else done for done, draft in model.now[0].values()]
        assert page.evaluate(ENTRIES)[:3] == expected, (turn, action)
    assert len(model.states) > 25
    labels = {name: draft or decision for name, (decision, draft) in model.now[0].items()}
    found = {name: t if t[0] == "y" else "suggestion" for name, t in corrections(page).items()}
    assert found == {name: label for name, label in labels.items() if label not in ("", "label")}


def test_their_own_file_is_saved_with_only_the_corrected_cells_changed(page_of):
    for name, (text, written, *flags) in OWN_FILES.items():
        encoding = flags[1] if "--encoding" in flags else "utf-8"
        old = '["1", "2"]' if written.startswith("[") else "12"
        Path(name).write_bytes(text.replace("OLD", old).encode(encoding))
        page = page_of(2, "--labels", name, *flags)
        edit(card_of(page, "p0.jpg"), "-a, b\\pi")
        assert Path(saved(page)).read_bytes() == text.replace("OLD", written).encode(), name


def test_a_workbook_is_saved_as_one(page_of):
    book = openpyxl.Workbook()
    book.active.append(["notes", "=1+1"])
    sheet = book.create_sheet("R&D")
    for row in [["Class 3"], [], ["grade", "image", "latex"], ["=2*3", "p0.jpg", 12], [1, "p1", 7]]:
        sheet.append(row)
    sheet["C4"].font = openpyxl.styles.Font(bold=True)
    book.save("labels.xlsx")
    edit(card_of(page := page_of(2, "--labels", "labels.xlsx"), "p0.jpg"), "-a<b")
    after, sheet["C4"] = openpyxl.load_workbook(saved(page)), "-a<b"
    assert [list(each.values) for each in after] == [list(each.values) for each in book]
    assert after["R&D"]["C4"].font.bold


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_on_a_phone_all_is_legible_and_a_long_formula_shows_that_it_scrolls(page, scheme):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": 390, "height": 664})
    edit(card := page.locator("li").first, "x+" * 40 + r"\frc")
    assert shaded_sides(card.locator(".edit .scrolls")) == [False, True]
    assert illegible(page) == too_small(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    colours = "(card) => [card, document.body].map(getComputedStyle)"
    colours += ".flatMap((style) => [style.outlineColor, style.backgroundColor])"
    outline, inside, _, outside = page.locator(CURRENT).evaluate(colours)
    assert min(contrast(outline, inside), contrast(outline, outside)) > 4.5


def test_images_with_no_labels_are_labelled_for_train(page_of):
    page = page_of(5)
    names = cards_of(page)
    page.keyboard.type("a1de")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("a,b\n")
    (data := FormulaFiles(images="in", labels=saved(page), val_fraction=0)).load()
    read = ["123456789"[: int(name[1]) + 2] for name in names]
    labels = {names[0]: read[0], names[1]: f"{read[1][:-1]}x", names[3]: "a,b"}
    assert {formula.name: "".join(formula.tokens) for formula in data.sets["train"]} == labels
    confidences = [float(row["confidence"]) for row in table(next(Path().glob("out*/*.csv")))]
    assert confidences == sorted(confidences)
    assert set(choices(page_of(6))) == {""}  # other images have decisions of their own


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_picture_is_shown_upright_with_its_ring_on_the_symbol(degrees):
    upright = np.full((100, 300), 255, np.uint8)
    upright[20:30, 40:50] = 0
    lying = np.rot90(upright, degrees // 90)
    at = tuple(np.argwhere(lying == 0).mean(axis=0)[::-1] + 0.5)
    picture, place = reviewing._excerpt(Bitmap(lying), (0, 0, *lying.shape[::-1]), degrees, at)
    assert picture.size == (600, 200) and picture.getpixel((90, 50)) == 0
    assert place == pytest.approx((0.15, 0.25))


def write_photos(count):
    Path("in").mkdir()
    rng = np.random.default_rng(0)
    for n, pixels in enumerate(rng.integers(256, size=(count, 6, 6), dtype="u1")):
        Image.fromarray(pixels).resize((600, 200)).save(f"in/{n}.png")


def test_a_classifiers_page_has_a_card_an_image_with_its_picture_and_the_classes(run, opened):
    write_photos(24)
    rows = [
        f"{n}.png,cat,{'cat' if n % 2 else 'owl'},{'</script>' if n % 3 else ''},Ann"
        for n in range(24)
    ]
    text = "\n".join(["image,annotator_1,annotator_2,annotator_3,pupil", *rows])
    Path("votes.csv").write_text(text)
    outcome = run(train, *OWN_IMAGES, "data.images=in", "data.candidates=votes.csv", "run_dir=r")
    assert outcome.status == 0, outcome.err
    page = opened("r/suspects.html")
    assert sorted(cards_of(page)) == sorted(f"{n}.png" for n in range(24))
    picture = (card := card_of(page, "6.png")).locator("img").bounding_box()
    assert (picture["width"], picture["height"]) == (360, 120)
    expect(card.locator(".choices button")).to_contain_text(["</script>", "cat", "owl"])
    edit(card, "owls")
    expect(card.locator(".fault")).to_contain_text("no class owls")
    press(card, "owl")
    assert Path(saved(page)).read_text() == text.replace("\n6.png,cat,owl,", "\n6.png,owl,owl,")


def test_each_form_of_a_classifiers_answers_is_corrected_in_place(opened):
    write_photos(3)
    for form, (before, after) in OWN_ANSWERS.items():
        Path("answers.csv").write_text(before)
        data = ImageFiles(images="in", candidates="answers.csv", val_fraction=0)
        if form == "features":
            data = FeatureFiles(features="answers.csv", val_fraction=0)
        data.load()
        beliefs = torch.full((3, 3), 1 / 3)
        Path(f"{form}.html").write_text(
            suspects_page(data, label_rows(data, "train", beliefs, beliefs)), "utf-8"
        )
        page = opened(f"{form}.html")
        press(card_of(page, min(cards_of(page))), "owl")
        assert Path(saved(page)).read_text() == after, form


def test_a_label_is_judged_without_its_style_and_its_suggestion_keeps_that(run, monkeypatch):
    monkeypatch.setattr(review, "load_model", lambda _: FormulaPredictor(Counting()))
    Path("in").mkdir()
    Path("in/a.png").write_bytes(marks(3))
    Path("labels.txt").write_text("a\t" + r"\mathbb{1}\quad 2x")
    assert run(review, *GIVEN).status == 0
    assert r"\mathbb { 1 } \quad 2 3" in Path("out/suspects.csv").read_text("utf-8")
