"""A formula's image with light ink on black, as the standard bitmaps have it."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter, ImageOps

from hmer_pll.core.io.images import Mode, Size, Source

Pixels = NDArray[np.uint8]

_SHADES = np.arange(256)
_PIXELS_COMPARED = 100_000  # a larger picture is reduced first
_WINDOW = 15  # in pixels: wider than a stroke
_SAMPLES_ACROSS = 5  # of a window, for its median
_COARSER = 3


@dataclass(frozen=True, slots=True, eq=False)
class Bitmap:
    """An image that is in memory already, as those of a pickle are."""

    pixels: Pixels

    def read(self, mode: Mode, at_least: Size | None = None) -> Image.Image:
        return Image.fromarray(self.pixels).convert(mode)

    def probe(self) -> tuple[Size, bool]:
        height, width = self.pixels.shape
        return (height, width), bool(self.pixels.min() == self.pixels.max())


def _side_of(image: Image.Image, ink: str) -> str:
    return ink if ink != "auto" else "dark" if _has_dark_ink(np.asarray(image)) else "light"


def with_light_ink(image: Image.Image, ink: str = "auto") -> Image.Image:
    return ImageOps.invert(image) if _side_of(image, ink) == "dark" else image


def levelled(image: Image.Image) -> Pixels:
    """Stretch an image of light ink, so that the paper is 0 and the strongest ink 255."""
    counts = np.array(image.histogram())
    darkest, lightest = np.flatnonzero(counts)[[0, -1]].tolist()
    median = int(np.searchsorted(counts.cumsum(), counts.sum() / 2))
    paper = median if median < lightest else darkest  # the latter where most of it is ink
    if (paper, lightest) == (0, 255) or paper == lightest:
        return np.asarray(image)
    shades = ((_SHADES - paper) * 255 / (lightest - paper)).round().clip(0, 255)
    return np.asarray(image.point(shades.astype(int).tolist()))


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    """An image that is decoded, scaled and levelled each time that it is needed."""

    source: Source
    shape: Size  # to which it is scaled
    ink: str = "auto"
    # Finding the ink's side takes longer than all of a small image's augmentation.
    _sides: dict[Size, str] = field(default_factory=dict, init=False, repr=False)

    def original(self) -> Pixels:
        """The unscaled pixels with light ink, which are the same from every lossless format."""
        return np.asarray(self._with_light_ink(self.source.read("L")))

    def pixels(self) -> Pixels:
        image = self._with_light_ink(self.source.read("L", self.shape))
        return levelled(image.resize(self.shape[::-1], Image.Resampling.BILINEAR))

    def _with_light_ink(self, image: Image.Image) -> Image.Image:
        if image.size not in self._sides:  # a JPEG is decoded at several sizes
            self._sides[image.size] = _side_of(image, self.ink)
        return with_light_ink(image, self._sides[image.size])


def _has_dark_ink(pixels: Pixels) -> bool:
    """Whether a picture's ink is darker than its paper. A blank one has the ink that would show.

    Ink is narrow, and the lesser part of its surroundings. A shadow or a desk is not narrow, and
    the paper between two strokes is not the lesser part, so neither has a say.
    """
    whole = ImageOps.autocontrast(Image.fromarray(pixels))  # or reducing would round faint ink away
    image = whole.reduce(factor := math.ceil(math.sqrt(pixels.size / _PIXELS_COMPARED)))
    # The coarser view finds a thick pen. It counts for less, since a far sheet is narrow there too.
    lead = _lead_of_dark(image) + _lead_of_dark(image.reduce(_COARSER)) / _COARSER
    if factor > _COARSER:  # a fine grid has become a texture, so its middle is seen more closely
        width, height = whole.size
        middle = width // 3, height // 3, width - width // 3, height - height // 3
        lead += _lead_of_dark(whole.reduce(math.ceil(factor / _COARSER), middle)) / _COARSER
    return bool(lead > 0 if lead else pixels.mean() > 127)


def _lead_of_dark(image: Image.Image) -> float:
    """How much more of the image is narrow and dark than narrow and light."""
    # The border is taken to go on, so a thin margin counts as much as a wide one.
    shades = np.pad(np.asarray(image), _WINDOW, mode="edge")
    median = _local_median(Image.fromarray(shades))
    return _narrow_light(255 - shades, 255 - median) - _narrow_light(shades, median)


def _local_median(image: Image.Image) -> Pixels:
    width, height = (math.ceil(side * _SAMPLES_ACROSS / _WINDOW) for side in image.size)
    samples = image.resize((width, height), Image.Resampling.NEAREST)
    median = samples.filter(ImageFilter.MedianFilter(_SAMPLES_ACROSS))
    return np.asarray(median.resize(image.size, Image.Resampling.NEAREST))


def _narrow_light(shades: Pixels, median: Pixels) -> float:
    """How much is lighter than the local median, and than any wide patch nearby."""
    wide = shades
    # A grey-scale opening that grows back further than it shrank, into a turned sheet's corners.
    for extreme, window in ((np.minimum, _WINDOW), (np.maximum, 2 * _WINDOW - 1)):
        wide = np.pad(wide, window // 2, mode="edge")
        wide = _slid(_slid(wide, window, extreme).T, window, extreme).T
    relief = shades - np.minimum(np.maximum(wide, median), shades)
    return float(np.square(relief[_WINDOW:-_WINDOW, _WINDOW:-_WINDOW], dtype=np.float32).sum())


def _slid(rows: Pixels, window: int, extreme: np.ufunc) -> Pixels:
    """The extreme of each `window` rows that follow each other, by doubling."""
    covered = 1
    while step := min(covered, window - covered):
        rows, covered = extreme(rows[:-step], rows[step:]), covered + step
    return rows
