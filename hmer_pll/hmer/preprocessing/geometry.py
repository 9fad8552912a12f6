"""Cropping, scaling and deskewing, in such a way that a place in the result can be traced back.

A transform is a 3 × 3 matrix on (x, y, 1), with y pointing down. `a @ b` applies `b` first.
"""

import math
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from hmer_pll.hmer.preprocessing.picture import Pixels

Transform = NDArray[np.float64]
Box = tuple[float, float, float, float]  # left, top, right, bottom
_Shade = TypeVar("_Shade", np.uint8, np.float32)


class Frame(NamedTuple):
    """Where the writing is in a picture, and how it is written."""

    box: Box
    digit_height: float  # in the picture's pixels
    tilt: float = 0.0  # radians, clockwise


class Crop(NamedTuple):
    """A preprocessed formula, and the way back to the picture that it came from."""

    pixels: Pixels  # light ink on black
    to_picture: Transform

    @property
    def turned(self) -> int:
        """By how many degrees the picture was turned clockwise: 0, 90, 180 or 270."""
        across, down = self.to_picture[:2, 0]
        return 90 * round(math.atan2(-down, across) / (math.pi / 2)) % 360

    def in_picture(self, points: ArrayLike) -> NDArray[np.float64]:
        """Where points of the crop lie in the picture. Both are (points, 2): x and y."""
        return np.asarray(points) @ self.to_picture[:2, :2].T + self.to_picture[:2, 2]

    def place_within(self, box: Box, x: float, y: float) -> tuple[float, float] | None:
        """A point's place in the picture, rounded and kept within `box`. None for NaN."""
        x, y = self.in_picture((x, y)).clip(box[:2], box[2:]).round(1).tolist()
        return None if math.isnan(x) else (x, y)

    def box_around(self, points: ArrayLike, within: Box) -> Box:
        """The whole pixels of the picture that hold these points of the crop."""
        found = self.in_picture(points).clip(within[:2], within[2:]).round().astype(int)
        return (*found.min(axis=0).tolist(), *found.max(axis=0).tolist())

    def box_within(self, size: tuple[int, int]) -> Box:
        """The whole pixels that the crop shows of a picture of that width and height."""
        height, width = self.pixels.shape
        corners = self.in_picture([(0, 0), (width, 0), (0, height), (width, height)])
        left, top = np.floor(corners.min(axis=0)).clip(0, np.subtract(size, 1)).tolist()
        right, bottom = np.ceil(corners.max(axis=0)).clip((left + 1, top + 1), size).tolist()
        return int(left), int(top), int(right), int(bottom)


def moved(right: float, down: float) -> Transform:
    return np.array([[1.0, 0, right], [0, 1, down], [0, 0, 1]])


def scaled(across: float, down: float | None = None) -> Transform:
    return np.diag([across, down or across, 1.0])


def turned(clockwise: float) -> Transform:
    cos, sin = math.cos(clockwise), math.sin(clockwise)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def turned_by(image: Image.Image, degrees: int) -> tuple[Image.Image, Transform]:
    """An image that is turned clockwise by a multiple of 90°, and the way back to it."""
    new = image.rotate(-degrees, expand=True)
    around_middle = turned(math.radians(-degrees)).round() @ moved(-new.width / 2, -new.height / 2)
    return new, moved(image.width / 2, image.height / 2) @ around_middle


def stretched_over(picture: Image.Image, pixels: Pixels) -> Crop:
    """The crop for pixels that show the whole picture, at any size."""
    return Crop(pixels, scaled(picture.width / pixels.shape[1], picture.height / len(pixels)))


def resized(pixels: NDArray[_Shade], scale: float) -> NDArray[_Shade]:
    """Scale an image bilinearly, as training does."""
    height, width = (max(round(side * scale), 1) for side in pixels.shape)
    return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.BILINEAR))


def crop_and_deskew(ink: Image.Image, frame: Frame, digit_height: float) -> Crop:
    """Cut the frame out, upright and at this digit height, with its strokes at full strength."""
    left, top, right, bottom = map(round, frame.box)
    scale = digit_height / frame.digit_height
    inner = max(left, 0), max(top, 0), min(right, ink.width), min(bottom, ink.height)
    view = _scaled(ink.crop(inner), scale, scale)
    edges = (left - inner[0], top - inner[1], right - inner[0], bottom - inner[1])
    first, last = [math.floor(scale * e) for e in edges[:2]], (scale * e for e in edges[2:])
    view = view.crop((*first, *map(math.ceil, last)))  # type: ignore[arg-type]
    to_ink = moved(*inner[:2]) @ scaled(1 / scale) @ moved(*first)
    if frame.tilt:
        to_ink = to_ink @ moved(view.width / 2, view.height / 2) @ turned(frame.tilt)
        view = view.rotate(math.degrees(frame.tilt), Image.Resampling.BICUBIC, expand=True)
        to_ink = to_ink @ moved(-view.width / 2, -view.height / 2)
    return Crop((255 * _levelled(view)).astype(np.uint8), to_ink)


def network_view(pixels: Pixels, across: float, down: float) -> NDArray[np.float32]:
    """The pointer network's input: a crop scaled by these factors, in [0, 1]."""
    return _levelled(_scaled(Image.fromarray(pixels), across, down))


def _scaled(image: Image.Image, across: float, down: float) -> Image.Image:
    size = max(round(image.width * across), 1), max(round(image.height * down), 1)
    return image.resize(size, Image.Resampling.BICUBIC)


def _levelled(image: Image.Image) -> NDArray[np.float32]:
    """Bring the strokes to 1. Reducing fades a thin one, and a pencil is faint to begin with."""
    shades = np.asarray(image, np.float32)
    strokes = shades[shades >= 0.3 * shades.max()]
    return np.minimum(shades / np.float32(max(np.quantile(strokes, 0.85), 8)), 1)
