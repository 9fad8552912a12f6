"""The forms in which a standard bitmap might reach `predict`. Each is the bytes of a file.

They share no code with the synthesis that the bundled reader is trained on.
"""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps

from hmer_pll.hmer.preprocessing.picture import Pixels

Form = Callable[[Pixels, np.random.Generator], bytes]


def _saved(image: Image.Image, kind: str = "PNG", **options: int) -> bytes:
    content = io.BytesIO()
    image.save(content, kind, **options)
    return content.getvalue()


def _zoomed(pixels: Pixels, zoom: float) -> Image.Image:
    size = round(zoom * pixels.shape[1]), round(zoom * pixels.shape[0])
    return Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC)


def _on_a_page(ink: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Add margins, each from a half to one and a half times the ink's height."""
    left, top, right, bottom = (rng.uniform(0.5, 1.5, 4) * ink.height).astype(int).tolist()
    return ImageOps.expand(ink, (left, top, right, bottom))


def _photographed(ink: Image.Image, rng: np.random.Generator) -> bytes:
    """Simulate a photo: blue on tinted paper, light that falls by half, a shadow, blur, noise."""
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


def framed(pixels: Pixels, rng: np.random.Generator) -> bytes:
    inside = ImageOps.expand(Image.fromarray(pixels), int(rng.integers(2, 25)))
    frame = ImageOps.expand(inside, int(rng.integers(2, 5)), 255)
    return _saved(ImageOps.invert(ImageOps.expand(frame, int(rng.integers(0, 30)))))


def _lined(pixels: Pixels, rng: np.random.Generator, spacing: int, both_ways: bool) -> bytes:
    """Rule lines through the writing, at a third to a half of its strength."""
    page = _on_a_page(Image.fromarray(pixels), rng)
    lines, shade = Image.new("L", page.size), int(rng.integers(85, 128))
    pen = ImageDraw.Draw(lines)
    for y in range(rng.integers(spacing), page.height, spacing):
        pen.line((0, y, page.width, y), shade, 2)
    for x in range(rng.integers(spacing), page.width if both_ways else 0, spacing):
        pen.line((x, 0, x, page.height), shade, 2)
    return _photographed(ImageChops.lighter(page, lines), rng)


def ruled(pixels: Pixels, rng: np.random.Generator) -> bytes:
    return _lined(pixels, rng, int(rng.integers(55, 90)), both_ways=False)


def grid(pixels: Pixels, rng: np.random.Generator) -> bytes:
    return _lined(pixels, rng, int(rng.integers(30, 55)), both_ways=True)


def tilted(pixels: Pixels, rng: np.random.Generator) -> bytes:
    """Tilt the formula by 7 degrees, either way."""
    angle = 7 * rng.choice([-1, 1])
    turned = Image.fromarray(pixels).rotate(angle, Image.Resampling.BICUBIC, expand=True)
    return _saved(ImageOps.invert(turned))


def on_a_desk(pixels: Pixels, rng: np.random.Generator) -> bytes:
    """Put the formula somewhere on a sheet, which lies a little askew on dark wood."""
    sheet = Image.new("L", (max(2 * pixels.shape[1], 1000), max(4 * pixels.shape[0], 750)))
    room = np.subtract(sheet.size, pixels.shape[::-1])
    left, top = (rng.uniform(0.1, 0.9, 2) * room).astype(int).tolist()
    sheet.paste(Image.fromarray(pixels), (left, top))
    lit = Image.open(io.BytesIO(_photographed(sheet, rng))).convert("RGBA")
    lit = lit.rotate(rng.uniform(-3, 3), Image.Resampling.BICUBIC, expand=True)
    size = round(1.3 * lit.width), round(1.3 * lit.height)
    grain = Image.fromarray(rng.normal(80, 12, (size[1] // 4, 8)).astype(np.uint8))
    desk = ImageOps.colorize(grain.resize(size, Image.Resampling.BICUBIC), "black", "#ffc890")
    left, top = (rng.uniform(0.05, 0.25, 2) * lit.size).astype(int).tolist()
    desk.paste(lit, (left, top), lit)
    return _saved(desk, "JPEG", quality=80)


FORMS: dict[str, Form] = {
    form.__name__: form
    for form in (
        *(bitmap, dark_on_white, transparent, large_with_margins, tinted_jpeg),
        *(half_size, thick_pen, thin_pen_photo, framed, ruled, grid, tilted, on_a_desk),
    )
}
