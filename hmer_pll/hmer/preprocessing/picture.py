"""A formula's image, brought to the look of the standard bitmaps each time that it is needed."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from hmer_pll.core.io.images import Mode, Size, Source
from hmer_pll.hmer.preprocessing.ink_side import has_dark_ink

Pixels = NDArray[np.uint8]

_SHADES = np.arange(256)


@dataclass(frozen=True, slots=True, eq=False)
class Bitmap:
    """An image that is in memory already, as those of a pickle are."""

    pixels: Pixels

    def read(self, mode: Mode, at_least: Size | None = None) -> Image.Image:
        return Image.fromarray(self.pixels).convert(mode)

    def probe(self) -> tuple[Size, bool]:
        height, width = self.pixels.shape
        return (height, width), bool(self.pixels.min() == self.pixels.max())


def _median(counts: NDArray[np.int64]) -> int:
    return int(np.searchsorted(counts.cumsum(), counts.sum() / 2))


def _side_of(image: Image.Image, ink: str) -> str:
    return ink if ink != "auto" else "dark" if has_dark_ink(np.asarray(image)) else "light"


def with_light_ink(image: Image.Image, ink: str = "auto") -> Image.Image:
    return ImageOps.invert(image) if _side_of(image, ink) == "dark" else image


def levelled(image: Image.Image) -> Pixels:
    """Light ink, with the paper at 0 as the padding is, and the strongest ink at 255."""
    counts = np.array(image.histogram())
    darkest, lightest = np.flatnonzero(counts)[[0, -1]].tolist()
    median = _median(counts)
    paper = median if median < lightest else darkest  # the latter where most of it is ink
    if (paper, lightest) == (0, 255) or paper == lightest:
        return np.asarray(image)
    shades = ((_SHADES - paper) * 255 / (lightest - paper)).round().clip(0, 255)
    return np.asarray(image.point(shades.astype(int).tolist()))


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    source: Source
    shape: Size  # to which it is scaled
    ink: str = "auto"
    # Finding the ink's side takes longer than all of a small image's augmentation.
    _sides: dict[Size, str] = field(default_factory=dict, init=False, repr=False)

    def original(self) -> Pixels:
        """Light ink, and otherwise unchanged: the same from every lossless format."""
        return np.asarray(self._with_light_ink(self.source.read("L")))

    def pixels(self) -> Pixels:
        image = self._with_light_ink(self.source.read("L", self.shape))
        return levelled(image.resize(self.shape[::-1], Image.Resampling.BILINEAR))

    def _with_light_ink(self, image: Image.Image) -> Image.Image:
        if image.size not in self._sides:  # a JPEG is decoded at several sizes
            self._sides[image.size] = _side_of(image, self.ink)
        return with_light_ink(image, self._sides[image.size])
