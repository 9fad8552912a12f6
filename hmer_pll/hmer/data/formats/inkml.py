"""InkML: reading pen strokes and their label, and drawing them as CROHME's bitmaps look."""

from dataclasses import dataclass
from pathlib import Path
from xml.parsers import expat

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from hmer_pll.core.errors import FileError
from hmer_pll.core.io.images import MAX_FILE_PIXELS, Mode, Size

Stroke = NDArray[np.float64]  # (points, 2): x to the right, y down

MAX_BYTES = 16 * 2**20
_LABEL_TYPES = ("normalizedLabel", "truth")  # MathWriting's, CROHME's
# The standard bitmaps, in pixels.
_STROKE_HEIGHT, _PEN, _MARGIN = 28, 3, 13


@dataclass(frozen=True)
class Ink:
    strokes: list[Stroke]
    label: str | None
    label_line: int


@dataclass(frozen=True, slots=True)
class InkFile:
    """Like an `ImageFile`, drawn each time that it is needed."""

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


class _Collector:
    """Keeps the text of every trace, and of the annotations directly under the root."""

    def __init__(self, parser: expat.XMLParserType) -> None:
        self.parser = parser
        self.texts: list[list[str] | None] = []  # for each open element
        self.traces: list[tuple[int, list[str]]] = []
        self.annotations: dict[str, tuple[int, list[str]]] = {}

    def start(self, name: str, attributes: dict[str, str]) -> None:
        name, entry = name.rpartition(":")[2], (self.parser.CurrentLineNumber, list[str]())
        if name == "trace":
            self.traces.append(entry)
        elif name == "annotation" and len(self.texts) == 1:
            self.annotations.setdefault(attributes.get("type", ""), entry)
        self.texts.append(entry[1] if name in ("trace", "annotation") else None)

    def end(self, name: str) -> None:
        self.texts.pop()

    def text(self, data: str) -> None:
        if (kept := self.texts[-1]) is not None:
            kept.append(data)


def parse_inkml(content: bytes, path: str) -> Ink:
    parser = expat.ParserCreate()

    def refuse_entity(name: str, *_: object) -> None:
        problem = f"needs the XML entity {name}, and entities are not expanded"
        raise FileError(path, problem, parser.CurrentLineNumber)

    found = _Collector(parser)
    parser.buffer_text = True
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    parser.StartElementHandler, parser.EndElementHandler = found.start, found.end
    parser.CharacterDataHandler = found.text
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two: its encoding
        cause = str(error).partition(": line")[0]
        problem = f"is not sound XML in UTF-8: {cause}" if content.strip() else "is empty"
        raise FileError(path, problem, parser.ErrorLineNumber) from error

    strokes = [_stroke("".join(text), path, line) for line, text in found.traces]
    if not (strokes := [stroke for stroke in strokes if len(stroke)]):
        raise FileError(path, "has no strokes", 1)
    for kind in _LABEL_TYPES:
        if kind in found.annotations:
            line, text = found.annotations[kind]
            return Ink(strokes, "".join(text).strip(), line)
    return Ink(strokes, None, 1)


def _stroke(trace: str, path: str, line: int) -> Stroke:
    points = [values[:2] for point in trace.split(",") if (values := point.split())]
    try:
        stroke = np.array(points, dtype=np.float64).reshape(len(points), 2)
        if (np.abs(stroke) < 1e100).all():
            return stroke
    except ValueError:
        pass
    raise FileError(path, "has a trace whose points are not `x y` or `x y t`, with commas", line)


def place_strokes(strokes: list[Stroke]) -> tuple[list[Stroke], Size]:
    """In a bitmap's pixels, with that bitmap's size.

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
    """White on black, from `place_strokes`."""
    image = Image.new("L", size[::-1])
    pen = ImageDraw.Draw(image)
    for stroke in strokes:
        points = stroke.round().ravel().tolist()
        pen.line(points + points[-2:], fill=255)
    # A square pen.
    padded = np.pad(np.asarray(image), _PEN // 2)
    rows = np.maximum.reduce([padded[shift : shift + size[0]] for shift in range(_PEN)])
    return Image.fromarray(np.maximum.reduce([rows[:, s : s + size[1]] for s in range(_PEN)]))
