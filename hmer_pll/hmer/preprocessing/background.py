"""Lifting the ink off the paper, whatever its colour and however it is lit.

Ink is what is narrow and stands out from its surroundings. A grey-scale opening wider than the pen
removes it and leaves the paper, with its shadows and the desk around it. The difference is the ink.
"""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy import ndimage

from hmer_pll.hmer.preprocessing.ink_side import has_dark_ink

Pixels = NDArray[np.uint8]
Shades = NDArray[np.float32]  # (height, width): 0 on paper, 1 on ink

_MOST_PIXELS = 4_000_000  # a larger photo is reduced first
_THUMBNAIL_PIXELS = 2500
_NARROWEST_WINDOW = 15
_FAINTEST = 16  # of 255: less than this is no ink, however clean the paper
_ABOVE_NOISE = 7  # standard deviations
_CROWDED = (2.5, 0.05)  # fewer deviations will do, where this share of the picture stands out so
_GRAIN = 1.5  # in pixels: the blur that evens out cloth, or a screen's pattern
_BLURRED_FROM = 50  # pixels on the shorter side: in a smaller picture strokes would run together
_PENS_ACROSS = 6  # the widest blot that is still ink
_RAMP = (0.2, 0.8)  # of the ink's strength: below is paper, above is ink


def pen_width(mask: NDArray[np.bool_]) -> float:
    """Twice the area over the outline's length, which is a long stroke's width."""
    padded = np.pad(mask, 1).astype(np.int8)
    across, down = np.diff(padded, axis=1)[1:], np.diff(padded, axis=0)[:, 1:]
    edges = np.abs(across) + np.abs(down)
    outline = np.count_nonzero(edges == 1) + math.sqrt(2) * np.count_nonzero(edges == 2)
    return 2 * np.count_nonzero(mask) / outline


def reduction(image: Image.Image) -> int:
    """The factor by which a picture is reduced before its ink is lifted."""
    return math.ceil(math.sqrt(image.width * image.height / _MOST_PIXELS))


def lift_ink(image: Image.Image, dark: bool | None = None) -> Shades | None:
    """From a grey image, whose ink may be known to be `dark`. None where there is no ink."""
    shades = np.flatnonzero(image.histogram())
    if len(shades) == 2 or shades[-1] < _FAINTEST:  # a mask, or a few bits stored in eight
        image = ImageOps.autocontrast(image)
    dark = has_dark_ink(np.asarray(image)) if dark is None else dark
    image = image.reduce(reduction(image))
    pixels = 255 - np.asarray(image) if dark else np.asarray(image)
    grains = (0, _GRAIN) if min(pixels.shape) >= _BLURRED_FROM else (0,)
    for crowded, grain in product((False, True), grains):  # each asks less than the last
        if (ink := _lifted(ndimage.gaussian_filter(pixels, grain), dark, crowded)) is not None:
            return ink
    return None


def _lifted(pixels: Pixels, dark: bool, crowded: bool) -> Shades | None:
    """From light ink, which was `dark` in the picture."""
    level = 0.3 if crowded else 0.5  # the quantile that is surely paper
    relief = _rough_relief(pixels, level)
    if (strength := _strength(relief, crowded)) is None:
        return None

    window = _PENS_ACROSS * math.ceil(pen_width(relief > strength / 2)) + 1
    paper = ndimage.grey_opening(pixels, size=(window, window)).astype(np.float32)
    relief = pixels - paper
    relief -= np.quantile(relief[::2, ::2], level)  # an opening follows the noise's troughs
    if dark:  # ink absorbs a share of the light, so it is fainter in a shadow
        light = 255 - paper
        lit = light > light.max() / 3  # anything darker is a desk, whose grain is no ink
        relief[lit] *= light.max() / light[lit]
    if (strength := _strength(relief, crowded)) is None:
        return None
    low, high = _RAMP
    return ((relief / strength - low) / (high - low)).clip(0, 1).astype(np.float32)


def _window(pixels: Pixels, share: float) -> int:
    return max(round(share * math.sqrt(pixels.size)), _NARROWEST_WINDOW) // 2 * 2 + 1


def _rough_relief(pixels: Pixels, level: float) -> Shades:
    """About where the light ink is, before the pen's width is known."""
    image = Image.fromarray(pixels)
    shrink = max(math.sqrt(pixels.size / _THUMBNAIL_PIXELS), 1)
    size = math.ceil(image.width / shrink), math.ceil(image.height / shrink)
    sampled = np.asarray(image.resize(size, Image.Resampling.NEAREST))
    usual = Image.fromarray(ndimage.percentile_filter(sampled, 100 * level, size=17))
    paper = np.asarray(usual.resize(image.size, Image.Resampling.BILINEAR), np.float32)
    # A quantile blurs a sheet's edge, which the opening keeps.
    opened = ndimage.grey_opening(pixels, (_window(pixels, 1 / 3),) * 2)
    return np.subtract(pixels, np.maximum(paper, opened), dtype=np.float32)


def _strength(relief: Shades, crowded: bool) -> float | None:
    """How far a stroke's middle stands out, if anything does."""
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
