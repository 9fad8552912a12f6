import io

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy import ndimage

from benchmarks.reading.forms import FORMS
from hmer_pll.core.io.shades import as_seen
from hmer_pll.hmer.preprocessing.geometry import Frame, crop_and_deskew
from hmer_pll.hmer.preprocessing.rescaling import (
    CROHME_STATISTICS,
    match_training,
    measure_statistics,
)
from hmer_pll.hmer.preprocessing.writing import find_writing
from tests.helpers import EXAMPLE

PHOTO = np.asarray(Image.open(EXAMPLE).convert("L"), float)
DOWN, ACROSS = np.indices(PHOTO.shape)


def matched(shades, statistics=CROHME_STATISTICS, height=None):
    image = Image.fromarray(shades.clip(0, 255).astype(np.uint8))
    writing = find_writing(image)
    return writing and match_training(image, writing, statistics, height).pixels


def noise(shape, size):
    return np.random.default_rng(0).normal(0, size, shape)


def on_a_desk():
    desk = np.pad(PHOTO, 220, constant_values=60)
    turned = Image.fromarray(desk.astype(np.uint8)).rotate(0.3, Image.BICUBIC, fillcolor=60)
    return np.asarray(turned) + noise(desk.shape, 5)


def assert_alike(pixels, expected, overlap=0.5):
    assert pixels.shape == pytest.approx(expected.shape, rel=0.15)
    first, second = (
        np.asarray(image.crop(image.getbbox()).resize((100, 36), Image.BILINEAR)).ravel()
        for image in map(Image.fromarray, (pixels, expected))
    )
    assert np.corrcoef(first, second)[0, 1] > overlap
    assert find_writing(Image.fromarray(pixels)).pen == pytest.approx(3.1, rel=0.3)


# Only the pointer network sees past a frame, a tilt or the grain of a desk.
@pytest.mark.parametrize("form", sorted(FORMS.keys() - {"framed", "tilted", "on_a_desk"}))
def test_each_form_comes_out_like_the_training_images(form):
    standard = matched(PHOTO)
    file = io.BytesIO(FORMS[form](standard, np.random.default_rng(0)))
    assert_alike(matched(np.asarray(as_seen(Image.open(file), "L"))), standard, 0.9)


@pytest.mark.parametrize(
    "shades",
    [
        pytest.param(on_a_desk, id="desk"),
        pytest.param(lambda: np.where((ACROSS < 9) | (DOWN > 405), 45, PHOTO), id="sheet's edge"),
        pytest.param(lambda: np.where(ACROSS + DOWN > 600, PHOTO / 2, PHOTO), id="hard shadow"),
        pytest.param(lambda: np.where(np.hypot(ACROSS - 20, DOWN - 20) < 3, 9, PHOTO), id="dirt"),
        pytest.param(lambda: 255 - PHOTO, id="chalk"),
        pytest.param(lambda: 200 + PHOTO / 5, id="faint pencil"),
        pytest.param(lambda: PHOTO[98:318, 120:776], id="tight crop"),
        pytest.param(lambda: np.where(DOWN % 70 < 2, 40, PHOTO), id="dark ruling"),
        pytest.param(lambda: np.where((DOWN + ACROSS // 40) % 70 < 2, 40, PHOTO), id="slanted"),
        pytest.param(lambda: np.where((DOWN % 70 < 2) | (ACROSS % 70 < 2), 40, PHOTO), id="grid"),
        pytest.param(lambda: np.where((DOWN % 40 < 4) & (ACROSS % 40 < 4), 40, PHOTO), id="dots"),
    ],
)
def test_what_surrounds_the_writing_changes_nothing(shades):
    assert_alike(matched(shades()), matched(PHOTO), 0.85)


@pytest.mark.parametrize(
    "shades",
    [
        pytest.param(np.full((1, 1), 255), id="one pixel"),
        pytest.param(np.zeros((40, 300)), id="black"),
        pytest.param(230 - ACROSS / 9 + noise(PHOTO.shape, 6), id="grain in uneven light"),
        pytest.param(np.where(DOWN % 50 == 20, 150, 240), id="ruled"),
        pytest.param(np.where(ACROSS + DOWN > 600, 110, 240), id="shadow"),
        pytest.param(np.where((ACROSS == 300) & (DOWN == 99), 0, 255), id="one speck"),
    ],
)
def test_a_blank_page_has_no_ink(shades):
    assert matched(shades) is None


def test_a_lone_bar_is_ink_and_stays_a_bar():
    bar = matched(np.where((abs(ACROSS - 400) < 90) & (abs(DOWN - 200) < 5), 0, 255))
    rows, columns = np.nonzero(bar > 127)
    assert np.ptp(columns) > 10 * np.ptp(rows) > 0


def test_an_image_like_the_training_ones_is_left_alone():
    ink = Image.fromarray(matched(PHOTO) > 127)
    standard = np.pad(255 * np.asarray(ink.crop(ink.getbbox())), (4, 19))
    assert np.array_equal(matched(255 - standard), standard)


def test_another_training_set_has_other_statistics():
    standard = Image.fromarray(matched(PHOTO))
    doubled = np.asarray(ImageOps.scale(standard, 2, Image.BILINEAR))
    brought = matched(PHOTO, measure_statistics([doubled]), height=len(doubled))
    assert brought.shape == pytest.approx(doubled.shape, rel=0.1)


def test_the_default_statistics_are_crohmes(crohme_200):
    for key, (_, median, _) in measure_statistics(
        formula.pixels for formula in crohme_200[::2]
    ).items():
        assert median == pytest.approx(CROHME_STATISTICS[key][1], rel=0.05)


@pytest.mark.parametrize("zoom", [0.5, 4])
def test_a_place_in_a_matched_image_is_traced_back(zoom):
    photo = ImageOps.scale(Image.open(EXAMPLE).convert("L"), zoom)
    crop = match_training(photo, find_writing(photo), CROHME_STATISTICS)
    rows, columns = np.nonzero(crop.pixels > 200)
    x, y = crop.in_picture(np.column_stack([columns, rows]) + 0.5).astype(int).T
    shifts = [(0, 0), *(round(6 * zoom) * np.array([(0, 1), (1, 0), (0, -1), (-1, 0)]))]
    own, *beside = (np.asarray(photo)[y + down, x + right].mean() for down, right in shifts)
    assert own < min(beside) - 20


@pytest.mark.parametrize("tilt", [0, 0.2, -0.3])
def test_a_place_in_a_deskewed_frame_is_traced_back(tilt):
    ink = Image.new("L", (300, 200))
    ink.paste(255, (210, 60, 216, 66))
    crop = crop_and_deskew(ink, Frame((-20, 30, 260, 230), 40, tilt), 25)
    down, across = ndimage.center_of_mass(crop.pixels)
    assert crop.in_picture((across + 0.5, down + 0.5)) == pytest.approx((213, 63), abs=1.5)
