"""The bundled reader reads a formula however it is presented, and the whole of it."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

import hmer_pll
from hmer_pll.core.errors import FileError
from hmer_pll.hmer.reading.pointer import reader
from hmer_pll.hmer.reading.pointer.coverage import charged, left_out
from hmer_pll.hmer.reading.pointer.search import Hypothesis


@pytest.fixture(scope="module")
def read():
    return hmer_pll.load()


def photo_of(text, size=(200, 50)):
    """Print on grey, grainy paper."""
    image = Image.new("L", size, 170)
    ImageDraw.Draw(image).text((8, 4), text, 50, ImageFont.load_default(34))
    grain = np.random.default_rng(0).normal(0, 2, size[::-1])
    return Image.fromarray((image + grain).astype(np.uint8))


PHOTO = photo_of("2 + 3a = 47")


@pytest.fixture(scope="module")
def plain(read):
    found = read(PHOTO)
    assert found.tokens == list("2+3a=47") and found.turned == 0
    return found


def places(found):
    return np.array([symbol.at for symbol in found.symbols])


@pytest.mark.parametrize("zoom", [2, 10])
def test_at_another_size(read, plain, zoom):
    found = read(ImageOps.scale(PHOTO, zoom))
    assert found.tokens == plain.tokens
    assert places(found) / zoom == pytest.approx(places(plain), abs=1)


@pytest.mark.parametrize(
    ("shade", "size"),
    [(255, (700, 500)), (128, (700, 500)), (170, (700, 500)), (255, (4000, 3000))],
)
def test_a_margin_changes_no_pixel_of_the_crop(read, plain, shade, size):
    sheet = Image.new("L", size, shade)
    sheet.paste(PHOTO, (313, 201))
    found = read(sheet)
    assert found.image == plain.image
    assert places(found) - (313, 201) == pytest.approx(places(plain), abs=0.2)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_picture_is_turned_back_and_keeps_its_coordinates(read, plain, degrees):
    found = read(turned := PHOTO.rotate(degrees, expand=True))
    assert (found.tokens, found.turned) == (plain.tokens, degrees)
    x, y = places(plain).T
    expected = {90: (y, 200 - x), 180: (200 - x, 50 - y), 270: (50 - y, x)}[degrees]
    assert places(found) == pytest.approx(np.transpose(expected), abs=2)
    assert found.box[2] <= turned.width and found.box[3] <= turned.height
    assert read.reader.preprocess(turned, upright=True).turned == 0


@pytest.mark.parametrize("text", ["9 + 6", "6", "1"])
def test_what_reads_either_way_is_not_turned(read, text):
    found = read(photo_of(text, (20 + 17 * len(text), 50)))
    assert (found.tokens, found.turned) == (text.split(), 0)


def test_a_lone_strange_symbol_is_not_turned_into_a_known_one(read):
    assert read(photo_of("4", (37, 50)).rotate(180)).turned == 0


def test_a_wide_gap_does_not_end_the_reading(read, monkeypatch):
    picture = photo_of("y = 10" + 26 * " " + "F(r)", (400, 50))
    whole, search = read(picture), reader.search
    assert whole.tokens == list("y=10F(r)") and whole.symbols[-1].at[0] > 300

    def stopping_at_a_gap(engine, images, *others, **margin):
        (found,) = search(engine, images, *others, **margin)
        if images[0][0].cells.shape[1] > 30:
            found = [one._replace(ids=one.ids[:4], places=one.places[:4]) for one in found]
        return [found]

    monkeypatch.setattr(reader, "search", stopping_at_a_gap)
    again = read(picture)
    assert again.tokens == whole.tokens and places(again) == pytest.approx(places(whole), abs=8)
    monkeypatch.setattr(reader, "search_without_gaps", lambda *_: [])
    part = read(picture)
    assert part.tokens == list("y=10") and part.confidence < 0.1


def test_a_reading_pays_for_each_counted_symbol_that_it_lacks():
    counted = np.full((5, 20), 0.01, np.float32)
    counted[2, [2, 8, 14]] = 1
    at = np.array([(2, 2), (np.nan, np.nan), (8.5, 2), (14, 1)])
    short = Hypothesis(ids=(5, 6), total=-0.1, places=at[:2])
    whole = Hypothesis(ids=(5, 6, 7, 8), total=-2.0, places=at)
    assert (left_out(short, counted), left_out(whole, counted)) == (2, 0)
    ranked = charged([short, whole._replace(total=-2.5), whole], counted)
    assert [one.total for one in ranked] == pytest.approx([-2.0, -3.3])


@pytest.mark.parametrize(
    ("shape", "boxes", "style"),
    [
        ("ellipse", [(20, 100, 40, 120), (20, 280, 40, 300)], {"fill": 30}),
        ("ellipse", [(20, y, 40, y + 20) for y in (40, 190, 340)], {"outline": 60, "width": 2}),
        ("rectangle", [(40, 50, 260, 120)], {"outline": 0, "width": 3}),
        ("rectangle", [(x, 50, x + 70, 120) for x in (20, 110, 200)], {"outline": 0, "width": 2}),
    ],
    ids=["dark holes", "light holes", "a box", "three boxes"],
)
def test_holes_and_empty_boxes_are_no_formula(read, shape, boxes, style):
    sheet = Image.new("L", (300, 400), 245)
    for box in boxes:
        getattr(ImageDraw.Draw(sheet), shape)(box, **style)
    with pytest.raises(FileError, match="has no ink"):
        read(sheet)


def test_an_answer_in_its_box_is_read(read):
    sheet = Image.new("L", (300, 200), 245)
    ImageDraw.Draw(sheet).rectangle((40, 50, 260, 120), outline=0, width=2)
    ImageDraw.Draw(sheet).text((120, 65), "47", 0, ImageFont.load_default(34))
    assert read(sheet).tokens == ["4", "7"]


def test_noise_is_called_noise(read):
    with pytest.raises(FileError, match="no writing that stands out from its noise"):
        read(np.random.default_rng(0).integers(0, 256, (100, 200), np.uint8))


def test_a_tiny_cramped_photo_is_no_noise(read, real_data):
    assert "=" in read(real_data / "photos/val/m22285.jpg").tokens


def test_a_page_of_dense_print_is_too_much(read):
    page = Image.new("L", (330, 240), 245)
    text = 20 * (3 * "the quick brown fox jumps over " + "\n")
    ImageDraw.Draw(page).text((10, 10), text, 0, ImageFont.load_default(9), spacing=2)
    with pytest.raises(FileError, match="too much for one formula"):
        read(page)


def test_words_are_one_token_with_their_box_and_a_formula_beside_them_is_read(read):
    words = read(photo_of("Solve the following equation", (480, 50)))
    assert (words.kind, words.turned) == ("text", 0)
    both = read(photo_of("Solve for the value  2 + 3a = 47", (520, 50)))
    assert both.tokens == [r"\text", *"2+3a=47"]
    ((left, _, right, _),) = both.text_boxes
    assert left < 30 and 240 < right < both.symbols[1].at[0]
