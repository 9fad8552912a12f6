"""InkML: reading pen strokes and their label, and drawing them as CROHME's bitmaps look."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from hmer_pll.core.errors import FileError
from hmer_pll.core.io.images import MAX_FILE_PIXELS, Mode, Size
from hmer_pll.hmer.preprocessing.inkml.document import Ink, parse_inkml
from hmer_pll.hmer.preprocessing.inkml.traces import Stroke

__all__ = ["MAX_BYTES", "InkFile", "Stroke", "draw_strokes", "place_strokes"]

MAX_BYTES = 16 * 2**20
# The standard bitmaps, in pixels.
_STROKE_HEIGHT, _PEN, _MARGIN = 28, 3, 13


@dataclass(frozen=True, slots=True)
class InkFile:
    """An InkML file as a source of images, drawn each time that it is needed."""

    path: str
    max_pixels: int = MAX_FILE_PIXELS
    max_bytes: int = MAX_BYTES

    def parse(self) -> Ink:
        try:
            with Path(self.path).open("rb") as stream:
                content = stream.read(self.max_bytes + 1)
        except OSError as error:
            raise FileError(self.path, f"cannot be read: {error.strerror}") from error
        if len(content) > self.max_bytes:
            raise FileError(self.path, f"is larger than data.max_inkml_bytes={self.max_bytes}")
        return parse_inkml(content, self.path)

    def read(self, mode: Mode, at_least: Size | None = None) -> Image.Image:
        return draw_strokes(*self._placed()).convert(mode)

    def probe(self) -> tuple[Size, bool]:
        return self._placed()[1], False

    def _placed(self) -> tuple[list[Stroke], Size]:
        strokes, size = place_strokes(self.parse().strokes)
        if size[0] * size[1] > self.max_pixels:
            raise FileError(
                self.path, f"would be drawn larger than data.max_file_pixels={self.max_pixels}"
            )
        return strokes, size


def place_strokes(strokes: list[Stroke]) -> tuple[list[Stroke], Size]:
    """Scale and move strokes into a bitmap's pixels, and give that bitmap's size.

    Devices differ in their units, so the scale comes from the strokes' mean height. Bars and dots,
    which are under a tenth as high as the highest, do not count.
    """
    extents = np.array([np.ptp(stroke, axis=0) for stroke in strokes])
    heights = extents[:, 1]
    unit = heights[heights >= heights.max() / 10].mean()
    unit = max(unit, np.median(extents[:, 0]) / 5)  # where there is nothing but bars
    points = np.concatenate(strokes)
    corner, extent = points.min(axis=0), np.ptp(points, axis=0)
    scale = _STROKE_HEIGHT / max(unit or extent.max(), 1e-100)
    width, height = (round(side * scale) + 2 * _MARGIN for side in extent.tolist())
    return [(stroke - corner) * scale + _MARGIN for stroke in strokes], (height, width)


def draw_strokes(strokes: list[Stroke], size: Size) -> Image.Image:
    """Draw the strokes of `place_strokes`, white on black."""
    image = Image.new("L", size[::-1])
    pen = ImageDraw.Draw(image)
    for stroke in strokes:
        points = stroke.round().ravel().tolist()
        pen.line(points + points[-2:], fill=255)
    # A square pen.
    padded = np.pad(np.asarray(image), _PEN // 2)
    rows = np.maximum.reduce([padded[shift : shift + size[0]] for shift in range(_PEN)])
    return Image.fromarray(np.maximum.reduce([rows[:, s : s + size[1]] for s in range(_PEN)]))
