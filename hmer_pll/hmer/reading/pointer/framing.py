"""Finding the formula in a picture, with its size and its tilt.

The connected marks give a first guess at the size, which is far off where symbols touch or hang
on a grid. So the network looks at that size, says where it sees symbols and how large they are,
and looks again.
"""

import math
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from hmer_pll.hmer.models.pointer.units import DIGIT_HEIGHT, SIZE_UNIT, STRIDE, TILT_UNIT
from hmer_pll.hmer.preprocessing.background import (
    as_image,
    dark_on_light,
    pen_width,
    reduction,
    remove_background,
)
from hmer_pll.hmer.preprocessing.geometry import Box, Crop, Frame, crop_and_deskew, moved, scaled
from hmer_pll.hmer.preprocessing.writing import label_marks
from hmer_pll.hmer.reading.decoding import Floats
from hmer_pll.hmer.reading.pointer.engine import CellGrid, PointerEngine

_MOST_PIXELS = 500_000  # in one pass of the network
_SMALLEST = 5.0  # pixels: a lower digit cannot be read, so nothing is enlarged further
_MARGIN = 0.3  # around the ink, in digit heights, as are the next four
_REACH = (0.35, 2.5)  # from the symbols' centres to the cut, at the least and the most
_FAINT_REACH = 1.3  # the least, where a symbol is too faint for its strokes to be followed
_BEYOND = 0.7  # how far the ink must go on past the cut, for it to be made
_APART = (2.5, 4.0)  # symbols that are further apart, down and across, are separate groups
_STROKE = 0.62  # of the ink's full strength: ruling and grain are fainter
_SURE = 0.3  # with this share of its symbols plain to read, no other size is tried
_STANDS_OUT = 2.5  # the factor in favour of what is seen at the strong marks
_SETTLED = 0.25  # a size that changes by less, as a logarithm, is not looked at again
_STEP = 1.1  # the factor between two sizes at which a picture is read
_PEN = 0.15  # in digit heights: a thick one
_LONE = 1.5  # a count of symbols below this is one
_WIDE = 1.4  # a frame of this aspect does not lie on its side
_OUTWARDS = np.array([-1, -1, 1, 1])  # from a box's left, top, right and bottom
_UPRIGHT = math.radians(3)  # less tilt is left as it is


class Detection(NamedTuple):
    frame: Frame
    symbols: float  # how many there seem to be
    clear: float  # how many of them are plain to read
    change: float  # the log of the factor by which the size was corrected
    view: Floats  # what the network saw


def find_formula(ink: Image.Image, engine: PointerEngine) -> Detection:
    """Find the formula's frame in a picture of light ink on black."""
    shades = np.asarray(ink)
    inked = Image.fromarray(shades > 0.2 * shades.max()).getbbox() or (0, 0, *ink.size)
    looks = []
    for box, height in _where_to_look(shades, inked):
        seen = _detect(ink, inked, box, height, engine)
        if _is_cut_off(seen.frame, box, inked):
            continue
        merit = seen.clear * math.exp(-0.3 * seen.change**2) * (1 if box == inked else _STANDS_OUT)
        looks.append((merit, box, seen))
        if seen.clear > max(_SURE * seen.symbols, 1) and abs(seen.change) < 0.6:
            break
    _, box, best = max(looks, key=itemgetter(0))
    for _ in range(2):
        unsettled = abs(best.change) > _SETTLED
        # Wide margins make the writing seem larger than it is.
        closer = _widened(best.frame, 2 if unsettled else -_MARGIN, inked)
        if unsettled or _area(closer) < _area(box) / 2:
            box, best = closer, _detect(ink, inked, closer, best.frame.digit_height, engine)
    return best


def count_symbols(ink: Image.Image, frame: Frame, engine: PointerEngine) -> float:
    """How many symbols the network can name within a frame. It sees the surroundings too."""
    around = _widened(frame, 1, (0, 0, *ink.size))
    height = max(frame.digit_height, DIGIT_HEIGHT * math.sqrt(_area(around) / _MOST_PIXELS))
    crop = crop_and_deskew(ink, Frame(around, height), DIGIT_HEIGHT)
    symbols = engine.encode(np.divide(crop.pixels, 255, dtype=np.float32)).symbols
    places = crop.in_picture(STRIDE * np.indices(symbols.shape[:2])[::-1].transpose(1, 2, 0))
    box = _with_margin(frame.box, frame.digit_height)
    within = ((places > box[:2]) & (places < box[2:])).all(axis=2)
    return float(np.exp(symbols[within, 2:].max(axis=1)).sum())


