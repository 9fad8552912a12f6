"""Whether a picture's ink is darker or lighter than its paper.

Ink is narrow, and the lesser part of its surroundings. A shadow or a desk is not narrow, and the
paper between two strokes is not the lesser part, so neither has a say.
"""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter, ImageOps

_PIXELS_COMPARED = 100_000  # a larger picture is reduced first
_WINDOW = 15  # in pixels: wider than a stroke
_SAMPLES_ACROSS = 5  # of a window, for its median
_COARSER = 3


def has_dark_ink(pixels: NDArray[np.uint8]) -> bool:
    """Of a grey picture, (height, width). A blank one has the ink that would show on it."""
    whole = ImageOps.autocontrast(Image.fromarray(pixels))  # or reducing would round faint ink away
    image = whole.reduce(factor := math.ceil(math.sqrt(pixels.size / _PIXELS_COMPARED)))
    # The coarser view finds a thick pen. It counts for less, since a far sheet is narrow there too.
    lead = _lead_of_dark(image) + _lead_of_dark(image.reduce(_COARSER)) / _COARSER
    if factor > _COARSER:  # a fine grid has become a texture, so its middle is seen more closely
        width, height = whole.size
        middle = width // 3, height // 3, width - width // 3, height - height // 3
        lead += _lead_of_dark(whole.reduce(math.ceil(factor / _COARSER), middle)) / _COARSER
    return bool(lead > 0 if lead else pixels.mean() > 127)


def _lead_of_dark(image: Image.Image) -> float:
    """The border is taken to go on, so a thin margin counts as much as a wide one."""
    shades = np.pad(np.asarray(image), _WINDOW, mode="edge")
    median = _local_median(Image.fromarray(shades))
    return _narrow_light(255 - shades, 255 - median) - _narrow_light(shades, median)


def _local_median(image: Image.Image) -> NDArray[np.uint8]:
    width, height = (math.ceil(side * _SAMPLES_ACROSS / _WINDOW) for side in image.size)
    samples = image.resize((width, height), Image.Resampling.NEAREST)
    median = samples.filter(ImageFilter.MedianFilter(_SAMPLES_ACROSS))
    return np.asarray(median.resize(image.size, Image.Resampling.NEAREST))


def _narrow_light(shades: NDArray[np.uint8], median: NDArray[np.uint8]) -> float:
    """How much is lighter than the local median, and than any wide patch nearby."""
    wide = shades
    # A grey-scale opening that grows back further than it shrank, into a turned sheet's corners.
    for extreme, window in ((np.minimum, _WINDOW), (np.maximum, 2 * _WINDOW - 1)):
        wide = np.pad(wide, window // 2, mode="edge")
        wide = _slid(_slid(wide, window, extreme).T, window, extreme).T
    relief = shades - np.minimum(np.maximum(wide, median), shades)
    return float(np.square(relief[_WINDOW:-_WINDOW, _WINDOW:-_WINDOW], dtype=np.float32).sum())


def _slid(rows: NDArray[np.uint8], window: int, extreme: np.ufunc) -> NDArray[np.uint8]:
    """The extreme of each `window` rows that follow each other, by doubling."""
    covered = 1
    while step := min(covered, window - covered):
        rows, covered = extreme(rows[:-step], rows[step:]), covered + step
    return rows
