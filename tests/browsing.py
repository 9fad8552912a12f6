"""What the tests of both pages do in a browser, and the plain model of their history."""

import io
import re

import numpy as np
from PIL import Image

PHONE = {"viewport": {"width": 390, "height": 664}, "is_mobile": True, "has_touch": True}
# For each text that shows: its words, its size in pixels, and its colour and that behind it.
_TEXTS = """() => {
    const ground = (element) => {
        const colour = getComputedStyle(element).backgroundColor;
        return colour === "rgba(0, 0, 0, 0)" ? ground(element.parentElement) : colour;
    };
    return [...document.body.querySelectorAll(":not(math *)")]
        .filter((e) => [...e.childNodes].some((node) => node.data?.trim()) && e.checkVisibility())
        .map((element) => {
            const {color, fontSize} = getComputedStyle(element);
            return [element.textContent, parseFloat(fontSize), color, ground(element)];
        });
}"""


class Snapshots:
    """A history that keeps each state whole."""

    def __init__(self, first):
        self.states, self.at = [first], 0

    @property
    def now(self):
        return self.states[self.at]

    @property
    def is_at_its_end(self):
        return self.at == len(self.states) - 1

    def add(self, state, joins=False):
        self.states = [*self.states[: self.at + (not joins)], state]
        self.at = len(self.states) - 1

    def go(self, steps):
        self.at = min(max(self.at + steps, 0), len(self.states) - 1)


def contrast(*colours):
    """Of two colours of CSS, as WCAG defines it."""
    shares = np.array([re.findall(r"[\d.]+", colour)[:3] for colour in colours], float) / 255
    linear = np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)
    lights = linear @ [0.2126, 0.7152, 0.0722] + 0.05
    return lights.max() / lights.min()


def illegible(page):
    texts = page.evaluate(_TEXTS)
    assert len(texts) > 8
    return [text for text, size, *colours in texts if size < 14 or contrast(*colours) < 4.5]


def too_small(page):
    script = """(all) => all.filter((e) => Math.min(e.offsetWidth, e.offsetHeight) < 44)
        .map((e) => e.textContent)"""
    return page.locator("button, summary, label").filter(visible=True).evaluate_all(script)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def pixels_of(element):
    return np.asarray(Image.open(io.BytesIO(element.screenshot())).convert("L"), int)


def shaded_sides(element):
    """Whether its left and its right edge differ from its middle, above any writing."""
    row = pixels_of(element)[2]
    return [abs(row[edge] - row[len(row) // 2]) > 40 for edge in (2, -3)]
