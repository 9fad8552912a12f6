"""From a draft to its picture, and to the place of each of its symbols."""

from random import Random

import numpy as np
from numpy.typing import NDArray

from hmer_pll.hmer.data.synthesis.drafts import Draft
from hmer_pll.hmer.data.synthesis.rendering.camera import photograph, screenshot, texture
from hmer_pll.hmer.data.synthesis.rendering.paper import Paper, scribble
from hmer_pll.hmer.data.synthesis.rendering.pen import Canvas, Strokes, write
from hmer_pll.hmer.data.synthesis.shapes.fonts import Type
from hmer_pll.hmer.latex.commands import PROSE, SCRIPTS, argument_count
from hmer_pll.hmer.preprocessing.picture import Pixels

# These enclose other symbols, so their place is on their left side.
_ENCLOSING = (r"\sqrt", r"\textcircled")
_DIGITS_ON_SCREENS = 9, 28  # pixels high: more look like 28, once they are reduced


def draw(draft: Draft) -> Pixels:
    """Draw a draft's picture, in light ink on black."""
    random, rng = Random(draft.seed), np.random.default_rng(draft.seed)
    canvas = Canvas(draft.size)
    widths = (0.07, 0.145) if draft.plain else (0.055, 0.13)
    pen = draft.unit * (
        random.triangular(0.05, 0.2, 0.095) if draft.photo else random.uniform(*widths)
    )
    writing = _writing(draft, random, rng)
    paper = Paper(canvas, draft.box, draft.unit, draft.tilt, random)
    if draft.photo or (not draft.plain and random.random() < (0.12 if draft.mess else 0.03)):
        paper.clutter(writing, pen, draft.roomy)
    if writing:
        shade = random.uniform(0.55, 1) if draft.photo and random.random() < 0.15 else 1
        canvas.draw(writing, pen if draft.mess else 0.055 * draft.unit, shade)
    for mark in draft.marks:
        if isinstance(mark.shape, Type):
            extent = np.array([mark.width, mark.height])
            middle = (extent / 2 + (mark.x, mark.y)) @ draft.linear + draft.offset
            canvas.stamp(mark.shape.image, [*middle, *extent * np.diag(draft.linear)], draft.tilt)
    if draft.tokens and not draft.marks:
        if random.random() < 0.5:
            return texture(draft.size[::-1], rng)
        scribble(canvas, draft.unit, pen, rng)
    elif not draft.marks and random.random() < 0.8:
        paper.blank()
    if draft.photo:
        return photograph(canvas.picture(), pen, rng)
    if draft.mess:
        return np.asarray(canvas.picture())
    least, most = _DIGITS_ON_SCREENS
    height = least * (most / least) ** (random.random() ** 1.5)
    return screenshot(canvas.picture(min(height / draft.unit, 1)), draft.size[::-1], rng)


def _writing(draft: Draft, random: Random, rng: np.random.Generator) -> Strokes | None:
    if not (marks := [mark for mark in draft.marks if not isinstance(mark.shape, Type)]):
        return None
    slant = draft.mess * random.gauss(0.08 if draft.photo else 0, 0.11)
    hurry = draft.mess * random.random() * (0.75 if draft.photo else 0.25)
    points, pressure = write(marks, draft.mess, slant, hurry, rng)
    if draft.photo:
        along = np.arange(len(points)) * random.uniform(0.05, 0.3) + random.uniform(0, 6.3)
        pressure = pressure * (1 - random.uniform(0, 0.2) * (1 + np.sin(along, dtype=np.float32)))
    else:
        pressure = np.ceil(pressure)
    return Strokes(points @ draft.linear + draft.offset, pressure)


def places(draft: Draft) -> NDArray[np.float32]:
    """Each token's x and y in the picture, or NaN if it leaves no ink: (tokens, 2)."""
    sums, counts = np.zeros((len(draft.tokens), 2)), np.zeros((len(draft.tokens), 1))
    for mark in draft.marks:
        # A run of prose is where it begins.
        if mark.index >= 0 and not (draft.tokens[mark.index] == PROSE and counts[mark.index]):
            x = mark.width / 2
            x = min(x, 0.25) if draft.tokens[mark.index] in _ENCLOSING else x
            sums[mark.index] += mark.x + x, mark.y + mark.height / 2
            counts[mark.index] += 1
    for index, token in reversed(list(enumerate(draft.tokens))):
        # A style has no ink of its own, and stands just before its first letter's middle.
        if not counts[index] and token not in SCRIPTS and argument_count(token):
            first = index + int(counts[index:, 0].astype(bool).argmax())
            sums[index], counts[index] = sums[first] / counts[first] - (0.3, 0), 1
    found = sums / np.where(counts, counts, np.nan) @ draft.linear + draft.offset
    return found.astype(np.float32)


def prose_places(draft: Draft) -> NDArray[np.float32]:
    """The x and y of each letter of its prose: (letters, 2)."""
    marks = [mark for mark in draft.marks if mark.index >= 0 and draft.tokens[mark.index] == PROSE]
    middles = np.array([(m.x + m.width / 2, m.y + m.height / 2) for m in marks], np.float32)
    return middles.reshape(-1, 2) @ draft.linear + draft.offset
