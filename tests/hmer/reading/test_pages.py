import io
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageOps

import hmer_pll
from benchmarks.reading import forms
from benchmarks.reading.pages import stacked
from hmer_pll.core.errors import FileError
from hmer_pll.hmer.preprocessing.lines import Marks, reading_order
from hmer_pll.hmer.preprocessing.writing import extract_ink
from hmer_pll.hmer.reading.decoding import CUT_SHORT
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.hmer.reading.pages import Page, find_lines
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
    "wide space": [row(0, 0, 3) + row(50, 2, 3)],
    "far apart": [row(0, 0, 3), row(70, 2, 3)],
    "small beside large": [[(0, x, 40, x + 30) for x in range(0, 160, 40)], row(0, 55, 9)],
    "minus sign": [row(0, 0, 5), row(0, 14, 2) + bar(20, 19, 8) + row(30, 14, 2), row(0, 28, 5)],
    "tilted and close": [row(0, 0, 40, 0.06), row(0, 14, 40, 0.06)],
    "interleaved": [[*row(0, 0, 3), (3, 30, 14, 37)], [*row(0, 15, 4), (13, 40, 25, 47)]],
    "dot of an i": [row(0, 0, 3), [(26, 2, 28, 4), *row(0, 30, 3)]],
}


@pytest.mark.parametrize("lines", LAYOUTS.values(), ids=LAYOUTS)
def test_what_shapes_alone_decide(lines):
    boxes = np.reshape([box for line in lines[::-1] for box in line], (-1, 2, 2))
    page = Marks(boxes)
    rows = page.rows()
    found = [rows[n] for n in reading_order(list(map(page.box, rows)), 10)]
    assert [sorted(map(tuple, boxes[line].reshape(-1, 4))) for line in found] == [
        *map(sorted, lines)
    ]


ORDERS = {  # each line's left, top and width, in symbols
    "columns under a heading": [
        (0, 0, 30),
        (0, 3, 9),
        (1, 6, 5),
        (20, 3, 9),
        (21, 6, 6),
        (0, 9, 30),
    ],
    "columns out of step": [(0, 1, 9), (0, 4, 9), (0, 7, 9), (20, 0, 9), (20, 5, 9)],
    "one row of three": [(0, 0, 5), (0, 3.2, 5), (10, 3, 5), (20, 2.8, 5), (0, 6, 5)],
    "numbers in the margin": [(0, 0, 1), (6, 0, 9), (0, 3, 1), (6, 3, 9)],
    "remarks here and there": [(0, 0, 5), (12, 0, 5), (0, 3, 5), (20, 3, 5)],
}


@pytest.mark.parametrize("lines", ORDERS.values(), ids=ORDERS)
def test_reading_order(lines):
    boxes = [(left, top, left + width, top + 2) for left, top, width in reversed(lines)]
    assert reading_order(boxes, 1) == list(range(len(lines)))[::-1]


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


