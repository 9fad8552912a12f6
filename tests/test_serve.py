"""The page, in a real browser."""

import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import hmer_pll
from tests.helpers import EXAMPLE, EXAMPLE_LATEX, ROOT

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")

# `serve`, which says so and stops if it looks up or connects to another machine.
WATCHED = """
import os, runpy, sys
def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        if host not in ("127.0.0.1", b"127.0.0.1"):
            print("It reached for", host, file=sys.stderr, flush=True)
            os._exit(9)
sys.addaudithook(watch)
runpy.run_module("hmer_pll.serve", run_name="__main__")
"""
ONE_PLUS_ONE = [
    [(0, 30), (30, 0), (30, 90)],
    [(75, 45), (135, 45)],
    [(105, 15), (105, 75)],
    [(170, 30), (200, 0), (200, 90)],
]


@contextmanager
def served(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-c", WATCHED, "--port", str(port), *map(str, arguments)]
    Path("temporary").mkdir()
    variables = os.environ | {"TMPDIR": str(Path("temporary").absolute())}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables) as server:
        try:
            yield re.search(r"http://127.0.0.1:\d+", server.stdout.readline())[0]
        finally:
            server.terminate()
    assert server.returncode == 143 or os.name == "nt"
    assert not list(Path("temporary").rglob(EXAMPLE.name)) or os.name == "nt"


@contextmanager
def opened(url):
    hosts = set()

    def watch(route):
        hosts.add(host := urlsplit(route.request.url).hostname)
        route.continue_() if host == "127.0.0.1" else route.abort()

    flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-quic"]
    expect.set_options(timeout=90_000)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=flags)
        context = browser.new_context(viewport={"width": 1280, "height": 900})
        context.set_default_timeout(90_000)
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        context.route("**/*", watch)
        page = context.new_page()
        page.on("websocket", lambda opened: hosts.add(urlsplit(opened.url).hostname))
        page.goto(url)
        yield page
        browser.close()
    assert hosts == {"127.0.0.1"}


def upload(page, path):
    if (clear := page.locator("#upload").get_by_label("Clear")).count():
        clear.click()
    page.locator("#upload input[type=file]").set_input_files(path)


def draw(page, strokes):
    pad = page.locator("#pad svg[role=img]")
    expect(pad).to_be_visible()
    box = pad.bounding_box()
    left, top = box["x"] + box["width"] / 2 - 100, box["y"] + box["height"] / 2 - 45
    for (x, y), *rest in strokes:
        page.mouse.move(left + x, top + y)
        page.mouse.down()
        for x, y in rest:
            page.mouse.move(left + x, top + y, steps=3)
        page.mouse.up()


def test_drawing_and_uploading_formulas():
    Image.new("RGB", (300, 200), "white").save("blank.png")
    with served() as url, opened(url) as page:
        latex, problem = (page.locator(f"#{n} :is(textarea, input)") for n in ("latex", "problem"))
        page.get_by_role("button", name="Read").click()
        expect(problem).to_have_value("The drawing has no strokes.")
        draw(page, [*ONE_PLUS_ONE, [(0, 0), (200, 90)]])
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("#pad polyline")).to_have_count(len(ONE_PLUS_ONE))
        page.get_by_role("button", name="Read").click()
        expect(latex).to_have_value("1 + 1")
        expect(problem).to_be_hidden()
        page.screenshot(path="drawn.png", full_page=True, animations="disabled")

        page.get_by_role("tab", name="Upload").click()
        upload(page, EXAMPLE)
        expect(latex).to_have_value(EXAMPLE_LATEX)
        expect(page.locator("#typeset .katex .mfrac")).to_be_visible()
        expect(page.locator("#confidence :is(textarea, input)")).to_have_value(re.compile(r"\d+%"))
        for name in ("attention", "counting"):
            expect(page.locator(f"#{name} img")).to_be_visible()
        page.locator("#latex").get_by_label("Copy").click()
        assert page.evaluate("navigator.clipboard.readText()") == EXAMPLE_LATEX
        page.screenshot(path="uploaded.png", full_page=True, animations="disabled")

        upload(page, "blank.png")
        expect(problem).to_have_value("blank.png has no ink.")
        expect(latex).to_have_value("")


def test_uploading_an_image_to_a_classifier():
    run = ROOT / "tests/stored/format_1/papi"
    with served("--checkpoint", run) as url, opened(url) as page:
        upload(page, EXAMPLE)
        expect(page.locator("#classes h2")).to_have_text(hmer_pll.load(run)(EXAMPLE).label)
        page.screenshot(path="classified.png", full_page=True, animations="disabled")
