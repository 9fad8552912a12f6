"""Figures and images as PNG, for a file or a page."""

import base64
import io
from typing import TYPE_CHECKING

from PIL import Image

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def as_png(figure: "Figure") -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()


def image_tag(image: Image.Image) -> str:
    """HTML that holds the image itself."""
    content = io.BytesIO()
    image.save(content, "PNG")
    return png_tag(content.getvalue())


def png_tag(png: bytes, description: str = "") -> str:
    return f'<img alt="{description}" src="data:image/png;base64,{base64.b64encode(png).decode()}">'
