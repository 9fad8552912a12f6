"""Random changes that leave a formula what it is.

A change is drawn as a `Warp` before any pixel is touched. The size that an image will have is
therefore known in advance, and batches can be made of similar sizes after augmentation.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field

from hmer_pll.core.arguments import Count, Share, check_ranges
from hmer_pll.core.errors import require
from hmer_pll.core.io.images import Size
from hmer_pll.hmer.preprocessing.picture import Pixels

_CORNERS = np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]])
_EDGE_KEPT = 0.3
_WOBBLE_SPACING = 28  # pixels between the points that move on their own: most of a symbol


@dataclass(frozen=True, slots=True)
class Warp:
    """One image's augmentation: change the strokes, bend them, resize, then move the corners."""

    resized: Size
    size: Size
    corners: NDArray[np.float64] | None = None  # (4, 2): x and y, clockwise from the top left
    stroke: int = 0  # -1 thinner, 1 thicker
    wobble: tuple[float, int] | None = None  # its size in pixels, and its seed

    @classmethod
    def scaling(cls, size: Sequence[float], scale: float) -> "Warp":
        scaled = max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
        return cls(scaled, scaled)

    def stretched(self, factors: Sequence[float]) -> "Warp":
        """This warp with its height and width multiplied by `factors`, and rounded down."""
        resized, size = (
            (max(int(height * factors[0]), 1), max(int(width * factors[1]), 1))
            for height, width in (self.resized, self.size)
        )
        if self.corners is None:
            return replace(self, resized=size, size=size)
        corners = self.corners * np.divide(size, self.size)[::-1]
        return replace(self, resized=resized, size=size, corners=corners)

    def __call__(self, pixels: Pixels) -> Pixels:
        if self.stroke:
            pixels = _thicker(pixels) if self.stroke > 0 else _thinner(pixels)
        if self.wobble:
            pixels = _wobbled(pixels, *self.wobble)
        # Resizing averages, and a projective transform only samples: it would break thin strokes.
        image = Image.fromarray(pixels).resize(self.resized[::-1], Image.Resampling.BILINEAR)
        if self.corners is not None:
            inverse = _homography(self.corners, _CORNERS * self.resized[::-1])
            image = image.transform(
                self.size[::-1], Image.Transform.PERSPECTIVE, inverse, Image.Resampling.BICUBIC
            )
        return np.asarray(image)


def _homography(sources: NDArray[np.float64], targets: NDArray[np.float64]) -> list[float]:
    """The eight coefficients of the projective map that takes four points to four others."""
    rows = []
    for (x, y), (u, v) in zip(sources.tolist(), targets.tolist(), strict=True):
        rows += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    return list(np.linalg.solve(rows, targets.ravel()))


def _wobbled(pixels: Pixels, size: float, seed: int) -> Pixels:
    """Bend the ink by a smooth random field, as another hand would. The edges stay in place."""
    height, width = pixels.shape
    knots = [max(round(side / _WOBBLE_SPACING), 1) + 1 for side in pixels.shape]
    moves = np.random.default_rng(seed).normal(0, 2 * size, (2, *knots))
    moves[0, :, [0, -1]] = moves[1, [0, -1]] = 0
    field = torch.from_numpy(moves / np.reshape([width, height], (2, 1, 1))).float()[None]
    grid = F.interpolate(field, pixels.shape, mode="bilinear", align_corners=True)
    grid[0, 0] += torch.linspace(-1, 1, width)
    grid[0, 1] += torch.linspace(-1, 1, height)[:, None]
    image = torch.from_numpy(pixels.astype(np.float32))[None, None]
    return F.grid_sample(image, grid.movedim(1, -1), align_corners=True)[0, 0].byte().numpy()


def _thicker(pixels: Pixels) -> Pixels:
    padded = np.pad(pixels, 1)
    rows = np.maximum(padded[1:], padded[:-1])
    return np.maximum(rows[:, 1:], rows[:, :-1])


def _thinner(pixels: Pixels) -> Pixels:
    """Fades one edge of each stroke. Erasing it would lose a stroke that is one pixel wide."""
    eroded = 255 - _thicker(255 - pixels)[1:, 1:]
    return np.maximum(eroded, (pixels * np.float32(_EDGE_KEPT)).astype(np.uint8))


@dataclass(frozen=True)
class Augmentation:
    """The ranges from which a formula's warp is drawn. The defaults change nothing.

    The canvas grows to hold the result, so no ink is cut off.

    Args:
        zoom: The range of the change in size.
        stretch: The largest factor on the ratio of width to height.
        rotation: The largest angle, in degrees.
        shear: The largest slant, in degrees.
        perspective: How far each corner may move, as a share of the shorter side.
        stroke: The chance of thinner strokes, and that of thicker ones.
        paste: The share of the images that stand side by side with another, as one formula. The
            pairs are new transcriptions, which the decoder cannot have learnt by heart.
        fit: The largest factor by which a side is resized to match the rest of its batch, so that
            little is spent on padding.
        wobble: How far the ink is bent locally: a standard deviation, in pixels before scaling.
        largest: A height and a width. An image that would be larger is scaled down to fit them.
    """

    zoom: Sequence[float] = (1.0, 1.0)
    stretch: Annotated[float, Field(ge=1)] = 1.0
    rotation: Annotated[float, Field(ge=0, le=45)] = 0.0
    shear: Annotated[float, Field(ge=0, le=45)] = 0.0
    perspective: Annotated[float, Field(ge=0, le=0.2)] = 0.0
    stroke: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    paste: Share = 0.0
    fit: Annotated[float, Field(ge=1)] = 1.0
    wobble: Annotated[float, Field(ge=0, le=_WOBBLE_SPACING // 4)] = 0.0
    largest: Annotated[Sequence[Count], Field(min_length=2, max_length=2)] | None = None

    def __post_init__(self) -> None:
        check_ranges(Augmentation, vars(self))
        ordered = len(self.zoom) == 2 and 0 < self.zoom[0] <= self.zoom[1]
        require(ordered, "augmentation.zoom", self.zoom, "[least, most], both above 0")

    def draw(self, size: Sequence[int], scale: float, rng: np.random.Generator) -> Warp:
        """Draw a warp for an image of this size, on top of the dataset's own `scale`."""
        zoom, stretch, rotation, shear, stroke = rng.uniform(-1, 1, 5).tolist()
        least, most = self.zoom
        scale *= least * (most / least) ** ((zoom + 1) / 2)
        if self.largest:
            scale = min(scale, *np.divide(self.largest, size).tolist())
        aspect = self.stretch ** (stretch / 2)
        resized = Warp.scaling((size[0] / aspect, size[1] * aspect), scale).size
        stroke = int(math.copysign(abs(stroke) > 1 - 2 * self.stroke, stroke))
        wobble = (self.wobble, int(rng.integers(2**32))) if self.wobble else None
        if not (self.rotation or self.shear or self.perspective):
            return Warp(resized, resized, stroke=stroke, wobble=wobble)

        angle = math.radians(rotation * self.rotation)
        cos, sin = math.cos(angle), math.sin(angle)
        slant = math.tan(math.radians(shear * self.shear))
        linear = np.array([[cos, sin], [slant * cos - sin, slant * sin + cos]])
        moves = rng.uniform(-1, 1, (4, 2)) * self.perspective * min(resized)
        corners = (_CORNERS * resized[::-1] + moves) @ linear
        corners -= corners.min(axis=0)
        width, height = np.ceil(corners.max(axis=0)).astype(int).tolist()
        return Warp(resized, (height, width), corners, stroke, wobble)
