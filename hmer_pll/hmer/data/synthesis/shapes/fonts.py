"""Printed symbols, from the fonts that come with matplotlib."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import MathTextParser
from PIL import Image

from hmer_pll.hmer.data.synthesis import symbols

FAMILIES = ("cm", "stix", "stixsans", "dejavusans", "dejavuserif")
_EM = 64  # pixels
_SPELLINGS = {r"\square": "□", r"\surd": "√"}


@dataclass(frozen=True)
class Font:
    family: str  # one of matplotlib's sets of fonts for mathematics
    style: str  # of the Latin letters: mathit, mathrm or mathbf


@dataclass(frozen=True, eq=False)
class Type:
    """One printed symbol. Lengths are in digit heights, and y points down from the baseline."""

    image: Image.Image  # light on black, cropped to the ink
    top: float
    width: float
    height: float


@cache
def printed(token: str, font: Font) -> Type:
    if token in symbols.LATIN:
        token = rf"\{font.style}{{{token}}}"
    image, top = _rendered(_SPELLINGS.get(token, token), font.family)
    unit = _rendered("5", font.family)[0].height
    return Type(image, top / unit, image.width / unit, image.height / unit)


@cache
def _rendered(latex: str, family: str) -> tuple[Image.Image, float]:
    """A symbol's image, and the distance from the baseline to its top."""
    properties = FontProperties(size=_EM, math_fontfamily=family)
    # The full stop stands on the baseline, and is then cut off.
    raster = MathTextParser("agg").parse(rf"$.\quad\quad {latex}$", dpi=72, prop=properties)
    image = Image.fromarray(np.array(raster.image))
    stop = image.crop((0, 0, _EM, image.height)).getbbox()
    image = image.crop((_EM, 0, image.width, image.height))
    box = image.getbbox()
    assert stop and box
    return image.crop(box), box[1] - stop[3]
