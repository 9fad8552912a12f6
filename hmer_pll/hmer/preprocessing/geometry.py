"""Keeping track of where a preprocessed image came from, so that a place in it can be traced back.

A transform is a 3 × 3 matrix on (x, y, 1), with y pointing down. `a @ b` applies `b` first.
"""

import math
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

Transform = NDArray[np.float64]
Box = tuple[int, int, int, int]  # left, top, right, bottom
_Shade = TypeVar("_Shade", np.uint8, np.float32)


class Crop(NamedTuple):
    pixels: NDArray[np.uint8]  # light ink on black
    to_picture: Transform

    def in_picture(self, points: ArrayLike) -> NDArray[np.float64]:
        """(points, 2): x and y."""
        return np.asarray(points) @ self.to_picture[:2, :2].T + self.to_picture[:2, 2]

    def place_within(self, box: Box, x: float, y: float) -> tuple[float, float] | None:
        """In the picture, as its user is told. None where the network does not say."""
        x, y = self.in_picture((x, y)).clip(box[:2], box[2:]).round(1).tolist()
        return None if math.isnan(x) else (x, y)

    def box_within(self, size: tuple[int, int]) -> Box:
        """What it shows of a picture of that width and height."""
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


def stretched_over(picture: Image.Image, pixels: NDArray[np.uint8]) -> Crop:
    """For pixels that show the whole picture, at any size."""
    return Crop(pixels, scaled(picture.width / pixels.shape[1], picture.height / len(pixels)))


def resized(pixels: NDArray[_Shade], scale: float) -> NDArray[_Shade]:
    """As training scales an image."""
    height, width = (max(round(side * scale), 1) for side in pixels.shape)
    return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.BILINEAR))
