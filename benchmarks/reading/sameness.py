"""python -m benchmarks.reading.sameness --data-dir data [--checkpoint FILE] [--every N] SET

Of the pictures that are read rightly, how many stay so at another size, in a margin, or turned.
"""

import argparse
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import hmer_pll
from benchmarks.reading.sets import SETS, is_right
from hmer_pll.core.errors import FileError
from hmer_pll.hmer.models.pointer.units import DIGIT_HEIGHT
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.runtime.cli.process_settings import tune_process

Change = Callable[[Image.Image, np.random.Generator], Image.Image]

_LOWEST = 10  # pixels: a halving that makes digits lower is left out
_SHEET = (4000, 3000)


def _paper(picture: Image.Image) -> int:
    return int(np.median(np.asarray(picture)))


def zoomed(zoom: float, picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    return ImageOps.scale(picture, zoom)


def in_a_margin(shade: int | None, picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Each side gets a half to the whole of the longer side. With no shade, it is the paper's."""
    left, top, right, bottom = (rng.uniform(0.5, 1, 4) * max(picture.size)).astype(int).tolist()
    return ImageOps.expand(picture, (left, top, right, bottom), shade or _paper(picture))


@cache
def _light_and_noise() -> np.ndarray:
    noise = 3 * np.random.default_rng(0).standard_normal(_SHEET[::-1], np.float32)
    return (128 + np.linspace(-10, 10, _SHEET[0], dtype=np.float32) + noise).astype(np.uint8)


def on_a_large_sheet(picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Put it, at its own size, anywhere on 12 megapixels of its paper, noisy and unevenly lit."""
    shades = (np.arange(256) - 128 + _paper(picture)).clip(0, 255).tolist()
    sheet = Image.fromarray(_light_and_noise()).point(shades)
    left, top = (rng.random(2) * np.subtract(_SHEET, picture.size)).astype(int).tolist()
    sheet.paste(picture, (left, top))
    return sheet


def turned(degrees: int, picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    return picture.rotate(degrees, expand=True)


CHANGES: dict[str, Change] = {
    "half the size": partial(zoomed, 0.5),
    "twice the size": partial(zoomed, 2),
    "ten times the size": partial(zoomed, 10),
    "white margin": partial(in_a_margin, 255),
    "grey margin": partial(in_a_margin, 128),
    "paper-coloured margin": partial(in_a_margin, None),
    "12 megapixels": on_a_large_sheet,
    **{f"turned by {degrees}": partial(turned, degrees) for degrees in (90, 180, 270)},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--checkpoint", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take each Nth picture")
    options = parser.parse_args()

    tune_process()
    read = hmer_pll.load(options.checkpoint)
    assert isinstance(read, FormulaPredictor)
    samples = list(SETS[options.set](options.data_dir))[:: options.every]
    right, turns = [], 0
    for (image, tokens), found in zip(samples, read.each(i for i, _ in samples), strict=True):
        if not isinstance(found, FileError):
            assert not isinstance(found, list)
            turns += found.turned != 0
            zoom = np.hypot(*found.crop.to_picture[:2, 0]) / read.reader.scale
            if is_right(found, tokens):
                right.append((image.convert("L"), tokens, DIGIT_HEIGHT * zoom))
    print(f"{len(samples)} pictures, {len(right)} read rightly, {turns} turned", flush=True)
    for name, change in CHANGES.items():
        kept = [one for one in right if name != "half the size" or one[2] >= 2 * _LOWEST]
        again = read.each(change(one[0], np.random.default_rng(n)) for n, one in enumerate(kept))
        same = [is_right(f, one[1]) for f, one in zip(again, kept, strict=True)]
        print(f"{name}: {sum(same)} of {len(same)} stay right, {np.mean(same):.3f}", flush=True)


if __name__ == "__main__":
    main()
