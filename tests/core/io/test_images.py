import numpy as np
import pytest
from PIL import Image

from hmer_pll.core.io.images import ImageFile, files_below
from hmer_pll.hmer.preprocessing.picture import Picture
from tests.helpers import drawn

INK = drawn(1)[0].pixels
PAPER = Image.fromarray(255 - INK)


def transparent(shade):
    return Image.fromarray(np.dstack([np.full_like(INK, shade)] * 3 + [INK]))


def turned(image):
    """As a phone that is held upright stores it."""
    exif = Image.Exif()
    exif[0x0112] = 6
    return image.transpose(Image.Transpose.ROTATE_90), {"exif": exif}


LOSSLESS = {
    "light.png": (Image.fromarray(INK), {}),
    "grey.bmp": (PAPER, {}),
    "colour.tiff": (PAPER.convert("RGB"), {"compression": "tiff_lzw"}),
    "cmyk.tiff": (PAPER.convert("CMYK"), {}),
    "colour.webp": (PAPER.convert("RGB"), {"lossless": True}),
    "palette.png": (PAPER.convert("P"), {}),
    "16 bits.png": (Image.fromarray((255 - INK).astype(np.uint16) * 257), {}),
    "16 bits.tif": (Image.fromarray((255 - INK).astype(np.uint16) * 257), {}),
    "12 bits.tif": (Image.fromarray((255 - INK).astype(np.uint16) * 16), {}),
    "32 bits.tif": (Image.fromarray((255 - INK).astype(np.int32) * 2**20), {}),
    "float.tif": (Image.fromarray((255 - INK).astype(np.float32) / 255), {}),
    "signed float.tif": (Image.fromarray(1 - INK.astype(np.float32) / 127.5), {}),
    "float past 1.tif": (Image.fromarray((255 - INK).astype(np.float32) / 200), {}),
    "black on nothing.png": (transparent(0), {}),
    "white on nothing.png": (transparent(255), {}),
    "grey and alpha.png": (transparent(0).convert("LA"), {}),
    "opaque.png": (PAPER.convert("RGBA"), {}),
    "white is transparent.png": (PAPER, {"transparency": 255}),
    "turned.png": turned(PAPER),
    "turned.tiff": turned(PAPER),
}


@pytest.mark.parametrize("name", LOSSLESS)
def test_every_kind_gives_the_same_pixels(name):
    image, options = LOSSLESS[name]
    image.save(name, **options)
    assert ImageFile(name).probe() == (INK.shape, False)
    assert np.array_equal(Picture(ImageFile(name), INK.shape).pixels(), INK)


def test_one_bit():
    Image.fromarray(INK < 128).save("a.png")
    assert np.array_equal(Picture(ImageFile("a.png"), INK.shape).pixels(), (INK >= 128) * 255)


def test_a_phones_jpeg_is_upright_at_every_size():
    large = PAPER.resize((PAPER.width * 16, PAPER.height * 16))
    image, options = turned(large.convert("RGB"))
    image.save("a.jpg", **options)
    file = ImageFile("a.jpg")
    assert file.probe() == (large.size[::-1], False)
    assert file.read("L", at_least=INK.shape).size == (PAPER.width * 2, PAPER.height * 2)
    assert np.abs(Picture(file, INK.shape).pixels().astype(int) - INK).mean() < 8


def test_a_setting_decides_where_most_of_an_image_is_ink():
    bar = np.pad(np.zeros((8, 40), np.uint8), 1, constant_values=255)
    Image.fromarray(bar).save("a.png")
    assert np.array_equal(Picture(ImageFile("a.png"), bar.shape, "dark").pixels(), 255 - bar)


def test_links_are_followed_but_not_in_circles(tmp_path):
    for name in ("top", "other"):
        (tmp_path / name).mkdir()
        PAPER.save(tmp_path / name / "a.png")
    try:
        (tmp_path / "top/more").symlink_to(tmp_path / "other")
        (tmp_path / "other/back").symlink_to(tmp_path / "top")
    except OSError:
        pytest.skip("this user may not make links")
    assert files_below(tmp_path / "top") == ["a.png", "more/a.png"]
