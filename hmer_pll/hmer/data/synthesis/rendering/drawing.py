"""From a draft to its picture, and to the place of each of its symbols."""

import math
from random import Random

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hmer_pll.hmer.data.synthesis.drafts import Draft
from hmer_pll.hmer.data.synthesis.rendering.camera import photograph, texture
from hmer_pll.hmer.data.synthesis.rendering.paper import Paper, scribble
from hmer_pll.hmer.data.synthesis.rendering.pen import Canvas, Strokes, write
from hmer_pll.hmer.data.synthesis.shapes.fonts import Type
from hmer_pll.hmer.preprocessing.picture import Pixels

# These enclose other symbols, so their place is on their left side.
_ENCLOSING = (r"\sqrt", r"\textcircled")


def draw(draft: Draft) -> Pixels:
    """Draw a draft's picture, in light ink on black."""
    random, rng = Random(draft.seed), np.random.default_rng(draft.seed)
    canvas = Canvas(draft.size)
    widths = (0.07, 0.145) if draft.plain else (0.055, 0.13)
    pen = draft.unit * (
        random.triangular(0.05, 0.2, 0.095) if draft.photo else random.uniform(*widths)
    )
    writing = _writing(draft, random, rng)
    if draft.photo or (not draft.plain and random.random() < 0.12):
        Paper(canvas, draft.box, draft.unit, draft.tilt, random).clutter(writing, pen, draft.roomy)
    if writing:
        shade = random.uniform(0.55, 1) if draft.photo and random.random() < 0.15 else 1
        canvas.draw(writing, pen if draft.mess else 0.055 * draft.unit, shade)
    for mark in draft.marks:
        if isinstance(mark.shape, Type):
            extent = np.array([mark.width, mark.height])
            middle = (extent / 2 + (mark.x, mark.y)) @ draft.linear + draft.offset
            extent = extent * np.diag(draft.linear)
            canvas.stamp(mark.shape.image, [*(middle - extent / 2), *extent])
    if draft.tokens and not draft.marks:
        if random.random() < 0.5:
            return texture(draft.size[::-1], rng)
        scribble(canvas, draft.unit, pen, rng)
    picture = canvas.picture()
    if not draft.mess and random.random() < 0.5:  # a screenshot has few pixels
        fewer = [math.ceil(side * random.uniform(0.6, 0.9)) for side in picture.size]
        picture = picture.resize(fewer, Image.Resampling.BOX).resize(picture.size)
    return photograph(picture, pen, rng) if draft.photo else np.asarray(picture)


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
        if mark.index >= 0:
            x = mark.width / 2
            x = min(x, 0.25) if draft.tokens[mark.index] in _ENCLOSING else x
            sums[mark.index] += mark.x + x, mark.y + mark.height / 2
            counts[mark.index] += 1
    for index, token in enumerate(draft.tokens):
        if token == r"\mathbb" and not counts[index]:  # in print, it is its letter's shape
            sums[index], counts[index] = sums[index + 2] - (0.3, 0), 1
    found = sums / np.where(counts, counts, np.nan) @ draft.linear + draft.offset
    return found.astype(np.float32)
