"""Finding the writing among a picture's marks, and how large it is. A mark is connected ink."""

import math
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from hmer_pll.hmer.preprocessing.background import (
    Shades,
    as_image,
    binarise,
    dark_on_light,
    pen_width,
    remove_background,
)
from hmer_pll.hmer.preprocessing.ruling import RULE, without_ruling

Boxes = NDArray[np.int64]  # (marks, 2, 2): the first row and column, and those after the last

LEAST_LIMIT = 256  # tokens: a picture that so many could fill is never too much
NO_INK = "has no ink"
TOO_MUCH = "has too much for one formula; crop it to one, or read it with --lines"
_NOISE = "has no writing that stands out from its noise"

_GRAIN, _NOISY = 12, 0.3  # in noise, this share of neighbouring pixels differ by so many shades
_EMPTY = 0.78  # a mark that encloses so much of its box is a frame or a table; an oval has less
_ALONE = 4  # in its lengths: a mark so far from every other, as a punch hole is, is no symbol
_LADEN = 3  # in a tight crop, a line with so many times its own ink has writing on it
_SPECK = 0.3  # of a dot's area
_DOT = 3  # in pens: a shorter mark is a dot
_BLOT = 0.35  # a mark that fills so much of a square of its length has no strokes
_SMALL_BLOT = 1 / 10  # of the picture's shorter side: a larger one was photographed on purpose
# A shorter mark is a symbol only among others: in pixels, and as shares of the picture's mean side.
_FIBRE, _FIBRE_SHARES = 16, np.array([1 / 60, 1 / 20])
_APART = 3  # in lengths of a mark
_DOTTED = 20  # so many dots around the writing are the paper's
_ROOM = 4  # in squares of a symbol's height: what a token may take, with the gaps around it
_STRAY = (0.8, 3.0)  # in symbols: a dot so far above or beside the writing is dirt
_PLAIN_CONTRAST = 0.25  # of the paper's light: grain and shadows take less
_PLAIN_SYMBOL = 16  # pixels: dust is smaller
_PLAIN_WRITING = 1 / 8  # of the picture's mean side: the symbols' lengths together


class ImageError(ValueError):
    """Why an image can have no reading. The message goes on from the image's name."""


class Writing(NamedTuple):
    ink: Shades  # cropped to the writing, with no other marks
    symbol: float  # the typical height of a mark, in pixels
    pen: float
    margin: float  # the mean of the four
    marks: int  # those that are no dots
    corner: tuple[int, int]  # the left and the top of `ink`, in the picture after its `reduction`

    def exceeds(self, tokens: int) -> bool:
        """Whether it has more marks, or takes more room, than so many tokens could."""
        height, width = np.divide(self.ink.shape, self.symbol)
        return bool(max(self.marks, height, width, height * width / _ROOM) > tokens)


def find_writing(picture: Image.Image) -> Writing | None:
    """The writing in a grey picture, or None if it is blank."""
    return None if (ink := binarise(picture)) is None else writing_in(ink)


def writing_of(picture: Image.Image, illegible: bool = False) -> Writing:
    """The writing in a grey picture. If there is none, an `ImageError` says what there is.

    The marks in heavy noise are no writing, if a network has found them `illegible`.
    """
    writing = find_writing(picture)
    grain = np.mean(np.abs(np.diff(np.asarray(picture, np.int16).ravel(), prepend=0)) > _GRAIN)
    is_tiny = min(picture.size) < 2 * _PLAIN_SYMBOL  # so its strokes are as fine as grain
    if not writing or (illegible and grain > 2 * _NOISY and not is_tiny):
        raise ImageError(_NOISE if grain > _NOISY else NO_INK)
    return writing


def extract_ink(picture: Image.Image) -> Image.Image:
    """A grey picture's ink, light on black, after its `reduction`. Raises if it is blank.

    The greys stay, with any ruling and strays: the pointer network has learnt to ignore those, and
    redrawing the strokes would run cramped writing together.
    """
    ink = remove_background(dark_on_light(picture))
    if not _plainly_written(ink):
        writing_of(picture)
    return as_image(ink)


def _plainly_written(ink: Shades) -> bool:
    """Whether there are strong marks of a symbol's size and shape, which spares a search."""
    marks, boxes = label_marks(ink > max(_PLAIN_CONTRAST, 0.6 * ink.max()))
    sides = np.diff(boxes, axis=1)[:, 0]
    longer, shorter = sides.max(axis=1), sides.min(axis=1)
    inside = (boxes[:, 0] > 0).all(axis=1) & (boxes[:, 1] < ink.shape).all(axis=1)
    of_strokes = np.bincount(marks[marks > 0])[1:] < 0.6 * longer * shorter
    symbols = longer[inside & of_strokes & (longer >= _PLAIN_SYMBOL) & (3 * shorter >= longer)]
    return len(symbols) >= 2 and bool(symbols.sum() >= _PLAIN_WRITING * math.sqrt(ink.size))


def label_marks(mask: NDArray[np.bool_]) -> tuple[NDArray[np.integer], Boxes]:
    """Number a mask's connected marks from 1. Gives each pixel's mark, and the marks' boxes."""
    marks, count = ndimage.label(mask, np.ones((3, 3)))
    corners = ((r.start, c.start, r.stop, c.stop) for r, c in ndimage.find_objects(marks))
    return marks, np.fromiter(chain.from_iterable(corners), np.int64).reshape(count, 2, 2)


