"""Simulated photos of pages that mix inks, sizes, columns and prose, with each line's true box."""

import io
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib as mpl
import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

from benchmarks.reading.sets import Sample
from hmer_pll.hmer.preprocessing.background import dark_on_light, remove_background
from hmer_pll.hmer.preprocessing.geometry import Box, moved, turned, turned_by
from hmer_pll.hmer.preprocessing.writing import find_writing

_FONTS = ("DejaVuSans.ttf", "DejaVuSerif.ttf", "STIXGeneral.ttf", "cmr10.ttf")
_WORDS = (
    "solve each equation and show your working then check the answer by substituting it "
    "simplify find value of when therefore because triangle area we get so both sides"
)
_SYMBOL = (20, 30)  # pixels: a page's usual height of a symbol
_UNEQUAL = (0.6, 1.8)  # a formula's size, as a multiple of that
_PEN, _PENCIL = (0.75, 0.92), (0.3, 0.45)  # the share of the light that they take
_RULING = (0.1, 0.25)
_DOWN, _ACROSS = (0.7, 2.5), (4.5, 8.0)  # the gaps, in the larger neighbour's symbols
_MARGIN, _TILT = 60, 3.0
_SIDEWAYS = 0.1  # the share of the pages


class Line(NamedTuple):
    ink: Image.Image
    symbol: float
    sample: int | None  # none for prose


class MixedPage(NamedTuple):
    picture: Image.Image
    boxes: list[Box]  # in reading order
    samples: list[int | None]


Block = list[tuple[Line, int, int]]  # each line with its left and its top, in reading order


def is_one_line(sample: Sample) -> bool:
    """Whether a transcription has one row, or a bracket that holds its rows together."""
    return not sample[1][0].startswith(r"\begin")


def _formulas(
    sets: Sequence[Sequence[int]], samples: Sequence[Sample], rng: np.random.Generator, usual: float
) -> Iterator[Line]:
    while True:
        image, _ = samples[n := int(rng.choice(sets[int(rng.integers(len(sets)))]))]
        if (writing := find_writing(grey := image.convert("L"))) is None:
            continue
        shades = remove_background(dark_on_light(grey), 2 * writing.pen)
        shades = (shades / np.quantile(shades[shades > shades.max() / 2], 0.7)).clip(0, 1)
        strength = rng.uniform(*(_PENCIL if rng.random() < 0.35 else _PEN))
        ink = Image.fromarray((255 * strength * shades).astype(np.uint8))
        ink = ink.crop(Image.fromarray(shades > 0.3).getbbox())
        symbol = usual * math.exp(rng.uniform(*np.log(_UNEQUAL)))
        zoom = min(symbol / writing.symbol, 900 / ink.width)
        size = math.ceil(zoom * ink.width), math.ceil(zoom * ink.height)
        yield Line(ink.resize(size, Image.Resampling.BICUBIC), zoom * writing.symbol, n)


