"""The page, in a real browser. Most tests have a reader that writes a digit for each stroke."""

import io
import os
import random
import re
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import requests
from PIL import Image, ImageOps
from playwright.sync_api import expect

import hmer_pll
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from tests.apart import posix
from tests.browsing import PHONE, Snapshots, illegible, pixels_of, press, shaded_sides, too_small
from tests.helpers import EXAMPLE, EXAMPLE_LATEX
from tests.readers import Counting, marks, paged

# `serve` with a made-up classifier. It stops if it looks up or connects to another machine.
WATCHED = """
import os, runpy, sys
def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        if host not in ("127.0.0.1", b"127.0.0.1"):
            print("It reached for", host, file=sys.stderr, flush=True)
            os._exit(9)
sys.addaudithook(watch)
import numpy
from hmer_pll.pll.class_predictor import ClassPredictor
from hmer_pll.runtime.inference import options
engine = lambda images: numpy.array([[0.1, 0.9]])
options.load_model = lambda _: ClassPredictor(engine, ["cat", "<i>dog"], (8, 8), True)
runpy.run_module("hmer_pll.serve", run_name="__main__")
"""
SEED, ACTIONS = 0, ["write", "write", "upload", "lines", "z", "z", "z", "y", "y", "reload"]
SHOWN = """() => [pad.childElementCount, photo.checkVisibility(), lines.checked,
    undo.disabled, redo.disabled]"""
# Gives whether the browser was kept from opening the file itself.
DROP = """([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    const options = {bubbles: true, cancelable: true, dataTransfer};
    const events = ["dragover", "drop"].map((kind) => new DragEvent(kind, options));
    return events.every((event) => !document.querySelector("#photo").dispatchEvent(event));
}"""


@pytest.fixture
def visit(browser):
    """At the end, no page has failed or has asked another host for anything."""
    problems = []

    def visit(address, **options):
        page, own = browser.new_page(**options), ("", urlsplit(address).netloc)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda r: urlsplit(r.url).netloc in own or problems.append(r.url))
        page.goto(address)
        expect(page.locator("#limits")).to_contain_text("million pixels")
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    assert problems == []


@pytest.fixture
def page(visit, url):
    return visit(url)


def latex(page):
    return page.get_by_label("LaTeX")


def upload(page, content, name="photo.png"):
    page.set_input_files("#file", {"name": name, "mimeType": "image/png", "buffer": content})


def draw(page, *strokes):
    box = page.locator("#sheet").bounding_box()
    for stroke in strokes:
        for number, (x, y) in enumerate(stroke):
            page.mouse.move(box["x"] + x, box["y"] + y)
            if not number:
                page.mouse.down()
        page.mouse.up()


def toucher(page):
    """Gives a function that starts, moves or ends touches, which it takes by name."""
    session, box = page.context.new_cdp_session(page), page.locator("#sheet").bounding_box()

    def touch(kind, **points):
        places = [
            {"id": len(name), "x": box["x"] + x, "y": box["y"] + y}
            for name, (x, y) in points.items()
        ]
        session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": places})

    return touch


def expect_lines(page, texts):
    expect(page.locator(".typeset")).to_have_text(texts)


def strokes_xs(page):
    paths = page.locator("#pad path").evaluate_all("all => all.map((e) => e.getAttribute('d'))")
    return [{round(float(x)) for x in re.findall(r"([\d.]+),", path)} for path in paths]


def upright(*places):
    return [[(x, 50), (x, 90)] for x in places]


def test_the_bundled_reader_reads_a_drawing_and_a_photo(visit, serving):
    page = visit(serving(hmer_pll.load()))
    one = [(50, 80), (80, 50), (80, 140)]
    draw(page, one, [(125, 95), (185, 95)], [(155, 65), (155, 125)], [(x + 170, y) for x, y in one])
    expect(latex(page)).to_have_value("1 + 1")
    upload(page, EXAMPLE.read_bytes())
    expect(latex(page)).to_have_value(EXAMPLE_LATEX)
    expect(page.locator(".typeset mfrac")).to_be_visible()


