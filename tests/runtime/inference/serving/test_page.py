"""The page, in a real browser. Most tests have a reader that writes a digit for each stroke."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import hmer_pll
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from tests.apart import posix
from tests.helpers import EXAMPLE, EXAMPLE_LATEX
from tests.readers import Counting, marks

PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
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
# For each text that shows: its words, its size in pixels, and its contrast as WCAG defines it.
TEXTS = """() => {
    const numbers = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const linear = (v) => v <= 10 ? v / 3294 : ((v / 255 + 0.055) / 1.055) ** 2.4;
    const light = ([r, g, b]) => .2126 * linear(r) + .7152 * linear(g) + .0722 * linear(b) + .05;
    const ground = (element) => {
        const colour = numbers(getComputedStyle(element).backgroundColor);
        return colour[3] === 0 ? ground(element.parentElement) : colour;
    };
    return [...document.body.querySelectorAll(":not(math *)")]
        .filter((e) => [...e.childNodes].some((node) => node.data?.trim()) && e.checkVisibility())
        .map((element) => {
            const {color, fontSize} = getComputedStyle(element);
            const ratio = light(numbers(color)) / light(ground(element));
            return [element.textContent, parseFloat(fontSize), Math.max(ratio, 1 / ratio)];
        });
}"""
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


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def upload(page, content, name="photo.png"):
    page.set_input_files("#file", {"name": name, "mimeType": "image/png", "buffer": content})


def draw(page, *strokes):
    box = page.locator("#pad").bounding_box()
    for stroke in strokes:
        for number, (x, y) in enumerate(stroke):
            page.mouse.move(box["x"] + x, box["y"] + y)
            if not number:
                page.mouse.down()
        page.mouse.up()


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
        with page.expect_event("requestfailed"):
            interrupt()
        expect(page.locator("article")).to_have_count(0)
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


@pytest.mark.parametrize("first", ["the palm", "the finger"])
def test_a_resting_palm_or_finger_is_ignored(visit, url, first):
    page = visit(url, **PHONE)
    session, box = page.context.new_cdp_session(page), page.locator("#pad").bounding_box()

    def touch(kind, **points):
        places = [
            {"id": len(name), "x": box["x"] + x, "y": box["y"] + y}
            for name, (x, y) in points.items()
        ]
        session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": places})

    if first == "the palm":
        touch("Start", palm=(300, 200))
    else:
        touch("Start", finger=(50, 50))
    touch("Start", finger=(50, 50), palm=(300, 200))
    touch("Move", finger=(50, 90), palm=(300, 200))
    touch("Move", finger=(50, 130), palm=(260, 240))
    touch("End")
    expect(latex(page)).to_have_value("1")
    drawn = page.locator("#pad path").get_attribute("d")
    assert {round(float(x)) for x in re.findall(r"([\d.]+),", drawn)} == {50}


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
    texts = page.evaluate(TEXTS)
    with page.expect_file_chooser() as opened:
        press(page, "Camera")
    assert opened.value.element.get_attribute("capture") == "environment"
    opened.value.set_files({"name": "a.png", "mimeType": "image/png", "buffer": marks(2, rows=2)})
    expect(page.locator("#several")).to_be_visible()
    texts += page.evaluate(TEXTS)
    for target in page.locator("button, summary, label").filter(visible=True).all():
        assert min(target.bounding_box()[side] for side in ("width", "height")) >= 44
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    upload(page, marks(1))
    expect(page.locator("article")).to_contain_text("Probably right")
    texts += page.evaluate(TEXTS)
    assert len(texts) > 30
    assert [text for text, size, contrast in texts if size < 14 or contrast < 4.5] == []


def test_over_plain_http_it_copies_or_says_how(visit, serving):
    page = visit(serving(FormulaPredictor(Counting()), "key").replace("127.0.0.1", "laptop.test"))
    assert page.evaluate("navigator.clipboard") is None
    upload(page, marks(3))
    press(page, "Copy MathML for Word")
    expect(page.locator(".note")).to_have_text("Copied.")
    latex(page).fill("")
    page.keyboard.press("ControlOrMeta+v")
    expect(latex(page)).to_have_value(re.compile("^<math .*<mn>123</mn>"))
    latex(page).fill("y")
    page.evaluate("document.execCommand = () => false")
    press(page, "Copy LaTeX")
    expect(page.locator(".typeset")).to_have_text("y")
    expect(page.locator(".note")).to_contain_text("Press Ctrl+C")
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
    expect(page.locator(".box")).to_have_text(["1", "2"])
    expect(page.locator(".typeset")).to_have_text(["1", "1"])
    upload(page, marks(0), "<i>blank.png")
    expect(page.locator("#status")).to_have_text("<i>blank.png has no ink.")
    expect(page.locator("article, .box")).to_have_count(0)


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
