"""From marks to strokes, as a hand moves, and from strokes to pixels."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hmer_pll.core.io.images import Size
from hmer_pll.hmer.data.synthesis.hands import Mark
from hmer_pll.hmer.data.synthesis.shapes.glyphs import POINTS, Glyph, Points

Shades = NDArray[np.float32]

_FINER = 3  # the canvas has so many pixels for each of the picture's, each way


class Strokes(NamedTuple):
    """One path, along which the pen is raised and lowered."""

    points: Points  # (points, 2)
    pressure: Shades  # (points), on the way to each point: 0 in the air, and about 1 on the paper

    def moved(self, by: Sequence[float], mirror: bool = False) -> "Strokes":
        points = (self.points * (-1 if mirror else 1, 1) + by).astype(np.float32)
        return Strokes(points, self.pressure)


def polyline(points: Sequence[Sequence[float]] | Points) -> Strokes:
    pressure = np.ones(len(points), np.float32)
    pressure[0] = 0
    return Strokes(np.asarray(points, np.float32), pressure)


def joined(paths: Sequence[Strokes]) -> Strokes:
    return Strokes(*map(np.concatenate, zip(*paths, strict=True)))


def write(
    marks: Sequence[Mark], mess: float, slant: float, hurry: float, rng: np.random.Generator
) -> Strokes:
    """The handwritten marks, each turned and bent a little, in the marks' own units.

    Args:
        hurry: From 0 to 1. A hurried hand cuts corners, and leaves the pen on the paper.
    """
    paths = [mark.shape.path for mark in marks if isinstance(mark.shape, Glyph)]
    points, begins = (np.stack(part) for part in zip(*paths, strict=True))
    boxes = np.array([(m.x, m.y, m.width, m.height) for m in marks], np.float32)[:, None]
    count, extent = len(marks), boxes[..., 2:]
    points = points * extent
    # A long bar or brace bends as much as a letter does, and a flat or thin sign hardly at all.
    longest = extent.max(axis=2, keepdims=True)
    reach = np.minimum(longest, 1)
    supple = np.minimum(0.35 + extent.min(axis=2, keepdims=True) / (longest + 1e-6), 1) * reach

    stroke = begins.cumsum(axis=1) - 1
    shifts = rng.normal(0, 0.028 * mess, (count, POINTS // 4, 2))
    points = points + supple * shifts[np.arange(count)[:, None], stroke]
    waves = points / (longest + 1e-6) @ rng.normal(0, 3, (count, 2, 2))
    points += 0.045 * mess * supple * np.sin(waves + rng.uniform(0, 6.3, (count, 1, 2)))
    linear = rng.normal(0, 0.06 * mess, (count, 2, 2)) * (1 - np.eye(2)) * reach / (longest + 1e-6)
    linear[:, 1, 0] -= slant * (reach / (longest + 1e-6))[:, 0, 0]
    points += points @ linear

    pressure = np.where(begins, 0, 1.0)
    if hurry:
        inner = (~begins[:, 1:-1] & ~begins[:, 2:])[..., None]
        haste = 0.5 * inner * (rng.random((count, 1, 1)) < hurry)
        for _ in range(8):
            points[:, 1:-1] += haste * ((points[:, 2:] + points[:, :-2]) / 2 - points[:, 1:-1])
        stays_down = (rng.random((count, POINTS)) < 0.3 * hurry) & (
            supple[..., 0] > 0.6 * reach[..., 0]
        )
        pressure = np.where(begins & stays_down, rng.uniform(0.3, 0.9, (count, 1)), pressure)
        pressure[:, :-1] *= np.where(begins[:, 1:], 1 - 0.4 * hurry, 1)  # it lifts off early
    pressure[:, 0] = 0
    points += boxes[..., :2] + extent / 2
    if hurry:
        step = np.abs(points[1:, 0] - points[:-1, -1]).sum(axis=1)
        pressure[1:, 0] = 0.7 * ((step < 0.9) & (rng.random(count - 1) < 0.2 * hurry))
    pressure[1:, 0] = np.maximum(pressure[1:, 0], [0.85 * mark.joined for mark in marks[1:]])
    return Strokes(points.reshape(-1, 2).astype(np.float32), pressure.ravel().astype(np.float32))


class Canvas:
    """A surface for light ink on black. Coordinates are the picture's pixels."""

    def __init__(self, size: Size) -> None:
        self.height, self.width = size
        self._fine = np.zeros((self.height * _FINER, self.width * _FINER), np.uint8)

    def draw(self, strokes: Strokes, pen: float, shade: float = 1.0) -> None:
        """Draw strokes over what is there, with a round pen `pen` pixels wide."""
        points, pressure = strokes.points * _FINER, strokes.pressure
        radius = pen * _FINER / 2
        ends = np.flatnonzero(pressure[1:]) + 1
        spans = points[ends] - points[ends - 1]
        counts = (np.hypot(*spans.T) / max(0.7 * radius, 0.9)).astype(int) + 1
        segment = np.repeat(np.arange(len(ends)), counts)
        back = (np.arange(len(segment)) - (counts.cumsum() - counts)[segment]) / counts[segment]
        x, y = (points[ends[segment]] - spans[segment] * back[:, None]).T
        force = pressure[ends[segment]]
        shades = (255 * shade * force).clip(0, 255).astype(np.uint8)
        height, width = self._fine.shape
        seen = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        # Whatever the pen covers beyond an edge lands on a border, which is then cut off.
        border = int(radius) + 2
        layer = np.zeros((height + 2 * border, width + 2 * border), np.uint8)
        centres = (y.astype(int) + border) * layer.shape[1] + x.astype(int) + border
        light = force < 0.75
        for chosen, size in ((seen & light, 0.7 * radius), (seen & ~light, radius)):
            rows, columns = _disc(round(size, 1))
            covered = centres[chosen, None] + (rows * layer.shape[1] + columns)
            layer.ravel()[covered] = shades[chosen, None]
        np.maximum(self._fine, layer[border:-border, border:-border], out=self._fine)

    def stamp(self, image: Image.Image, box: Sequence[float], tilt: float) -> None:
        """Stamp a printed symbol, stretched to (width, height) and centred on (x, y)."""
        size = max(round(box[2] * _FINER), 2), max(round(box[3] * _FINER), 2)
        image = image.resize(size, Image.Resampling.BILINEAR)
        if tilt:
            image = image.rotate(-np.degrees(tilt), Image.Resampling.BILINEAR, expand=True)
        x, y = round(box[0] * _FINER - image.width / 2), round(box[1] * _FINER - image.height / 2)
        sort = np.asarray(image)
        sort = sort[max(-y, 0) :, max(-x, 0) :]
        area = self._fine[max(y, 0) :, max(x, 0) :][: len(sort), : sort.shape[1]]
        np.maximum(area, sort[: len(area), : area.shape[1]], out=area)

    def picture(self, scale: float = 1) -> Image.Image:
        fine = Image.fromarray(self._fine)
        size = max(round(self.width * scale), 1), max(round(self.height * scale), 1)
        return fine.reduce(_FINER) if scale == 1 else fine.resize(size, Image.Resampling.BOX)


@cache
def _disc(radius: float) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    reach = int(radius) + 1
    rows, columns = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    inside = np.hypot(rows - 0.2, columns - 0.3) <= max(radius, 0.8)
    return rows[inside], columns[inside]