def writing_in(ink: Shades) -> Writing | None:
    """Crop binarised ink to its writing, without ruling, dust and edges. None if that is all."""
    if not (mask := ink > 0.5).any():
        return None
    ink = without_ruling(ink, pen_width(mask))
    if not (mask := ink > 0.5).any():
        return None
    pen = pen_width(mask)
    # Faint ink counts only beside strong ink. It then holds a weak stroke together, and the lines
    # of ruled paper drop out.
    beside = ndimage.maximum_filter(mask, 2 * round(pen) + 1)
    marks, boxes = label_marks(beside & (ink > 0.15))
    count = len(boxes)
    lengths = np.diff(boxes, axis=1).max(axis=(1, 2))
    areas = np.bincount(marks[mask], minlength=count + 1)[1:]
    kept = areas >= _SPECK * pen**2
    at_edge = _clearance(boxes, ink.shape) == 0
    large = kept & (lengths > _DOT * pen)
    large = large if large.any() else kept
    lines = lengths > RULE * pen
    if min(ink.shape) < RULE * pen:
        at_edge &= ~(lines & (areas > _LADEN * lengths * pen))
    lines_and_corners = at_edge & (lines | (lengths < min(ink.shape) / 4))
    blots = (lengths <= _DOT * pen) | (areas >= _BLOT * lengths**2)
    written = large & ~lines_and_corners & ~(blots & (lengths < _SMALL_BLOT * min(ink.shape)))
    if written.sum() <= _DOTTED:
        written[written] = [not _is_frame(marks, boxes, n) for n in np.flatnonzero(written)]
    if not written.any() or _is_dust(boxes[written], ink.size):
        return None

    if (inner := large & ~at_edge).any():
        symbol = _symbol_size(boxes[inner], pen)
        if _clearance(boxes[inner], ink.shape).min() > symbol / 2:
            # The picture is not cropped tightly, so these are a sheet's edges or a shadow's corner.
            foreign = at_edge & ((lengths > 5 * symbol) | (lengths < symbol / 2))
            among = marks[tuple(map(slice, *_around(boxes[inner])))]
            kept &= ~foreign | np.isin(np.arange(count) + 1, among)  # a symbol may hang on a line
            large &= kept
    symbol = _symbol_size(boxes[large], pen)
    first, last = _around(boxes[large])
    gaps = np.maximum(first - boxes[:, 1], boxes[:, 0] - last)
    near = (gaps < symbol * np.array(_STRAY)).all(axis=1)
    if (around := kept & ~large & (gaps > 0).any(axis=1)).sum() >= _DOTTED:
        kept &= large | (areas > 1.5 * np.median(areas[around]))
    kept &= near

    area = tuple(map(slice, *_around(boxes[kept])))
    cropped = ink[area] * np.append(False, kept)[marks[area]]
    pen = pen_width(cropped > 0.5)
    margin = (sum(ink.shape) - sum(cropped.shape)) / 4
    corner = int(area[1].start), int(area[0].start)
    return Writing(cropped, max(symbol, _DOT * pen), pen, margin, int(large.sum()), corner)


def _is_frame(marks: NDArray[np.integer], boxes: Boxes, number: np.integer) -> bool:
    own = marks[tuple(map(slice, *boxes[number]))] == number + 1
    gaps, _ = ndimage.label(np.pad(~own, 1, constant_values=True))  # the first is outside
    return np.count_nonzero(gaps > 1) > _EMPTY * own.size


def _is_dust(boxes: Boxes, pixels: int) -> bool:
    """Whether most marks are far from any other and all are tiny, or each of several is alone."""
    lengths = np.diff(boxes, axis=1).max(axis=(1, 2))
    tiny = lengths.max() <= np.clip(_FIBRE, *_FIBRE_SHARES * pixels**0.5)
    if not tiny and len(boxes) == 1:
        return False
    from scipy.spatial import KDTree  # slow to import, and few pictures get here

    centres = boxes.mean(axis=1)
    distances, _ = KDTree(centres).query(centres, k=[2])  # infinite for a lone mark
    apart = np.ravel(distances) / lengths
    return bool(np.mean(apart > _APART) > 0.5 if tiny else apart.min() > _ALONE)


def _around(boxes: Boxes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    return boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)


def _clearance(boxes: Boxes, shape: tuple[int, ...]) -> NDArray[np.int64]:
    """Each mark's distance from the nearest edge."""
    return np.minimum(boxes[:, 0], np.array(shape) - boxes[:, 1]).min(axis=1)


def _symbol_size(boxes: Boxes, pen: float) -> float:
    """The geometric mean of the marks' heights, without bars unless there is nothing else."""
    heights, widths = (boxes[:, 1] - boxes[:, 0]).T
    tall = heights[heights >= np.maximum(widths / 3, heights.max() / 8)]
    size = np.exp(np.log(tall).mean()) if len(tall) else max(heights.max(), np.median(widths) / 2)
    return float(max(size, _DOT * pen))
