import io
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

import hmer_pll
from benchmarks.reading import forms
from benchmarks.reading.pages import stacked
from hmer_pll.core.errors import FileError
from hmer_pll.hmer.preprocessing.lines import Marks
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.hmer.reading.pages import Page
from tests.helpers import EXAMPLE, EXAMPLE_LATEX, drawn
from tests.readers import Counting, marks


@pytest.fixture(scope="module")
def reader():
    return hmer_pll.load()


def row(left, top, count, slope=0.0):
    """Boxes as top, left, bottom and right, where a symbol is 10 high."""
    return [
        (top + slope * x, x, top + slope * x + 10, x + 7)
        for x in range(left, left + 10 * count, 10)
    ]


def bar(left, top, width):
    return [(top, left, top + 1, left + width)]


LAYOUTS = {
    "fraction": [row(0, 0, 3) + bar(0, 14, 30) + row(10, 19, 1)],
    "braced system": [[(2, 0, 45, 5), *row(10, 0, 5), *row(10, 20, 5), *row(10, 40, 4)]],
    "wide space": [row(0, 0, 3) + row(200, 2, 3)],
    "minus sign": [row(0, 0, 5), row(0, 14, 2) + bar(20, 19, 8) + row(30, 14, 2), row(0, 28, 5)],
    "tilted and close": [row(0, 0, 40, 0.06), row(0, 14, 40, 0.06)],
    "interleaved": [[*row(0, 0, 3), (3, 30, 14, 37)], [*row(0, 15, 4), (13, 40, 25, 47)]],
    "dot of an i": [row(0, 0, 3), [(26, 2, 28, 4), *row(0, 30, 3)]],
}


@pytest.mark.parametrize("lines", LAYOUTS.values(), ids=LAYOUTS)
def test_what_shapes_alone_decide(lines):
    boxes = np.reshape([box for line in lines[::-1] for box in line], (-1, 2, 2))
    found = Marks(boxes, symbol=10).lines(lambda *_: False)
    assert [sorted(map(tuple, boxes[line].reshape(-1, 4))) for line in found] == [
        *map(sorted, lines)
    ]


def sum_with_limits():
    """The sum of x over i = 1."""
    image = Image.new("L", (190, 150))
    strokes = [(70, 15, 20, 15, 48, 45, 18, 75, 72, 75), (100, 35, 125, 62), (125, 35, 100, 62)]
    strokes += [(18, 98, 18, 113), (18, 90, 18, 92), (32, 99, 48, 99), (32, 107, 48, 107)]
    for stroke in [*strokes, (58, 97, 65, 90, 65, 113)]:
        ImageDraw.Draw(image).line(stroke, 255, 3)
    return image


def test_the_reader_keeps_a_limit_with_its_sum_and_close_lines_apart(reader):
    (line,) = reader.configured(lines=True)(sum_with_limits())
    assert line.tokens[:2] == [r"\sum", "_"]
    ink = reader(EXAMPLE).image.point(lambda shade: shade * (shade > 80))
    ink = np.asarray(ink.crop(ink.getbbox()))
    page = np.pad(np.vstack([ink, np.zeros_like(ink[:12]), ink]), 20)
    assert [line.latex for line in reader.configured(lines=True)(page)] == [EXAMPLE_LATEX] * 2


def test_one_line_is_read_as_without_the_flag(reader):
    assert reader.configured(lines=True)(EXAMPLE) == [reader(EXAMPLE)]


def test_a_photographed_page_is_read_as_its_formulas_are(reader):
    bitmaps = [Image.fromarray(formula.pixels) for formula in drawn(4)]
    lines = reader.configured(lines=True)(stacked(bitmaps, np.random.default_rng(0)))
    assert sum(a.tokens == b.tokens for a, b in zip(lines, reader(bitmaps), strict=True)) >= 3
    assert all(upper.box[1] < lower.box[1] for upper, lower in pairwise(lines))


@pytest.mark.parametrize(("cut_off", "lines"), [(30, 3), (55, 2)])
def test_a_line_at_the_edge_counts_but_its_tips_do_not(cut_off, lines):
    page = np.asarray(Image.open(io.BytesIO(marks(3, rows=3))))[cut_off:]
    assert len(FormulaPredictor(Counting()).configured(lines=True)(page)) == lines


def with_margin_line(pixels, rng):
    image = ImageOps.expand(Image.fromarray(pixels), 30)
    ImageDraw.Draw(image).line((45, 0, 55, image.height), 255, 2)
    return forms.tinted_jpeg(np.asarray(image), rng)


@pytest.mark.parametrize("form", [forms.framed, forms.on_a_desk, with_margin_line])
def test_what_surrounds_the_lines_neither_joins_them_nor_is_one(form):
    page = np.vstack([np.pad(drawn(1)[0].pixels, 20)] * 3)
    picture = Image.open(io.BytesIO(form(page, np.random.default_rng(0)))).convert("L")
    assert len(Page(picture, Counting()).marks.lines(lambda *_: False)) == 3


@pytest.mark.parametrize(("rows", "columns", "words"), [(160, 2, "150 rows"), (60, 60, "3,000")])
def test_a_page_of_too_much_is_refused_before_it_is_read(rows, columns, words):
    stub, ring = Counting(), Image.new("L", (30, 44), 255)
    ImageDraw.Draw(ring).ellipse((5, 5, 23, 25), outline=0, width=2)
    with pytest.raises(FileError, match=words):
        FormulaPredictor(stub).configured(lines=True)(np.tile(ring, (rows, columns)))
    assert not stub.busy.is_set()
