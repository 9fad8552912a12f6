"""Dividing out the paper, and cutting a view out of what is left.

Nothing is thresholded. The greys stay, with any ruling and strays: the network has learnt to
ignore those, and redrawing the strokes would run cramped writing together.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from hmer_pll.hmer.preprocessing.background import reduction
from hmer_pll.hmer.preprocessing.cropping import find_writing, label_marks
from hmer_pll.hmer.preprocessing.geometry import Crop, moved, scaled, turned
from hmer_pll.hmer.preprocessing.ink_side import has_dark_ink
from hmer_pll.hmer.preprocessing.refusals import NO_INK, ImageError

Floats = NDArray[np.float32]
Box = tuple[float, float, float, float]  # left, top, right, bottom

_PAPER_PIXELS = 250_000  # the paper is estimated at this size
_NARROWEST_WINDOW = 15
_DIMMEST_PAPER = 0.5  # of the brightest: anything darker is a desk, whose grain is no ink
_PLAIN_CONTRAST = 0.25  # of the paper's light: grain and shadows take less
_PLAIN_SYMBOL = 16  # pixels: dust is smaller
_PLAIN_WRITING = 1 / 8  # of the picture's mean side: the symbols' lengths together


class Frame(NamedTuple):
    """Where the writing is in a picture, and how it is written."""

    box: Box
    digit_height: float  # in the picture's pixels
    tilt: float = 0.0  # radians, clockwise


def lift(image: Image.Image) -> Image.Image:
    """Light ink on black, from a grey picture of either polarity in any light, after `reduction`.

    Raises an `ImageError` where it is blank, or has nothing but dust and the paper's pattern.
    """
    reduced = image.reduce(reduction(image))
    dark = has_dark_ink(np.asarray(reduced))
    ink = _without_paper(reduced if dark else reduced.point(range(255, -1, -1)))
    if not _plainly_written(ink) and find_writing(image, dark) is None:
        raise ImageError(NO_INK)
    return Image.fromarray((ink * (255 / max(ink.max(), 1e-3))).clip(0, 255).astype(np.uint8))


def _without_paper(image: Image.Image) -> Floats:
    """The share of the paper's light that dark ink takes."""
    small = image.reduce(math.ceil(math.sqrt(image.width * image.height / _PAPER_PIXELS)))
    # A closing wider than the pen removes the ink, and keeps the edges of shadows and sheets.
    window = max(min(small.size) // 5, _NARROWEST_WINDOW)
    smooth = ndimage.uniform_filter(np.asarray(small, np.float32), 3, mode="nearest")
    closed = ndimage.grey_closing(np.pad(smooth, window, mode="edge"), (window, window))
    closed = closed[window:-window, window:-window]
    paper = np.asarray(Image.fromarray(closed).resize(image.size, Image.Resampling.BILINEAR))
    ink = (paper - np.asarray(image)) / np.maximum(paper, _DIMMEST_PAPER * paper.max() + 1)
    # A closing follows the noise's crests. The median is ink only where a lone bar fills its crop.
    low, median = np.quantile(ink[::2, ::2], [0.1, 0.5])
    ink -= max(median if median < ink.max() / 2 else low, 0)
    return ink


def _plainly_written(ink: Floats) -> bool:
    """Whether it has strong marks of a symbol's size and shape, which spares a closer search."""
    marks, boxes = label_marks(ink > max(_PLAIN_CONTRAST, 0.6 * ink.max()))
    sides = np.diff(boxes, axis=1)[:, 0]
    longer, shorter = sides.max(axis=1), sides.min(axis=1)
    inside = (boxes[:, 0] > 0).all(axis=1) & (boxes[:, 1] < ink.shape).all(axis=1)
    of_strokes = np.bincount(marks[marks > 0])[1:] < 0.6 * longer * shorter
    symbols = longer[inside & of_strokes & (longer >= _PLAIN_SYMBOL) & (3 * shorter >= longer)]
    return len(symbols) >= 2 and bool(symbols.sum() >= _PLAIN_WRITING * math.sqrt(ink.size))


def cut(ink: Image.Image, frame: Frame, digit_height: float) -> Crop:
    """The frame, upright and scaled, with its strokes at full strength."""
    left, top, right, bottom = map(round, frame.box)
    scale = digit_height / frame.digit_height
    inner = max(left, 0), max(top, 0), min(right, ink.width), min(bottom, ink.height)
    view = _scaled(ink.crop(inner), scale, scale)
    edges = (left - inner[0], top - inner[1], right - inner[0], bottom - inner[1])
    first, last = [math.floor(scale * e) for e in edges[:2]], (scale * e for e in edges[2:])
    view = view.crop((*first, *map(math.ceil, last)))  # type: ignore[arg-type]
    to_ink = moved(*inner[:2]) @ scaled(1 / scale) @ moved(*first)
    if frame.tilt:
        to_ink = to_ink @ moved(view.width / 2, view.height / 2) @ turned(frame.tilt)
        view = view.rotate(math.degrees(frame.tilt), Image.Resampling.BICUBIC, expand=True)
        to_ink = to_ink @ moved(-view.width / 2, -view.height / 2)
    return Crop((255 * _levelled(view)).astype(np.uint8), to_ink)


def network_view(pixels: NDArray[np.uint8], across: float, down: float) -> Floats:
    """Scaled by these factors, as the network takes it."""
    return _levelled(_scaled(Image.fromarray(pixels), across, down))


def _scaled(image: Image.Image, across: float, down: float) -> Image.Image:
    size = max(round(image.width * across), 1), max(round(image.height * down), 1)
    return image.resize(size, Image.Resampling.BICUBIC)


def _levelled(image: Image.Image) -> Floats:
    """Reducing fades a thin stroke, and a pencil is faint to begin with."""
    shades = np.asarray(image, np.float32)
    strokes = shades[shades >= 0.3 * shades.max()]
    return np.minimum(shades / np.float32(max(np.quantile(strokes, 0.85), 8)), 1)