def test_a_reading_is_edited_or_another_is_picked(page):
    upload(page, marks(2))
    typeset, card = page.locator(".typeset"), page.locator("article")
    expect(card).to_contain_class("doubtful")
    expect(card).to_contain_text("Doubtful")
    page.locator(".others button").nth(1).click()
    expect(latex(page)).to_have_value("1x")
    expect(typeset).to_have_text("1x")
    page.locator(".others button").nth(2).click()
    expect(typeset).to_have_text("<b>")
    latex(page).fill(r"\frac{1}{y")
    expect(card).to_contain_text("never closed")
    expect(typeset).to_be_empty()
    latex(page).fill(r"\frac{1}{y}")
    expect(typeset.locator("mfrac")).to_have_text("1y")
    expect(card).not_to_contain_class("doubtful")


def test_a_pasted_screenshot_is_read(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    script = """(bytes) => navigator.clipboard.write([new ClipboardItem(
        {"image/png": new Blob([new Uint8Array(bytes)], {type: "image/png"})})])"""
    page.evaluate(script, list(marks(3)))
    page.keyboard.press("ControlOrMeta+v")
    expect(latex(page)).to_have_value("123")


def test_the_result_is_always_that_of_what_is_shown(page, stub):
    def while_it_reads(begin, interrupt):
        stub.go.clear()
        stub.busy.clear()
        begin()
        assert stub.busy.wait(30)
        expect(page.locator("article")).to_have_count(0)
        with page.expect_event("requestfailed"):
            interrupt()
        stub.go.set()

    while_it_reads(lambda: draw(page, *upright(50)), lambda: draw(page, *upright(90)))
    expect(latex(page)).to_have_value("12")
    while_it_reads(lambda: draw(page, *upright(130)), lambda: press(page, "Undo"))
    expect(latex(page)).to_have_value("12")
    while_it_reads(lambda: upload(page, marks(5)), lambda: press(page, "Remove"))
    expect(latex(page)).to_have_value("12")
    while_it_reads(lambda: draw(page, *upright(130)), lambda: press(page, "Clear"))
    expect(page.locator("#invitation")).to_be_visible()
    expect(page.locator("#output")).to_have_text("", use_inner_text=True)
    page.keyboard.press("ControlOrMeta+z")
    expect(latex(page)).to_have_value("123")


def test_a_resting_hand_or_a_second_finger_is_ignored(visit, url):
    page = visit(url, **PHONE)
    touch = toucher(page)
    for x, slide in [(30, 0), (70, 6), (110, 25)]:  # the hand comes first, and leaves last
        touch("Start", palm=(300, 200))
        touch("Move", palm=(300 - slide, 200))
        touch("Start", finger=(x, 50), palm=(300 - slide, 200))
        touch("Move", finger=(x, 70), palm=(300 - slide, 200))
        touch("End", finger=(x, 70))
        touch("End")
    touch("Start", finger=(150, 50))
    touch("Start", finger=(150, 50), palm=(300, 200))
    touch("Move", finger=(150, 100), palm=(300, 200))
    touch("Move", finger=(150, 130), palm=(200, 260))
    touch("End")
    expect(latex(page)).to_have_value("1234")
    assert strokes_xs(page) == [{30}, {70}, {110}, {150}]


@pytest.mark.parametrize("width, height", [(390, 664), (1366, 650)])
def test_the_pad_stays_under_the_finger(visit, url, width, height):
    page = visit(url, viewport={"width": width, "height": height})
    draw(page, [(50, 200), (50, 240)], [(90, 200), (90, 240)])
    expect(latex(page)).to_have_value("12")
    latex(page).fill("x\n" * 12)
    page.evaluate("scrollTo(0, 220)")
    before = page.locator("#pad").bounding_box()
    assert page.evaluate("scrollY") > 50
    draw(page, [(130, y) for y in range(200, 250, 10)])
    assert page.locator("#pad").bounding_box() == before
    expect(latex(page)).to_have_value("123")
    assert page.locator("#pad").bounding_box() == before
    ys = re.findall(r",([\d.]+)", page.locator("#pad path").last.get_attribute("d"))
    assert [round(float(y)) for y in ys[1:]] == [200, 210, 220, 230, 240]


def test_a_correction_outlasts_a_slip_a_reload_and_writing_elsewhere(page):
    page.get_by_label("Line by line").check()
    draw(page, *upright(50, 90))
    latex(page).fill("y")
    draw(page, *upright(130))
    expect(latex(page)).to_have_value("123")
    expect(page.locator("#earlier li")).to_have_text("y")
    press(page, "Undo")
    expect(latex(page)).to_have_value("y")
    draw(page, [(50, 200), (50, 240)])
    expect_lines(page, ["y", "1"])

    upload(page, marks(3, rows=2))
    expect_lines(page, ["123", "123"])
    latex(page).last.fill("z")
    page.reload()
    expect_lines(page, ["123", "z"])
    expect(page.locator("#photo")).to_be_visible()
    expect(page.get_by_label("Line by line")).to_be_checked()


def test_ctrl_z_undoes_a_pick_and_leaves_the_photo(page):
    upload(page, marks(2))
    page.locator(".others button").nth(1).click()
    page.keyboard.press("ControlOrMeta+z")
    expect(latex(page)).to_have_value("12")
    expect(page.locator("#photo")).to_be_visible()
    page.keyboard.press("ControlOrMeta+Shift+z")
    expect(latex(page)).to_have_value("1x")


def test_random_actions_and_reloads_follow_a_plain_model(page):
    rng, typed_in = random.Random(SEED), {}  # the latter by step: its line, and the time
    model = Snapshots({"strokes": 0, "file": None, "lines": False, "corrected": {}})

    def lines_of(state):
        """Each line as its picture, its place and what is read there."""
        if state["file"]:
            counts = [2, 2] if state["lines"] else [4]
            return [(state["file"], at, "1234"[:count]) for at, count in enumerate(counts)]
        return [(None, 0, "123456789"[: state["strokes"]])] if state["strokes"] else []

    def change(joins=False, **parts):
        model.add(model.now | parts, joins)
        typed_in.pop(model.at, None)

    clock = 0
    for turn in range(1, 61):
        state, lines = model.now, lines_of(model.now)
        action = rng.choice([*ACTIONS, *(["type", "type", "type", "clear"] if lines else [])])
        if action == "write" and not state["file"]:
            draw(page, *upright(50 + 40 * state["strokes"]))
            change(strokes=state["strokes"] + 1)
        elif action == "upload":
            with page.expect_response("**/v1/predict*"):
                upload(page, marks(2, rows=2))
            change(file=turn)
        elif action == "lines":
            page.get_by_label("Line by line").click()
            change(lines=not state["lines"])
        elif action == "clear":
            page.click("#clear")
            of_files = {line: text for line, text in state["corrected"].items() if line[0]}
            change(file=None) if state["file"] else change(strokes=0, corrected=of_files)
        elif action == "type":
            line, clock = rng.choice(lines), clock + rng.choice([0, 2])
            page.clock.set_fixed_time(1e9 + clock)
            latex(page).nth(line[1]).fill(text := f"y{turn}")
            joins = model.is_at_its_end and typed_in.get(model.at) == (line, clock)
            change(joins, corrected=state["corrected"] | {line: text})
            typed_in[model.at] = line, clock
        elif action in ("z", "y"):
            page.keyboard.press(f"ControlOrMeta+{action}")
            model.go(-1 if action == "z" else 1)
        elif action == "reload":
            page.reload()
            expect(page.locator("#limits")).to_contain_text("million pixels")
        state = model.now
        expect_lines(page, [state["corrected"].get(line, line[2]) for line in lines_of(state)])
        shown = [state["strokes"], bool(state["file"]), state["lines"], not model.at]
        assert page.evaluate(SHOWN) == [*shown, model.is_at_its_end], (turn, action)
    assert len(model.states) > 10


def test_a_fault_is_shown_and_is_not_copied(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    upload(page, marks(1))
    press(page, "Copy LaTeX")
    expect(note := page.locator("article .note")).to_have_text("Copied.")
    for text in (r"2\timesy", r"\left( x", r"\frc{1}{2}", "x^2^3"):
        latex(page).fill(text)
        press(page, "Copy LaTeX")
        expect(note).to_contain_text("Not copied. The formula has")
        expect(page.locator(".typeset")).to_be_empty()
    assert page.evaluate("navigator.clipboard.readText()") == "1"


def test_all_lines_are_copied_and_pasted_as_lines(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_label("Line by line").check()
    upload(page, marks(2, rows=3))
    latex(page).nth(1).fill("x^")
    press(page, "Copy all lines")
    expect(note := page.locator("#all .note")).to_have_text("Not copied. Line 2 has a fault.")
    latex(page).nth(1).fill("[x]")
    press(page, "Copy all lines")
    expect(note).to_have_text("Copied.")
    latex(page).first.fill("")
    expect(note).to_be_empty()
    page.keyboard.press("ControlOrMeta+v")
    expect(page.locator(".typeset").first.locator("mtr")).to_have_text(["12", "[x]", "12"])


def test_after_a_file_is_refused_they_can_write(page):
    for count, (content, words) in enumerate([(b"no picture", "is not a"), (marks(0), "no ink")]):
        upload(page, content)
        expect(page.locator("#status")).to_contain_text(words)
        draw(page, *upright(50 + 40 * count))
        expect(latex(page)).to_have_value("12"[: count + 1])


def test_a_box_that_is_drawn_is_read(visit, url):
    page = visit(url, **PHONE)
    upload(page, marks(2, rows=2))
    expect_lines(page, ["1234"])
    scale, touch = page.locator("#photo").bounding_box()["width"] / 400, toucher(page)

    def box(left, top, right, bottom):
        press(page, "Draw a box")
        touch("Start", finger=(scale * right, scale * bottom))
        touch("Move", finger=(scale * left, scale * top))
        touch("End")

    box(20, 115, 150, 185)
    expect_lines(page, ["12"])
    ring, photo = (page.locator(selector).bounding_box() for selector in (".mark", "#photo"))
    assert (ring["y"] + ring["height"] / 2 - photo["y"]) / scale == pytest.approx(150, abs=2)
    box(20, 15, 60, 85)
    expect_lines(page, ["1", "12"])
    box(200, 15, 300, 85)
    expect(page.locator("#status")).to_have_text("Your box has no ink.")
    page.reload()
    expect_lines(page, ["1", "12"])


def test_the_pages_of_a_pdf_keep_their_corrections(page):
    upload(page, paged("PDF", 1, 0, 3), "scan.pdf")
    latex(page).fill("y")
    (pages := page.get_by_label("The page of the file")).select_option("Page 2 of 3")
    expect(page.locator("#status")).to_contain_text("no ink")
    pages.select_option("Page 3 of 3")
    expect(latex(page)).to_have_value("123")
    page.reload()
    expect(latex(page)).to_have_value("123")
    pages.select_option("Page 1 of 3")
    expect(latex(page)).to_have_value("y")


def test_white_ink_shows_and_so_does_the_rest_of_a_long_formula(page):
    ink = Image.new("LA", (400, 100), 255)
    ink.putalpha(ImageOps.invert(Image.open(io.BytesIO(marks(1)))))
    ink.save(content := io.BytesIO(), "PNG")
    upload(page, content.getvalue())
    expect(typeset := page.locator(".typeset")).to_have_text("1")
    seen = pixels_of(page.locator("#photo"))[20:-20, 20:-20]
    assert seen.max() > 200 and seen.mean() < 50
    assert shaded_sides(typeset) == [False, False]
    latex(page).fill("x+" * 40 + "y")
    expect(typeset).to_contain_text("y")
    assert shaded_sides(typeset) == [False, True]
    typeset.evaluate("(element) => element.scrollTo(9999, 0)")
    assert shaded_sides(typeset) == [True, False]


def test_a_figure_has_one_verdict_and_unread_ink_is_marked(page, url):
    asked = {"params": {"lines": True, "top": 2}, "files": {"file": marks(1, rows=3)}}
    body = requests.post(f"{url}v1/predict", **asked).json()
    for line, confidence in zip(body["predictions"], [0.794, 0.796, 0.804], strict=True):
        line["confidence"] = confidence
    body["predictions"][0]["unread"] = [[300, 20, 340, 60]]
    page.route("**/v1/predict*", lambda route: route.fulfill(json=body))
    upload(page, marks(1, rows=3))
    verdicts = ["Doubtful, so check it: 79%", "Probably right: 80%", "Probably right: 80%"]
    expect(page.locator(".verdict")).to_contain_text(verdicts)
    expect(page.locator(".unread")).to_have_text("not read")


def test_on_a_phone_it_shows_that_a_result_has_come(visit, url):
    page = visit(url, **PHONE | {"viewport": {"width": 667, "height": 375}})
    upload(page, marks(1, rows=9))
    expect(page.locator(".typeset")).to_be_in_viewport(ratio=1)
    page.set_viewport_size({"width": 375, "height": 667})
    press(page, "Show the result")
    expect(page.locator(".typeset")).to_be_in_viewport(ratio=1)


def test_it_says_so_where_the_browser_keeps_nothing(page):
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    draw(page, *upright(50, 90))
    press(page, "Undo")
    expect(latex(page)).to_have_value("1")
    expect(page.locator("#unkept")).to_be_visible()


def test_a_drawing_outlasts_a_lost_connection_and_a_reload(page):
    page.context.set_offline(True)
    draw(page, *upright(50, 90))
    expect(page.locator("#status")).to_contain_text("no connection")
    page.context.set_offline(False)
    expect(latex(page)).to_have_value("12")
    page.reload()
    expect(page.locator("#pad path")).to_have_count(2)
    expect(latex(page)).to_have_value("12")


def test_ink_past_the_pads_edge_is_not_read(page):
    """One stroke leaves the pad and comes back, so what is seen is two."""
    draw(page, [(50, 40), (50, -30), (90, -30), (90, 40)])
    expect(latex(page)).to_have_value("12")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_on_a_phone_all_is_large_and_legible(visit, url, scheme):
    page = visit(url, color_scheme=scheme, **PHONE)
    pad = page.locator("#pad").bounding_box()
    assert pad["width"] >= 360 and pad["height"] >= 280
    assert illegible(page) == []
    with page.expect_file_chooser() as opened:
        press(page, "Camera")
    assert opened.value.element.get_attribute("capture") == "environment"
    opened.value.set_files({"name": "a.png", "mimeType": "image/png", "buffer": marks(2, rows=2)})
    expect(page.locator("#several")).to_be_visible()
    assert illegible(page) == too_small(page) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    upload(page, marks(1))
    expect(page.locator("article")).to_contain_text("Probably right")
    assert illegible(page) == []


def test_over_plain_http_it_copies_or_says_how(visit, serving):
    page = visit(serving(FormulaPredictor(Counting()), "key").replace("127.0.0.1", "laptop.test"))
    assert page.evaluate("navigator.clipboard") is None
    upload(page, marks(3))
    press(page, "Copy MathML for Word")
    expect(page.locator("article .note")).to_have_text("Copied.")
    latex(page).fill("")
    page.keyboard.press("ControlOrMeta+v")
    expect(latex(page)).to_have_value(re.compile("^<math .*<mn>123</mn>"))
    latex(page).fill("y")
    page.evaluate("document.execCommand = () => false")
    press(page, "Copy LaTeX")
    expect(page.locator(".typeset")).to_have_text("y")
    expect(page.locator("article .note")).to_contain_text("Press Ctrl+C")
    assert page.evaluate("getSelection().toString()") == "y"


def test_a_photo_shows_its_doubtful_symbols_and_the_next_replaces_it(page):
    upload(page, marks(3))
    expect(page.locator(".mark")).to_have_text(["2?"])
    photo, ring = (page.locator(selector).bounding_box() for selector in ("#photo", ".mark"))
    middle = ring["x"] + ring["width"] / 2 - photo["x"], ring["y"] + ring["height"] / 2 - photo["y"]
    assert [400 * offset / photo["width"] for offset in middle] == pytest.approx([77, 50], abs=2)
    assert page.evaluate(DROP, ["scan.tif", list(marks(1, rows=2, kind="TIFF"))])
    expect(page.locator("#photo")).to_have_js_property("naturalHeight", 200)
    press(page, "Read line by line")
    expect(page.locator("#marks .box")).to_have_text(["1", "2"])
    expect(page.locator(".typeset")).to_have_text(["1", "1"])
    upload(page, marks(0), "<i>blank.png")
    expect(page.locator("#status")).to_have_text("<i>blank.png has no ink.")
    expect(page.locator("article, #marks .box")).to_have_count(0)


@posix
def test_a_classifiers_page_and_that_a_hangup_leaves_no_upload(visit):
    temporary = Path("temporary").absolute()
    temporary.mkdir()
    command = [sys.executable, "-c", WATCHED, "--port", "0"]
    variables = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables) as server:
        try:
            page = visit(server.stdout.readline().split()[2])
            upload(page, EXAMPLE.read_bytes() + bytes(2_000_000))  # too large to stay in memory
            expect(page.locator("article h2")).to_have_text("<i>dog")
            expect(page.locator("#pad")).to_be_hidden()
            server.send_signal(signal.SIGHUP)
            server.wait(30)
        finally:
            server.kill()
    assert [path for path in Path().rglob("*") if path.is_file()] == []
