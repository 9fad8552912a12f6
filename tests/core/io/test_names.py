import unicodedata

import pytest

from hmer_pll.core.io.names import NameIndex

DECOMPOSED = unicodedata.normalize("NFD", "José")
NAMES = ["a/1.jpg", "b/1.jpg", "b/2.jpg", "3.jpg", "3.png", "v1.2", "v1.3", "4", DECOMPOSED]


@pytest.mark.parametrize(
    ("written", "found"),
    [
        ("a/1", ["a/1.jpg"]),
        (".\\b\\1.JPG", ["b/1.jpg"]),
        ("1.jpg", ["a/1.jpg", "b/1.jpg"]),
        ("2", ["b/2.jpg"]),
        ("a/2.jpg", []),
        ("3.PNG", ["3.png"]),
        ("3", ["3.jpg", "3.png"]),
        ("v1.2.bmp", ["v1.2"]),
        ("v1", []),
        ("C:\\scans\\4.png", ["4"]),
        ("José", [DECOMPOSED]),
    ],
)
def test_find(written, found):
    assert NameIndex(NAMES).find(written) == found


def test_a_row_that_kept_its_extension_finds_its_crop():
    index = NameIndex(["1.bmp.png", "1.png.png"])
    assert [index.find(row) for row in ("1.bmp", "1.png")] == [["1.bmp.png"], ["1.png.png"]]
