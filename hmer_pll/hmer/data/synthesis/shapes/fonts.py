"""Printed symbols, from the fonts that come with matplotlib and from OpenType math fonts."""

import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from matplotlib import get_data_path
from matplotlib.mathtext import get_unicode_index
from PIL import Image, ImageDraw, ImageFont

# A typeface's files, each with the style of its letters, as Unicode names it. "" is upright.
Family = tuple[tuple[str, str], ...]

_EM = 64  # pixels
# ruff: disable[RUF001]
_SIGNS = {"-": "−", r"\square": "□", r"\surd": "√", r"\hbar": "ℏ", r"\epsilon": "ϵ"}
_LETTERLIKE = {"ITALIC h": "ℎ", "ITALIC ϵ": "𝜖"}
# ruff: enable[RUF001]
LARGE = "LARGE"  # the style of TeX's own tall brackets and displayed operators
_IN_CMEX = dict(zip("()[]{}⟨⟩∑∏∫∮√", "\xb5\xb6\x22\x23\xbd\xbe\xbf\xc0XYZIr", strict=True))


def _family(*names: str) -> Family:
    files = zip(("", "ITALIC", "BOLD", "SCRIPT"), names, strict=False)
    return tuple((style, f"{get_data_path()}/fonts/ttf/{name}.ttf") for style, name in files)


FAMILIES = (
    _family("cmr10", "cmmi10", "cmb10", "cmsy10"),
    _family("cmss10", "DejaVuSans-Oblique", "DejaVuSans-Bold", "cmsy10"),
    _family("STIXGeneral"),
    _family("DejaVuSans", "DejaVuSans-Oblique", "DejaVuSans-Bold"),
    _family("DejaVuSerif", "DejaVuSerif-Italic", "DejaVuSerif-Bold"),
)
_COMPLETE, _CMEX, _CMSY = dict(_family("STIXGeneral", "cmex10", "cmsy10")).values()


@dataclass(frozen=True, eq=False)
class Type:
    """One printed symbol. Lengths are in digit heights, and y points down from the baseline."""

    image: Image.Image  # light on black, cropped to the ink
    left: float
    top: float
    width: float
    height: float
    advance: float


def families_in(folder: Path) -> list[Family]:
    """The math fonts in a folder. Computer Modern comes several times, as it does in print."""
    paths = sorted(path for path in folder.iterdir() if path.suffix in (".woff", ".otf", ".ttf"))
    common = [path for path in paths if path.name.startswith(("NewCMMath", "latinmodern"))]
    return [(("", str(path)),) for path in paths + 6 * common]


@cache
def printed(token: str, family: Family, style: str = "") -> Type:
    """A symbol in a style, or as near to that as the typeface and then STIX come."""
    sign = _SIGNS.get(token) or chr(get_unicode_index(token))
    styled, files = _in_style(sign, style), dict(family)
    places = [(_CMEX, _IN_CMEX[sign])] if style == LARGE and sign in _IN_CMEX else []
    places += [(_CMSY, "0")] if token == r"\prime" else []  # Unicode's is raised already
    own = [(files.get(style), sign), (files[""], styled)]
    # Beyond letters, digits and the commonest signs, TeX's fonts have codes of their own.
    usual = sign.isascii() and (sign.isalnum() or (not style and sign in "()[]+=,.:;!?/"))
    places += [(file, s) for file, s in own if file and (usual or Path(file).name[:2] != "cm")]
    places += [(_COMPLETE, styled), (_COMPLETE, sign)]
    file, sign = next(place for place in places if _has(*place))
    font, unit = _opened(file), -_opened(files[""]).getbbox("0", anchor="ls")[1]
    image = Image.new("L", (4 * _EM, 6 * _EM))
    ImageDraw.Draw(image).text((_EM, 2 * _EM), sign, 255, font, anchor="ls")
    left, top, right, bottom = box = image.getbbox() or (_EM, _EM, _EM + 1, _EM + 1)
    lengths = left - _EM, top - 2 * _EM, right - left, bottom - top, font.getlength(sign)
    return Type(image.crop(box), *(length / unit for length in lengths))


def _in_style(sign: str, style: str) -> str:
    """The character of Unicode's mathematical alphabets, if there is one."""
    name = unicodedata.name(sign).removeprefix("LATIN ").removeprefix("GREEK ")
    name = f"{style} {name.replace('LETTER ', '')}"
    for whole in (f"MATHEMATICAL {name}", name, name.replace("FRAKTUR", "BLACK-LETTER")):
        with suppress(KeyError):
            return unicodedata.lookup(whole)
    return _LETTERLIKE.get(f"{style} {sign}", sign)


def _has(file: str, sign: str) -> bool:
    """Whether a font draws the sign otherwise than a code that is no character."""
    return _opened(file).getbbox(sign) != _opened(file).getbbox("\uffff")


@cache
def _opened(file: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(file, _EM, layout_engine=ImageFont.Layout.BASIC)