def written(*lines, size=(760, 420)):
    """A page of grey 245 with the example at each left and top, in that height and grey."""
    page = Image.new("L", size, 245)
    ink = Image.open(EXAMPLE).convert("L")
    ink = extract_ink(ink).point(lambda shade: min(2 * shade, 255) * (shade > 60))
    ink = ink.crop(ink.getbbox())
    for left, top, height, grey in lines:
        page.paste(grey, (left, top), ink.resize((ink.width * height // ink.height, height)))
    return page


def found_on(page, reader):
    """Each line's box, and the unread ones. Nothing is decoded."""
    crops, unread = find_lines(page, reader.reader)
    return [crop.box_within(page.size) for crop in crops], unread


def assert_at(boxes, lines):
    assert len(boxes) == len(lines)
    for (left, top, _, bottom), (x, y, height, _) in zip(boxes, lines, strict=True):
        assert np.allclose((left, top, bottom), (x, y, y + height), atol=0.4 * height)


PAGES = {
    "pencil between pen": [
        (30, 20 + 95 * n, 65, grey) for n, grey in enumerate([20, 150, 190, 20])
    ],
    "unequal sizes": [(30, 20, 130, 20), (30, 180, 110, 20), (30, 320, 34, 20)],
    "two columns": [(x, y, 60, 20) for x in (30, 450) for y in (40, 150)],
}


@pytest.mark.parametrize("lines", PAGES.values(), ids=PAGES)
def test_every_line_is_found_in_its_place(reader, lines):
    boxes, unread = found_on(written(*lines), reader)
    assert_at(boxes, lines)
    assert not unread


def test_pencil_on_squared_paper_and_in_a_table(reader):
    lines = [(60, 40, 70, 130), (60, 150, 70, 130), (60, 290, 70, 20)]
    page, rules = written(*lines), Image.new("L", (760, 420), 255)
    pen = ImageDraw.Draw(rules)
    for at in range(10, 760, 30):
        pen.line((at, 0, at, 420), 205, 2)
        pen.line((0, at, 760, at), 205, 2)
    for top, bottom in pairwise([25, 130, 250]):
        pen.rectangle((40, top, 700, bottom), outline=30, width=2)
    assert_at(found_on(ImageChops.darker(page, rules), reader)[0], lines)


def test_squared_paper_in_a_low_picture_joins_no_lines(reader):
    lines = [(30, 10, 60, 20), (30, 95, 60, 20)]
    squares = np.full((170, 500), 255, np.uint8)
    squares[::30] = squares[1::30] = squares[:, ::30] = squares[:, 1::30] = 175
    page = ImageChops.darker(written(*lines, size=(500, 170)), Image.fromarray(squares))
    assert_at(found_on(page, reader)[0], lines)


def test_a_blank_page_has_no_ink(reader):
    with pytest.raises(FileError, match="has no ink"):
        reader.configured(lines=True)(written())


def test_a_shadow_a_tip_and_a_hole_are_no_lines_and_the_answer_says_what_is_unread(reader):
    page = written((30, 60, 70, 20), (30, 170, 70, 20))
    pen = ImageDraw.Draw(page)
    pen.ellipse((660, 330, 900, 560), 110)
    pen.line((200, 420, 206, 395), 20, 3)
    pen.ellipse((600, 80, 616, 96), 60)
    first, second = reader.configured(lines=True, beam=1)(page)
    assert first.latex == second.latex == EXAMPLE_LATEX
    assert np.allclose(first.as_dict()["unread"], [(600, 80, 617, 97)], atol=3)
    assert np.allclose(second.unread, [(199, 395, 208, 420)], atol=3)
    assert f"left unread, from {first.unread[0][:2]} to" in first.hint


def test_a_line_that_is_cut_short_is_unread_and_spares_the_others():
    stub = Counting()
    read = stub.read
    stub.read = lambda images, *_: [CUT_SHORT, *read(images[1:])]
    (line,) = FormulaPredictor(stub).configured(lines=True)(
        Image.open(io.BytesIO(marks(3, rows=2)))
    )
    ((_, top, _, bottom),) = line.unread
    assert top < 50 < bottom < line.box[1]


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_sideways_or_upside_down_page_is_turned(reader, degrees):
    page = written((20, 20, 70, 20), (120, 130, 70, 20), size=(420, 230))
    first, second = reader.configured(lines=True, beam=1)(page.rotate(degrees, expand=True))
    assert [(line.latex, line.turned) for line in (first, second)] == [(EXAMPLE_LATEX, degrees)] * 2
    assert (first.box[0] < second.box[0]) == (degrees == 90)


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
    assert len(Page(picture, Counting()).marks.rows()) == 3


@pytest.mark.parametrize(("rows", "columns", "words"), [(160, 2, "150 rows"), (60, 60, "3,000")])
def test_a_page_of_too_much_is_refused_before_it_is_read(rows, columns, words):
    stub, ring = Counting(), Image.new("L", (30, 44), 255)
    ImageDraw.Draw(ring).ellipse((5, 5, 23, 25), outline=0, width=2)
    with pytest.raises(FileError, match=words):
        FormulaPredictor(stub).configured(lines=True)(np.tile(ring, (rows, columns)))
    assert not stub.busy.is_set()