def plainer_turns(found: Detection, engine: PointerEngine) -> list[int]:
    """The clockwise turns after which more symbols are plain to read. Each costs one look."""
    if found.symbols < _LONE:  # turned, a strange symbol would pass for another
        return []
    width, height = np.subtract(found.frame.box[2:], found.frame.box[:2])
    turns = (180,) if width > _WIDE * height else (90, 180, 270)
    looks = {n: engine.encode(np.rot90(found.view, -n // 90).copy()) for n in turns}
    return [n for n, seen in looks.items() if _clear(seen).sum() > found.clear]


def cut_out(picture: Image.Image, frame: Frame, digit_height: float) -> Crop:
    """Cut the frame of a grey picture's ink from the picture itself, and remove its background.

    The network's answer wavers with where the strokes fall on its cells. So the size and the box
    go in steps that are tied to the picture, which gives the same cells at any resolution.
    """
    side, factor = math.sqrt(picture.width * picture.height), reduction(picture)
    height = side * _STEP ** round(math.log(factor * frame.digit_height / side, _STEP))
    cell, zoom = STRIDE * height / DIGIT_HEIGHT, digit_height / height
    box = cell * (factor * np.reshape(frame.box, (2, 2)) / cell + [[-0.25], [0.25]]).round()
    first, last = box.clip(0, picture.size)
    size = np.ceil(zoom * (last - first) - 0.5).astype(int).clip(1)
    part = picture.resize(size.tolist(), Image.Resampling.BICUBIC, (*first, *last))
    ink = as_image(remove_background(dark_on_light(part), _PEN * digit_height))
    within = Frame(tuple(zoom * (box - first).ravel()), digit_height, frame.tilt)
    pixels, to_part = crop_and_deskew(ink, within, digit_height)
    return Crop(pixels, moved(*first) @ scaled(*(last - first) / size) @ to_part)


def _where_to_look(shades: np.ndarray, inked: Box) -> Iterator[tuple[Box, float]]:
    """Yield boxes to look at, each with a digit height. Strong marks amid faint ink come first."""
    marks, boxes = label_marks(shades > _STROKE * shades.max())
    sides = np.diff(boxes, axis=1)[:, 0]
    longer, shorter = sides.max(axis=1), sides.min(axis=1)
    compact = (longer >= 2 * _SMALLEST) & (longer < 8 * shorter) & (longer < min(shades.shape) / 2)
    if compact.any():
        (top, left), (bottom, right) = boxes[compact, 0].min(axis=0), boxes[compact, 1].max(axis=0)
        part = left, top, right, bottom
        height = next(_guesses(np.append(False, compact)[marks][top:bottom, left:right], part))
        if (np.subtract(inked, part) * _OUTWARDS > _BEYOND * height).all():
            yield _widened(Frame(part, height), 3, inked), height
    yield from ((inked, height) for height in _guesses(shades > 0.35 * shades.max(), inked))


def _is_cut_off(frame: Frame, box: Box, inked: Box) -> bool:
    """Whether the writing reaches a side of `box` that has more ink behind it."""
    room = np.subtract(box, frame.box) * _OUTWARDS / frame.digit_height
    return bool(((room < _BEYOND) & np.not_equal(box, inked)).any())


def _guesses(marks: np.ndarray, box: Box) -> Iterator[float]:
    """Guess digit heights, the likeliest first, none of them near an earlier one."""
    width, height = box[2] - box[0], box[3] - box[1]
    least = max(SIZE_UNIT * math.sqrt(width * height / _MOST_PIXELS), _SMALLEST)
    most = max(height, min(width, 8 * height), least)
    slices = ndimage.find_objects(ndimage.label(marks, np.ones((3, 3)))[0], max_label=5000)
    sizes = np.array([(r.stop - r.start, c.stop - c.start) for r, c in filter(None, slices)])
    heights, widths = sizes.reshape(-1, 2).T
    tall = heights[(heights >= widths / 3) & (heights >= _SMALLEST)]
    tall = tall[tall >= np.quantile(tall, 0.9) / 4] if len(tall) else [max(height, width / 1.2)]
    usual = 1.15 * math.exp(np.log(tall).mean())
    if marks.any():  # no digit is as low as three strokes are wide
        least = max(least, min(3 * pen_width(marks), usual))
    tried: list[float] = []
    for guess in (usual, *(usual * 2.4**power for power in (-1, 1, -2, 2, -3, 3, -4))):
        guess = min(max(guess, least), most)
        if all(abs(math.log(guess / other)) > 0.4 for other in tried):
            tried.append(guess)
            yield guess


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _widened(frame: Frame, by: float, within: Box) -> Box:
    (left, top, right, bottom), more = frame.box, by * frame.digit_height
    first = max(left - more, within[0]), max(top - more, within[1])
    return *first, min(right + more, within[2]), min(bottom + more, within[3])


def _with_margin(box: Box, height: float) -> Box:
    margin = _MARGIN * height
    return box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin


def _written(groups: np.ndarray, symbols: Floats, clear: Floats, strength: Floats) -> list[int]:
    """The plainest group of cells, and those like it.

    The grain of a desk or a smudge is fainter, or holds symbols that are hard to make out.
    """
    seen, plain, inked = (
        np.bincount(groups.ravel(), of.ravel())[1:] for of in (symbols, clear, symbols * strength)
    )
    quality = plain / seen * (darkness := inked / seen)
    main = (plain * quality).argmax()
    least = np.where(plain > 1.5, 0.4, 0.6) * quality[main]  # a term may be in a worse hand
    least[(seen > 2) & (darkness > 0.9 * darkness[main])] = 0.2 * quality[main]  # in the same pen
    alike = (plain > max(0.4, 0.08 * plain[main])) & (quality > least)
    return [int(main) + 1, *(np.flatnonzero(alike) + 1).tolist()]


def _strokes_at(view: Floats, centres: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """The box around the strong marks that come near these cells."""
    marks, _ = ndimage.label(view > _STROKE, np.ones((3, 3)))
    near = ndimage.maximum_filter(centres, 3).repeat(STRIDE, 0).repeat(STRIDE, 1)
    touched = marks[near[: len(view), : view.shape[1]]]
    box = Image.fromarray(np.isin(marks, touched[touched > 0])).getbbox()
    return np.array(box) if box else otherwise


def _clear(encoded: CellGrid) -> Floats:
    """How much of a symbol that is plain to read each cell has."""
    likeliest = np.exp(encoded.symbols[..., 2:].max(axis=2))
    return likeliest**2 / (0.02 - np.expm1(encoded.symbols[..., 0]))


def _detect(
    ink: Image.Image, inked: Box, box: Box, height: float, engine: PointerEngine
) -> Detection:
    """Let the network look at `box`, as if its digits were so high. `inked` holds all the ink."""
    area = (box[2] - box[0] + height) * (box[3] - box[1] + height)
    height = max(height, SIZE_UNIT * math.sqrt(area / _MOST_PIXELS))
    frame = Frame(_with_margin(box, height), height)
    view = np.divide(crop_and_deskew(ink, frame, SIZE_UNIT).pixels, 255, dtype=np.float32)
    encoded = engine.encode(view)
    any_symbol, clear = -np.expm1(encoded.symbols[..., 0]), _clear(encoded)

    apart = [round(distance * SIZE_UNIT / STRIDE) for distance in _APART]
    centres = ndimage.uniform_filter(any_symbol, 2) > 0.06
    groups, count = ndimage.label(ndimage.maximum_filter(centres, apart))
    if not count:
        return Detection(frame, 0.0, 0.0, 0.0, view)
    strength = ndimage.maximum_filter(view, STRIDE)[::STRIDE, ::STRIDE]
    kept = np.isin(groups, _written(groups, any_symbol, clear, strength))
    weights = any_symbol * kept
    change, tilt = (weights[..., None] * encoded.writing).sum(axis=(0, 1)) / weights.sum()
    found = max(height * math.exp(change), _SMALLEST)

    rows, columns = np.nonzero(centres & kept)
    cells = np.array([columns.min() - 0.5, rows.min() - 0.5, columns.max(), rows.max()])
    outwards, origin = _OUTWARDS * found, np.tile(frame.box[:2], 2)
    edges = cells * STRIDE * height / SIZE_UNIT + origin
    strokes = _strokes_at(view, centres & kept, cells * STRIDE) * height / SIZE_UNIT + origin
    faint = weights[ndimage.maximum_filter(strength, 3) < _STROKE].sum() > 0.5
    reach = np.clip((strokes - edges) / outwards, _FAINT_REACH if faint else _REACH[0], _REACH[1])
    goes_on = (inked - edges) / outwards > reach + _BEYOND
    around = np.where(goes_on, edges + reach * outwards, inked).tolist()
    tilt = float(tilt) * TILT_UNIT
    frame = Frame(_with_margin(around, found), found, tilt if abs(tilt) > _UPRIGHT else 0.0)
    return Detection(frame, float(weights.sum()), float(clear[kept].sum()), float(change), view)
