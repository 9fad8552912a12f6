"""What a camera or a screen makes of ink, once the paper has been divided out."""

import io

import numpy as np
from PIL import Image, ImageFilter

from hmer_pll.hmer.data.synthesis.rendering.pen import Shades
from hmer_pll.hmer.preprocessing.geometry import network_view
from hmer_pll.hmer.preprocessing.picture import Pixels


def cloud(size: tuple[int, int], grain: float, rng: np.random.Generator) -> Shades:
    """Smooth noise of (width, height), with a deviation near 1 and features `grain` pixels wide."""
    knots = rng.standard_normal([int(side / grain) + 2 for side in size[::-1]], np.float32)
    return np.asarray(Image.fromarray(knots).resize(size, Image.Resampling.BILINEAR))


def photograph(ink: Image.Image, pen: float, rng: np.random.Generator) -> Pixels:
    size, (blur, fading, shading, grain, gamma) = ink.size, rng.random(5).tolist()
    if blur > 0.3:
        ink = ink.filter(ImageFilter.GaussianBlur(0.25 + (0.45 + 0.25 * pen) * blur**3))
    if rng.random() < 0.2:  # a phone sharpens
        ink = ink.filter(ImageFilter.UnsharpMask(1.5, 90, 0))
    shades = np.asarray(ink, np.float32)
    shades = (shades / max(shades.max(), 60)) ** (0.7 + 0.55 * gamma)
    shades *= 1 + 0.2 * fading * cloud(size, 14, rng)
    if rng.random() < 0.25:  # a pencil, or a marker that is running dry
        shades *= 1 + 0.25 * rng.random() * cloud(size, 1.5, rng)
    shades += 0.07 * shading**2 * cloud(size, 24, rng) + 0.06 * grain**2 * cloud(size, 1.7, rng)
    ink = Image.fromarray((40 + 170 * shades).clip(0, 255).astype(np.uint8))
    if rng.random() < 0.3:  # the photo had fewer pixels than the network takes, and was a JPEG
        scale = rng.uniform(0.6, 1)
        small = ink.resize([max(round(side * scale), 1) for side in size], Image.Resampling.BOX)
        ink = _compressed(small, rng).resize(size, Image.Resampling.BICUBIC)
    shades = (np.asarray(ink, np.float32) - 40 - rng.uniform(-3, 10)) * rng.uniform(1.25, 1.95)
    return shades.clip(0, 255).astype(np.uint8)


def screenshot(ink: Image.Image, size: tuple[int, int], rng: np.random.Generator) -> Pixels:
    """Print with a screen's few pixels, as reading brings it to (width, height)."""
    # Reading inverts light on dark. What stays of it, and of each renderer, is the strokes' weight.
    shades = 255 * (np.arange(256) / 255) ** np.exp(rng.uniform(-0.8, 0.4))
    if rng.random() < 0.05 and ink.width > 0.7 * size[0]:  # no anti-aliasing
        shades = 255 * (shades > 90)
    ink = ink.point(shades.round().astype(int).tolist())
    if rng.random() < 0.15:  # it was enlarged or reduced once more
        ink = ink.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 0.55)))
    pixels = np.asarray(_compressed(ink, rng) if rng.random() < 0.2 else ink)
    view = network_view(pixels, size[0] / ink.width, size[1] / ink.height)
    return (255 * view).astype(np.uint8)


def _compressed(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    image.save(stream := io.BytesIO(), "JPEG", quality=int(rng.integers(35, 90)))
    return Image.open(stream)


def texture(size: tuple[int, int], rng: np.random.Generator) -> Pixels:
    """A texture, such as is left of a picture that shows no writing."""
    grain = np.exp(rng.uniform(0, 3))
    shades = cloud(size, grain, rng) + 0.5 * cloud(size, max(grain / 3, 1), rng)
    if rng.random() < 0.3:  # the grain of wood
        across = cloud((size[0] // 30 + 2, size[1]), rng.uniform(1, 4), rng)
        shades = np.asarray(Image.fromarray(across).resize(size, Image.Resampling.BILINEAR))
    shades = 1 - 2 * np.abs(shades) if rng.random() < 0.3 else shades / 1.5
    return (255 * (shades - rng.uniform(0, 0.5))).clip(0, 255).astype(np.uint8)
