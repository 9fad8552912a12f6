"""From a picture of a page to its marks, in any ink and of any size.

A stroke is measured against the paper's noise and the ink right beside it, never against the
page's strongest, so that pencil counts as much as pen.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from hmer_pll.hmer.preprocessing.background import (
    Shades,
    dark_on_light,
    pen_width,
    reduction,
    remove_background,
)
from hmer_pll.hmer.preprocessing.geometry import Transform, moved, scaled, turned
from hmer_pll.hmer.preprocessing.picture import Pixels
from hmer_pll.hmer.preprocessing.writing import Boxes, label_marks

_WIDEST_PEN = (3, 1 / 300)  # in pixels, or of the longer side: it tells ink from shadows
_FAINTEST = 14  # of 255. A mark must have a core of twice this, or of twice the noise.
_BLOCK = 24  # pixels across, in which noise is measured
_DESK = 0.55  # of the brightest paper: what is darker may have a grain
_TILTS = np.radians(sorted(np.arange(-8, 8.1, 0.5), key=abs))
_STRAIGHT = 20  # in pens: for so long, a line of the paper stays within two pixels of one row
_RULE = (40, 250)  # in pens: such a line is at least so long, on a small picture and on a page
_DARK_RULE = 110  # in pens: a shorter line that is as dark as the ink is a bar or a bracket
_SLANT = (0.04, 0.12)  # how far it may stray, across the page and, in perspective, down it
_DARKER = 1.4  # than such a line: writing that lies on it


class Sheet(NamedTuple):
    """A deskewed page. The marks are numbered from 1, and the fields after `labels` are theirs."""

    ink: Pixels  # light on black, with the paper's ruling
    to_picture: Transform
    pen: float
    labels: NDArray[np.integer]
    boxes: Boxes
    strengths: Pixels  # the darkest shade
    layers: NDArray[np.float64]  # how many strokes lie above each other, on average


def find_marks(picture: Image.Image) -> Sheet:
    """The marks of a grey picture, without the paper's ruling, tables' borders and dust."""
    paper = dark_on_light(picture)
    shades = remove_background(paper, max(_WIDEST_PEN[0], _WIDEST_PEN[1] * max(paper.size)))
    image = Image.fromarray((255 * shades).clip(0, 255).astype(np.uint8))
    noise = _noise(shades, paper)
    tilt = _tilt(np.asarray(image) // 2 > np.asarray(noise))
    ink = np.asarray(image.rotate(math.degrees(tilt), Image.Resampling.BICUBIC, expand=True))
    least = np.asarray(noise.rotate(math.degrees(tilt), expand=True, fillcolor=_FAINTEST))
    to_picture = scaled(reduction(picture)) @ moved(image.width / 2, image.height / 2)
    to_picture = to_picture @ turned(tilt) @ moved(-ink.shape[1] / 2, -len(ink) / 2)

    pen = max(pen_width(strong), 2) if (strong := ink > ink.max() // 2).any() else 2
    strokes, rules = _without_rules(ink, pen, paper.width, _SLANT[0])
    strokes = _without_rules(strokes.T, pen, paper.height, _SLANT[1])[0].T
    mask = strokes > np.maximum(least, ndimage.maximum_filter(strokes, 7) // 5 * 2)
    labels, boxes = label_marks(mask)
    strengths = np.zeros(count := len(boxes) + 1, np.uint8)
    np.maximum.at(strengths, labels[mask], strokes[mask])
    kept = (
        np.bincount(
            labels[mask & ((strokes - np.minimum(rules, strokes)) // 2 > least)], minlength=count
        )
        >= pen
    )
    for n in np.flatnonzero(kept):
        kept[n] = not _is_border(boxes[n - 1], rules, strengths[n], pen)
    tops = np.bincount(labels[1:][mask[1:] & ~mask[:-1]], minlength=count)[kept]
    labels, boxes = (kept.cumsum(dtype=np.int32) * kept)[labels], boxes[kept[1:]]
    layers = tops / (boxes[:, 1, 1] - boxes[:, 0, 1])
    return Sheet(ink, to_picture, pen, labels, boxes, strengths[kept], layers)


def _noise(shades: Shades, paper: Image.Image) -> Image.Image:
    """The shade that ink must exceed at each pixel. It is high on a desk and along its edge."""
    columns, rows = (math.ceil(side / _BLOCK) for side in paper.size)
    size, shape = (12 * columns, 12 * rows), (rows, 12, columns, 12)
    both = (one.resize(size, Image.Resampling.NEAREST) for one in (Image.fromarray(shades), paper))
    ink, light = (np.asarray(one).reshape(shape) for one in both)
    # The palest pixels of the emptier blocks are paper. The first two are a deviation apart.
    blocks, light = np.quantile(ink, (0.05, 0.25, 0.7), axis=(1, 3)), light.max(axis=(1, 3))
    deviation, grain = ndimage.percentile_filter(blocks[1:] - blocks[0], 35, (1, 5, 5))
    grain = ndimage.maximum_filter(grain * (light < _DESK * light.max()), 7)
    least = (255 * np.maximum(3 * deviation, 1.5 * grain)).clip(_FAINTEST, 255).astype(np.uint8)
    return Image.fromarray(least).resize(paper.size, Image.Resampling.BILINEAR)


def _tilt(mask: NDArray[np.bool_]) -> float:
    """The angle, clockwise, along which the strokes' upper edges gather into the sharpest rows."""
    y, x = (at[:: len(at) // 20_000 + 1] for at in np.nonzero(mask[1:] & ~mask[:-1]))
    rows = ((y - x * math.tan(tilt) + mask.shape[1]).astype(int) // 2 for tilt in _TILTS)
    sharpness = [np.square(np.bincount(row)).sum() for row in rows]
    return float(_TILTS[np.argmax(sharpness * (1 - np.abs(_TILTS)))])  # a little gain is chance


def _without_rules(ink: Pixels, pen: float, side: int, slant: float) -> tuple[Pixels, Pixels]:
    """Erase the lines that run across the page, but for what crosses them. Gives their shades too.

    A fraction's bar is shorter, or darker than the line on which it lies.
    """
    length, short = round(np.clip(0.8 * side, *np.multiply(_RULE, pen))), round(_STRAIGHT * pen)
    even = ndimage.uniform_filter1d(ndimage.maximum_filter1d(ink, 5, axis=0), 5)
    straight = ndimage.grey_opening(even, (1, short), mode="constant")
    bent = ndimage.maximum_filter(straight, (round(slant * length), short // 2))
    middles = ndimage.minimum_filter1d(bent, length, mode="constant")
    rules = np.minimum(
        straight, ndimage.maximum_filter(middles, (round(slant * length), 2 * length))
    )
    rules = ndimage.maximum_filter1d(rules, short)  # noise has thinned them
    if length < _DARK_RULE * pen:
        rules[rules > 0.6 * ink.max()] = 0
    crossing = ndimage.grey_opening(ink, (round(pen) + 4, 1))
    return np.where(ink > np.float32(_DARKER) * rules + _FAINTEST / 2, ink, crossing), rules


def _is_border(box: Boxes, rules: Pixels, strength: int, pen: float) -> bool:
    """Whether a mark is an upright line between rules as dark as itself, as a table's are."""
    (top, left), (bottom, right) = box
    if bottom - top < max(_STRAIGHT * pen, 4 * (right - left)):
        return False
    met = np.flatnonzero(rules[max(top - 2, 0) : bottom + 2, left:right].max(axis=1) > strength / 2)
    return bool(len(met) and np.ptp(met) > (bottom - top) / 2)
