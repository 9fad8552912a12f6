import numpy as np
import pytest
from PIL import Image, ImageOps

from hmer_pll.hmer.preprocessing.picture import with_light_ink
from tests.helpers import EXAMPLE

PHOTO = np.asarray(Image.open(EXAMPLE).convert("L"))
DOWN, ACROSS = np.indices(PHOTO.shape)


def is_inverted(pixels):
    return not np.array_equal(with_light_ink(Image.fromarray(pixels)), pixels)


def on_a_desk(border, turn=0, shade=30):
    desk = ImageOps.expand(Image.fromarray(PHOTO), border, shade)
    turned = np.asarray(desk.rotate(turn, Image.BICUBIC, fillcolor=shade))
    return turned + np.random.default_rng(0).normal(0, 4, turned.shape)


def squared_paper(side=2300, spacing=31):
    lines = np.arange(side) % spacing < 2
    return np.where(lines[:, None] | lines, 150, 220) * np.linspace(0.5, 1, side)


DARK_INK = {
    "a large sheet of squared paper": squared_paper,
    "a sheet": lambda: PHOTO,
    "a strip of desk": lambda: on_a_desk(15),
    "a desk": lambda: on_a_desk(220),
    "askew on a desk": lambda: on_a_desk(300, turn=17),
    "far away on a desk": lambda: on_a_desk(700, turn=5),
    "grey paper on a white desk": lambda: np.pad(PHOTO // 2, 200, constant_values=255),
    "mostly in a shadow": lambda: np.where(ACROSS + DOWN < 950, PHOTO / 2.5, PHOTO),
    "two shades": lambda: PHOTO > 110,
    "a thick pen": lambda: np.where(abs(np.hypot(ACROSS - 400, DOWN - 200) - 120) < 40, 20, 230),
    "a bar with a margin": lambda: np.pad(np.zeros((9, 180)), 4, constant_values=255),
    "a bar with a thin margin": lambda: np.pad(np.zeros((8, 40)), 1, constant_values=255),
}


@pytest.mark.parametrize("name", DARK_INK)
def test_the_inks_side_is_found_whatever_surrounds_it(name):
    pixels = DARK_INK[name]().clip(0, 255).astype(np.uint8)
    assert is_inverted(pixels)
    assert not is_inverted(255 - pixels)


def test_real_photos_have_dark_ink_and_crohme_has_light(real_data, crohme_200):
    files = sorted((real_data / "photos/train").glob("h3*.jpg"))
    assert "h353.jpg" in [file.name for file in files]
    assert [f.name for f in files if not is_inverted(np.asarray(Image.open(f).convert("L")))] == []
    assert [f.name for f in crohme_200 if is_inverted(f.pixels)] == []
    assert [f.name for f in crohme_200 if not is_inverted(255 - f.pixels)] == []
