"""The forms in which a standard bitmap might reach `predict`. Each is the bytes of a file."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from hmer_pll.hmer.data.picture import Pixels

Form = Callable[[Pixels, np.random.Generator], bytes]


def _saved(image: Image.Image, kind: str = "PNG", **options: int) -> bytes:
    content = io.BytesIO()
    image.save(content, kind, **options)
    return content.getvalue()


def _zoomed(pixels: Pixels, zoom: float) -> Image.Image:
    size = round(zoom * pixels.shape[1]), round(zoom * pixels.shape[0])
    return Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC)


def _on_a_page(ink: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Each margin is from a half to one and a half times its height."""
    left, top, right, bottom = (rng.uniform(0.5, 1.5, 4) * ink.height).astype(int).tolist()
    return ImageOps.expand(ink, (left, top, right, bottom))


def _photographed(ink: Image.Image, rng: np.random.Generator) -> bytes:
    """Blue on tinted paper, with light that falls by half across it, a shadow, blur and noise."""
    cover = np.asarray(ink.filter(ImageFilter.GaussianBlur(0.6)), np.float32)[..., None] / 255
    paper = rng.uniform((225, 205, 165), (250, 240, 220))
    down, across = np.ogrid[0 : 1 : ink.height * 1j, 0 : 1 : ink.width * 1j]
    angle, (row, column) = rng.uniform(0, 2 * np.pi), rng.uniform(0, 1, 2)
    slope = np.cos(angle) * across + np.sin(angle) * down
    light = 1 - 0.5 * (slope - slope.min()) / np.ptp(slope)
    light *= 1 - 0.25 * np.exp(-((down - row) ** 2 + (across - column) ** 2) / 0.05)
    colours = (paper + cover * ((35, 45, 110) - paper)) * light[..., None]
    colours += 4 * rng.standard_normal(cover.shape, np.float32)
    return _saved(Image.fromarray(colours.clip(0, 255).astype(np.uint8)), "JPEG", quality=70)


def bitmap(pixels: Pixels, rng: np.random.Generator) -> bytes:
    return _saved(Image.fromarray(pixels))


def dark_on_white(pixels: Pixels, rng: np.random.Generator) -> bytes:
    return _saved(Image.fromarray(255 - pixels).convert("RGB"))


def transparent(pixels: Pixels, rng: np.random.Generator) -> bytes:
    return _saved(Image.fromarray(np.dstack([*[np.zeros_like(pixels)] * 3, pixels])))


def large_with_margins(pixels: Pixels, rng: np.random.Generator) -> bytes:
    return _saved(ImageOps.invert(_on_a_page(_zoomed(pixels, 3), rng)), compress_level=1)


def tinted_jpeg(pixels: Pixels, rng: np.random.Generator) -> bytes:
    return _photographed(Image.fromarray(pixels), rng)


def half_size(pixels: Pixels, rng: np.random.Generator) -> bytes:
    return _saved(ImageOps.invert(_zoomed(pixels, 0.5)))


def thick_pen(pixels: Pixels, rng: np.random.Generator) -> bytes:
    return _saved(ImageOps.invert(_zoomed(pixels, 2).filter(ImageFilter.MaxFilter(5))))


def thin_pen_photo(pixels: Pixels, rng: np.random.Generator) -> bytes:
    thin = _zoomed(pixels, 2).filter(ImageFilter.MinFilter(3))
    return _photographed(_on_a_page(thin, rng), rng)


FORMS: dict[str, Form] = {
    form.__name__: form
    for form in (
        *(bitmap, dark_on_white, transparent, large_with_margins, tinted_jpeg),
        *(half_size, thick_pen, thin_pen_photo),
    )
}
