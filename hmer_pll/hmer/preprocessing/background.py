"""Removing the paper from a picture, whatever its colour and however it is lit.

Ink is what is narrow and stands out from its surroundings. A grey-scale closing wider than the pen
removes it and leaves the paper, with its shadows and the desk around it. The difference is the ink.
"""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy import ndimage

from hmer_pll.hmer.preprocessing.geometry import Transform, moved
from hmer_pll.hmer.preprocessing.picture import with_light_ink

Shades = NDArray[np.float32]  # (height, width): 0 on paper, up to 1 on ink

_MOST_PIXELS = 4_000_000  # a larger photo is reduced first
_PAPER_PIXELS = 250_000  # the paper is estimated at this size, while the pen is not known
_MARGIN_PIXELS = 750_000  # a margin is looked for at this size, where noise has evened out
_PASTED = 0.75  # where so much differs from the margin, the margin is not the writing's paper
_LEAST_CONTENT = 32  # pixels
_NARROWEST_WINDOW = 15
_PENS_ACROSS = 6  # the widest blot that is still ink
_DIMMEST_PAPER = 0.5  # of the brightest: anything darker is a desk, whose grain is no ink
_FAINTEST = 16  # of 255: less than this is no ink, however clean the paper
_ABOVE_NOISE = 7  # standard deviations
_CROWDED = (2.5, 0.05)  # fewer deviations will do, where this share of the picture stands out so
_GRAIN = 1.5  # in pixels: the blur that evens out cloth, or a screen's pattern
_BLURRED_FROM = 50  # pixels on the shorter side: in a smaller picture strokes would run together
_RAMP = (0.2, 0.8)  # of the ink's strength: below is paper, above is ink


def pen_width(mask: NDArray[np.bool_]) -> float:
    """The width of long strokes: twice their area over the length of their outline."""
    padded = np.pad(mask, 1).astype(np.int8)
    across, down = np.diff(padded, axis=1)[1:], np.diff(padded, axis=0)[:, 1:]
    edges = np.abs(across) + np.abs(down)
    outline = np.count_nonzero(edges == 1) + math.sqrt(2) * np.count_nonzero(edges == 2)
    return 2 * np.count_nonzero(mask) / outline


def reduction(image: Image.Image) -> int:
    """The factor by which a picture is reduced before its background is removed."""
    return math.ceil(math.sqrt(image.width * image.height / _MOST_PIXELS))


def without_margin(picture: Image.Image) -> tuple[Image.Image, Transform]:
    """A grey picture without its plain margin, and the way back to it.

    A photo that was pasted onto another colour comes back as it was. Writing keeps some paper.
    """
    factor = math.ceil(math.sqrt(picture.width * picture.height / _MARGIN_PIXELS))
    shades = np.asarray(picture.reduce(factor), np.float32)
    top, bottom = (np.linspace(row[0], row[-1], len(row)) for row in shades[[0, -1]])
    relief = np.abs(shades - np.linspace(top, bottom, len(shades)))
    rim = max(relief[[0, -1]].max(), relief[:, [0, -1]].max())
    differs = Image.fromarray(relief > 2 * rim + 0.5)
    if rim < _FAINTEST / 2 and (box := differs.getbbox()):
        corners = factor * np.reshape(box, (2, 2))
        content = picture.crop(tuple(corners.ravel().tolist()))
        # A lone bar, blot or speck can only be told for what it is by the paper around it.
        middle = np.asarray(ImageOps.crop(content, min(content.size) // 5))
        if np.ptp(middle) >= _FAINTEST and max(content.size) >= _LEAST_CONTENT:
            is_photo = np.asarray(differs.crop(box)).mean() > _PASTED
            kept = (factor - 1) * 2 + (0 if is_photo else min(content.size) // 2)
            first, last = np.add(corners, [[-kept], [kept]]).clip(0, picture.size).tolist()
            if (part := picture.crop((*first, *last))).size != picture.size:
                part, to_part = without_margin(part)
                return part, moved(*first) @ to_part
    return picture, moved(0, 0)


def dark_on_light(picture: Image.Image) -> Image.Image:
    """A grey picture after its `reduction`, inverted if its ink is lighter than its paper."""
    return ImageOps.invert(with_light_ink(picture.reduce(reduction(picture))))


def remove_background(image: Image.Image, pen: float | None = None) -> Shades:
    """The share of the paper's light that dark ink takes at each pixel.

    Given the width of the pen, it also removes narrow shadows and follows a sheet's edge exactly.
    """
    if pen:
        shades, window = np.asarray(image), _PENS_ACROSS * math.ceil(pen) + 1
    else:
        small = image.reduce(math.ceil(math.sqrt(image.width * image.height / _PAPER_PIXELS)))
        shades = ndimage.uniform_filter(np.asarray(small, np.float32), 3, mode="nearest")
        window = max(min(small.size) // 5, _NARROWEST_WINDOW)
    closed = ndimage.grey_closing(np.pad(shades, window, mode="edge"), (window, window))
    closed = closed[window:-window, window:-window].astype(np.float32)
    paper = np.asarray(Image.fromarray(closed).resize(image.size, Image.Resampling.BILINEAR))
    ink = (paper - np.asarray(image)) / np.maximum(paper, _DIMMEST_PAPER * paper.max() + 1)
    # A closing follows the noise's crests. The median is ink only where a lone bar fills its crop.
    low, median = np.quantile(ink[::2, ::2], [0.1, 0.5])
    ink -= max(median if median < ink.max() / 2 else low, 0)
    return ink


def as_image(ink: Shades) -> Image.Image:
    """Ink that is light on black, and white where it is strongest."""
    return Image.fromarray((ink * (255 / max(ink.max(), 1e-3))).clip(0, 255).astype(np.uint8))


def binarise(picture: Image.Image) -> Shades | None:
    """A grey picture's strokes, with soft edges, after its `reduction`. None if it has no ink."""
    shades = np.flatnonzero(picture.histogram())
    if len(shades) == 2 or shades[-1] < _FAINTEST:  # a mask, or a few bits stored in eight
        picture = ImageOps.autocontrast(picture)
    pixels = np.asarray(dark_on_light(picture))
    grains = (0, _GRAIN) if min(pixels.shape) >= _BLURRED_FROM else (0,)
    for crowded, grain in product((False, True), grains):  # each asks less than the last
        image = Image.fromarray(ndimage.gaussian_filter(pixels, grain))
        rough = 255 * remove_background(image)
        if not (strength := _strength(rough, crowded)):
            continue
        relief = 255 * remove_background(image, pen_width(rough > strength / 2))
        if strength := _strength(relief, crowded):
            low, high = _RAMP
            return ((relief / strength - low) / (high - low)).clip(0, 1).astype(np.float32)
    return None


def _strength(relief: Shades, crowded: bool) -> float | None:
    """How far a stroke's middle stands out from the paper, of 255. None if nothing does."""
    sample = relief[::2, ::2]
    if crowded:
        # Dense writing passes for noise, but not among the lowest values, which are all paper.
        low, high = np.quantile(sample, (0.05, 0.3))  # 1.12 deviations apart, 0.52 below the mean
        deviations, share = _CROWDED
        least = high + (0.52 + deviations) * (high - low) / 1.12
    else:
        least, share = _ABOVE_NOISE * 1.48 * np.median(np.abs(sample - np.median(sample))), 0
    marks = relief[relief > max(_FAINTEST, least)]
    if len(marks) < max(share * relief.size, 4):
        return None
    strong = marks[marks >= np.quantile(marks, 0.99) / 2]
    return float(np.quantile(strong, 0.75))