def _prose(rng: np.random.Generator, usual: float) -> Line:
    path = Path(mpl.get_data_path(), "fonts", "ttf", rng.choice(_FONTS))
    font = ImageFont.truetype(path, size := round(usual * rng.uniform(0.9, 1.3)))
    text = " ".join(rng.choice(_WORDS.split(), rng.integers(3, 9))).capitalize() + "."
    ink = Image.new("L", (round(font.getlength(text)) + size, 2 * size))
    ImageDraw.Draw(ink).text((size // 2, 0), text, 225, font)
    return Line(ink.crop(ink.getbbox()), 0.65 * size, None)


def _alone(line: Line, rng: np.random.Generator) -> Block:
    return [(line, int(rng.integers(50)), 0)]


def _extent(block: Block) -> list[int]:
    ends = [np.add(line.ink.size, (left, top)) for line, left, top in block]
    return [*np.max(ends, axis=0).tolist()]


def _stacked(blocks: Sequence[Block], rng: np.random.Generator) -> Block:
    whole, *others = blocks
    for block in others:
        gap = rng.uniform(*_DOWN) * max(whole[-1][0].symbol, block[0][0].symbol)
        down = _extent(whole)[1] + round(gap)
        whole = whole + [(line, left, top + down) for line, left, top in block]
    return whole


def _side_by_side(blocks: Sequence[Block], rng: np.random.Generator) -> Block:
    """Set blocks beside each other, with their middles level."""
    whole: Block = []
    tallest = max(_extent(block)[1] for block in blocks)
    symbol = max(line.symbol for block in blocks for line, _, _ in block)
    for block in blocks:
        across = _extent(whole)[0] + round(rng.uniform(*_ACROSS) * symbol) if whole else 0
        down = (tallest - _extent(block)[1]) // 2
        whole += [(line, left + across, top + down) for line, left, top in block]
    return whole


def _layout(formulas: Iterator[Line], rng: np.random.Generator, usual: float) -> Block:
    """Two columns, or one column in which a row may have several formulas."""

    def column(count: int) -> list[Block]:
        lines = [next(formulas) for _ in range(count)]
        if rng.random() < 0.5:
            lines.insert(rng.integers(count), _prose(rng, usual))
        return [_alone(line, rng) for line in lines]

    heading = [_alone(_prose(rng, usual), rng) for _ in range(rng.integers(2))]
    if rng.random() < 0.3:
        columns = [_stacked(column(int(rng.integers(2, 4))), rng) for _ in range(2)]
        return _stacked([*heading, _side_by_side(columns, rng)], rng)
    rows = column(int(rng.integers(2, 6)))
    if rng.random() < 0.4:
        row = [_alone(next(formulas), rng) for _ in range(rng.integers(2, 4))]
        rows.insert(rng.integers(len(rows)), _side_by_side(row, rng))
    return _stacked([*heading, *rows], rng)


def _paper(size: tuple[int, int], rng: np.random.Generator, usual: float) -> Image.Image:
    """Plain, ruled or squared paper, as the share of the light that its lines take."""
    paper, kind, shade = Image.new("L", size), rng.integers(4), round(255 * rng.uniform(*_RULING))
    spacing = round(usual * rng.uniform(1.2, 1.6) * (1.6 if kind == 2 else 1))
    for y in range(spacing // 2, size[1] if kind >= 2 else 0, spacing):
        paper.paste(shade, (0, y, size[0], y + 2))
    for x in range(spacing // 2, size[0] if kind == 3 else 0, spacing):
        paper.paste(shade, (x, 0, x + 2, size[1]))
    return paper


def photographed(ink: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Add uneven light, blur and noise, and often a corner's shadow or a stroke's tip."""
    ink, (width, height) = ink.copy(), ink.size
    if rng.random() < 0.3:
        along, (slant, reach) = rng.uniform(0.1, 0.9), rng.uniform((-10, 8), (10, 25))
        tips: list[Box] = [(along * width, 0, along * width + slant, reach)]
        tips += [(width, along * height, width - reach, along * height + slant)]
        tips += [(along * width, height, along * width + slant, height - reach)]
        ImageDraw.Draw(ink).line(tips[rng.integers(3)], 210, 3)
    down, across = np.ogrid[:height, :width]
    light = rng.uniform(215, 250) * (1 - rng.uniform(0, 0.35) * (down + across) / (width + height))
    if rng.random() < 0.4:
        reach, softness, depth = rng.uniform((40, 2, 0.25), (250, 25, 0.6))
        beyond = np.hypot(down - rng.choice([0, height]), across - rng.choice([0, width])) - reach
        light *= 1 - depth * (1 - np.tanh(beyond / softness)) / 2
    shades = light * (1 - np.asarray(ink.filter(ImageFilter.GaussianBlur(0.5))) / 255)
    shades += 3 * rng.standard_normal(shades.shape, np.float32)
    content = io.BytesIO()
    Image.fromarray(shades.clip(0, 255).astype(np.uint8)).save(content, "JPEG", quality=75)
    return Image.open(content)


def mixed_page(samples: Sequence[Sample], sets: Sequence[Sequence[int]], seed: int) -> MixedPage:
    """A page whose formulas come equally from each of `sets`, which are places in `samples`."""
    rng = np.random.default_rng(seed)
    usual = rng.uniform(*_SYMBOL)
    block = _layout(_formulas(sets, samples, rng, usual), rng, usual)
    width, height = (side + 2 * _MARGIN for side in _extent(block))
    ink, boxes = Image.new("L", (width, height)), []
    tilt = rng.uniform(-_TILT, _TILT)
    for line, x, y in block:
        left, top = x + _MARGIN, y + _MARGIN
        ink.paste(line.ink, (left, top))
        boxes.append((left, top, left + line.ink.width, top + line.ink.height))
    ink = ImageChops.screen(ink, _paper(ink.size, rng, usual))
    ink = ink.rotate(-tilt, Image.Resampling.BICUBIC, expand=True)
    picture = photographed(ink, rng)
    picture, back = turned_by(picture, rng.choice([90, 270]) if rng.random() < _SIDEWAYS else 0)
    move = np.linalg.inv(back) @ moved(ink.width / 2, ink.height / 2) @ turned(math.radians(tilt))
    move = move @ moved(-width / 2, -height / 2)
    corners = (move[:2] @ [[a, c, a, c], [b, b, d, d], [1] * 4] for a, b, c, d in boxes)
    tilted = [(*xy.min(axis=1).tolist(), *xy.max(axis=1).tolist()) for xy in corners]
    return MixedPage(picture, tilted, [line.sample for line, _, _ in block])
