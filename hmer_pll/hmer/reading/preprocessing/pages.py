"""Cutting a page into pictures of one line each, which a reader takes as it takes any picture."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from hmer_pll.hmer.data.formats.ink_side import has_dark_ink
from hmer_pll.hmer.reading.preprocessing.background import reduction
from hmer_pll.hmer.reading.preprocessing.cropping import Writing, find_writing, writing_in
from hmer_pll.hmer.reading.preprocessing.lines import MOST_MARKS, group_into_lines, marks_of
from hmer_pll.hmer.reading.verdict import NO_INK, ImageError

_MOST_LINES = 100
_MARGIN = 0.45  # around a line, in symbols


def count_lines(pixels: NDArray[np.uint8]) -> int:
    """In an image that has been preprocessed as one formula."""
    if (writing := writing_in(np.divide(pixels, 255, dtype=np.float32))) is None:
        return 1
    _, marks = marks_of(writing)
    return 1 if len(marks) > MOST_MARKS else max(int(group_into_lines(marks).max()) + 1, 1)


def cut_into_lines(picture: Image.Image) -> Iterator[tuple[Image.Image, tuple[int, int]]]:
    """From the top down, each line of a grey picture, with its left and top in that picture."""
    dark = has_dark_ink(np.asarray(picture.reduce(factor := reduction(picture))))
    if (writing := find_writing(picture, dark)) is None:
        raise ImageError(NO_INK)
    labels, marks = marks_of(writing)
    if len(marks) > MOST_MARKS or (lines := group_into_lines(marks)).max() >= _MOST_LINES:
        most = f"{_MOST_LINES} lines or {MOST_MARKS:,} marks"
        raise ImageError(f"has more than {most}; crop it to a part of the page")
    if lines.max() <= 0:  # so that it is read just as it is without `lines`
        yield picture, (0, 0)
        return
    owners = Image.fromarray(np.append(0, lines + 1).astype(np.uint8)[labels])
    margin = math.ceil(_MARGIN * writing.symbol)
    for number, (rows, columns) in enumerate(ndimage.find_objects(np.asarray(owners)), 1):
        edges = (
            columns.start - margin,
            rows.start - margin,
            columns.stop + margin,
            rows.stop + margin,
        )
        corner = np.tile(writing.corner, 2)
        box = (factor * (edges + corner)).clip(0, np.tile(picture.size, 2))
        inside = owners.crop(tuple((-(-box // factor) - corner).tolist()))
        line = picture.crop(tuple(box.tolist()))
        near = np.asarray(inside.resize(line.size, Image.Resampling.NEAREST))
        yield _alone(line, near, number, factor, writing, dark), tuple(box[:2].tolist())


def _alone(
    line: Image.Image, owners: NDArray[np.uint8], own: int, factor: int, of: Writing, dark: bool
) -> Image.Image:
    """With paper in the place of what reaches in from the other lines."""
    if not (foreign := (owners != own) & (owners > 0)).any():
        return line
    pen = math.ceil(factor * of.pen)
    erased = ndimage.maximum_filter(foreign, 2 * pen + 1) & (owners != own)
    without_ink = ndimage.grey_closing if dark else ndimage.grey_opening
    paper = without_ink(ndimage.uniform_filter(np.asarray(line), 3), 5 * pen)
    return Image.fromarray(np.where(erased, paper, line))
