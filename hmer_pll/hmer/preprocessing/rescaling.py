"""Matching a picture to a model's training images: their symbol size, pen and margins.

A picture that could be one of them is left as it is. Any other is binarised, cropped, scaled and
redrawn with their pen. Each size is checked before an image of it is made.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

from hmer_pll.hmer.preprocessing.background import Shades, reduction
from hmer_pll.hmer.preprocessing.geometry import Crop, moved, resized, scaled, stretched_over
from hmer_pll.hmer.preprocessing.picture import Pixels, levelled, with_light_ink
from hmer_pll.hmer.preprocessing.writing import TOO_MUCH, ImageError, Writing, find_writing

# A measure -> its least, median and greatest value among the training images, outliers aside.
Statistics = dict[str, list[float]]

# CROHME's, for a checkpoint that has none of its own.
CROHME_STATISTICS: Statistics = {
    "symbol": [22.0, 30.5, 50.0],
    "pen": [2.8, 3.1, 3.5],
    "margin": [11.5, 11.5, 11.5],
    "haze": [0.0, 0.0, 0.0],
}
_QUANTILES = (0.01, 0.5, 0.99)
_LEEWAY = 1.1
_CLEAR_PAPER = 0.005  # so little haze is always familiar
_PEN_LEEWAY = 1.2
_SMALLEST_SYMBOL = 6  # in pixels: enlarging smaller marks further would show nothing more

MAX_PIXELS = 2_000_000


def _measures(pixels: Pixels, writing: Writing) -> dict[str, float]:
    """An image's look. `haze` is the mean shade off the ink, which bad light and noise raise."""
    paper = pixels[~ndimage.maximum_filter(pixels > 127, 7)]
    haze = float(paper.mean()) / 255 if len(paper) else 0.0
    return {"symbol": writing.symbol, "pen": writing.pen, "margin": writing.margin, "haze": haze}


def measure_statistics(images: Iterable[Pixels]) -> Statistics:
    """Measure the look of training images, which have light ink."""
    found = [(pixels, find_writing(Image.fromarray(pixels))) for pixels in images]
    rows = [_measures(pixels, writing) for pixels, writing in found if writing]
    if not rows:
        return CROHME_STATISTICS
    return {key: np.quantile([row[key] for row in rows], _QUANTILES).tolist() for key in rows[0]}


def as_in_training(image: Image.Image, height: int | None, most: float = MAX_PIXELS) -> Pixels:
    """What training makes of a grey image: light ink, a common height if any, and levelled."""
    shape = _shape_in_training(image, height)
    _check_size(shape, most)
    return levelled(with_light_ink(image).resize(shape[::-1], Image.Resampling.BILINEAR))


def match_training(
    image: Image.Image,
    writing: Writing,
    statistics: Statistics,
    height: int | None = None,
    most: float = MAX_PIXELS,
) -> Crop:
    """Bring a grey image's writing to the training images' look, in at `most` so many pixels."""
    seen, familiar = None, set[str]()
    if math.prod(_shape_in_training(image, height)) <= most:
        plain = as_in_training(image, height, most)
        seen = find_writing(Image.fromarray(plain)) if height else writing
        familiar = _familiar(_measures(plain, seen), statistics) if seen else set()
        if familiar == statistics.keys():
            return stretched_over(image, plain)
    symbol, pen, margin = (statistics[key][1] for key in ("symbol", "pen", "margin"))
    # Of the line that the pen followed.
    scale = (symbol - pen) / (max(writing.symbol, _SMALLEST_SYMBOL) - writing.pen)
    if seen and familiar >= {"symbol", "pen"}:  # the estimate would only add its own error
        scale = seen.symbol / writing.symbol
    _check_size([side * scale + 2 * margin + pen for side in writing.ink.shape], most)
    pixels = np.pad(_redrawn(writing, scale, pen), round(margin))
    # Redrawing and the margin both keep the writing in the middle.
    middle = np.add(writing.corner, np.divide(writing.ink.shape[::-1], 2))
    centred = scaled(1 / scale) @ moved(*np.divide(pixels.shape[::-1], -2))
    return Crop(pixels, scaled(reduction(image)) @ moved(*middle) @ centred)


def _shape_in_training(image: Image.Image, height: int | None) -> tuple[int, int]:
    height = height or image.height
    return height, max(round(image.width * height / image.height), 1)


def _check_size(shape: Sequence[float], most: float) -> None:
    if math.prod(shape) > most:
        raise ImageError(TOO_MUCH)


def _familiar(measures: dict[str, float], statistics: Statistics) -> set[str]:
    return {
        key
        for key, (least, _, most) in statistics.items()
        if least / _LEEWAY - _CLEAR_PAPER <= measures[key] <= most * _LEEWAY + _CLEAR_PAPER
    }


def _redrawn(writing: Writing, scale: float, pen: float) -> Pixels:
    """Scale the writing, and make its strokes `pen` wide."""
    ink, now = writing.ink, writing.pen * scale
    if not 1 / _PEN_LEEWAY < now / pen < _PEN_LEEWAY:
        # At a size where both pens are some pixels wide.
        zoom = scale * min(max(2, 2.5 / now), 6)
        zoom = max(min(zoom, math.sqrt(MAX_PIXELS / ink.size)), scale)
        ink, scale = resized(ink, zoom), scale / zoom
        ink = _with_pen(ink, now / scale, pen / scale)
    return (255 * resized(ink, scale)).round().astype(np.uint8)


def _with_pen(ink: Shades, now: float, wanted: float) -> Shades:
    """Change the strokes' width. Eroding would lose thin parts, so ridges are drawn again."""
    mask = np.pad(ink > 0.4, math.ceil(wanted / 2))
    if wanted > now:
        line, radius = mask, (wanted - now) / 2
    else:
        depth = ndimage.distance_transform_edt(mask)
        ridge = mask & (depth + 0.5 > ndimage.maximum_filter(depth, 3))
        line, radius = ridge | (depth > now / 2), (wanted - 1.5) / 2
    return (radius + 1 - ndimage.distance_transform_edt(~line)).clip(0, 1).astype(np.float32)
