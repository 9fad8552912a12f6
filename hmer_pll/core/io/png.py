"""Figures and images as PNG, for a file or a page."""

import base64
import io
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from PIL import Image, ImageOps, PngImagePlugin

from hmer_pll.core.errors import WriteError
from hmer_pll.core.io.files import replacing, shortened, write_bytes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A name may be any key of a pickle. All else stays, so that a row's name finds its crop.
_UNSAFE = re.compile(r'[<>:"\\|?*\x00-\x1f]' if os.name == "nt" else r"[\x00-\x1f]")
_LONGEST = 200  # bytes; a file's name may have 255, with its ending
_MAKER = "Software", "hmer_pll"


def picture_path(folder: Path, name: str, ending: str = ".png") -> Path:
    """The place of a row's picture. A slash in the name makes a folder."""
    parts = (_UNSAFE.sub(lambda bad: quote(bad[0], ""), part) for part in name.split("/"))
    *parents, last = (shortened(part, _LONGEST) for part in parts)
    return folder.joinpath(*(p if p.strip(". ") else f"_{p}_" for p in parents), last + ending)


def save_figures(figures: Mapping[str, "Figure"], folder: Path, name: str) -> None:
    """Write each figure as `NAME.KIND.png`."""
    for kind, figure in figures.items():
        write_bytes(picture_path(folder, name, f".{kind}.png"), as_png(figure))


def save_crop(ink: Image.Image, folder: Path, name: str) -> None:
    """Write light ink as `NAME.png`, dark on white. It replaces nothing but an earlier crop."""
    path, text = picture_path(folder, name), PngImagePlugin.PngInfo()
    if path.exists() and not is_drawn_in(folder.resolve(), path):
        raise WriteError(f"{path} exists, and --crops did not write it. Name another folder.")
    text.add_text(*_MAKER)
    with replacing(path) as stream:
        ImageOps.invert(ink).save(stream, "PNG", pnginfo=text)


def is_drawn_in(folder: Path, path: Path) -> bool:
    """Whether a file is a crop or a figure of ours, below this resolved folder."""
    if path.suffix == ".png" and path.parent.resolve().is_relative_to(folder):
        with suppress(OSError, Image.DecompressionBombError), Image.open(path) as image:
            return _MAKER in image.info.items()
    return False


def as_png(figure: "Figure") -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110, metadata=dict([_MAKER]))
    return picture.getvalue()


def image_tag(image: Image.Image) -> str:
    """HTML that holds the image itself."""
    content = io.BytesIO()
    image.save(content, "PNG")
    return png_tag(content.getvalue())


def png_tag(png: bytes, description: str = "") -> str:
    return f'<img alt="{description}" src="data:image/png;base64,{base64.b64encode(png).decode()}">'
