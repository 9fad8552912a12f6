import io
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from fastapi import UploadFile
from PIL import Image

from hmer_pll.core.errors import FileError
from hmer_pll.core.io.images import ImageFile
from hmer_pll.runtime.inference.inputs import find_inputs
from hmer_pll.runtime.inference.serving.uploads import pages_of

pytest.importorskip("pypdfium2")
pytestmark = pytest.mark.usefixtures("in_own_folder")

SCANS = [Image.fromarray(dots) for dots in np.random.default_rng(0).random((3, 131, 97)) > 0.5]
SQUARE = b"<</Length 19>> stream\n0 0 36 36 re f     \nendstream"


def typed(page=b"/MediaBox[0 0 144 72]", count=1, trailer=b""):
    """A PDF with no scan, whose pages have a black square in their lower left corner."""
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count %d/Kids[%s]>>" % (count, b"3 0 R " * count),
        b"<</Type/Page/Parent 2 0 R/Contents 4 0 R%s>>" % page,
        SQUARE,
    ]
    body = b"".join(b"%d 0 obj %s endobj\n" % pair for pair in enumerate(objects, 1))
    return b"%%PDF-1.4\n%strailer <</Root 1 0 R%s>>\n%%%%EOF\n" % (body, trailer)


def scanned(dpi=200):
    SCANS[0].save("scan.pdf", save_all=True, append_images=SCANS[1:], resolution=dpi)
    return Path("scan.pdf").read_bytes()


def uploaded(content, max_pixels):
    return pages_of(UploadFile(io.BytesIO(content), filename="renamed.jpg"), max_pixels)


def pixels(source):
    return np.asarray(source.read("L")).tolist()


@pytest.mark.parametrize("dpi", [10, 72, 150, 200, 600])
def test_a_scans_pages_have_its_own_pixels_and_a_tiffs_names(dpi):
    scanned(dpi)
    for given in ("scan.pdf", "."):
        pages = find_inputs([Path(given)], ImageFile)
        assert list(pages) == ["scan", "scan#2", "scan#3"]
        for page, scan in zip(pages.values(), SCANS, strict=True):
            assert pixels(page) == np.asarray(scan.convert("L")).tolist()


def test_an_upload_gives_its_pages_on_any_thread_and_loses_none():
    pages = uploaded(scanned() + bytes(5000), 10**6)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(pixels, pages * 8)) == list(map(pixels, pages)) * 8
    assert len(pages) == 3
    with pytest.raises(FileError, match="has several pages"):
        ImageFile("scan.pdf", page=None).read("L")


def test_a_drawn_page_is_upright_has_its_annotations_and_stays_within_the_pixels():
    def drawn(page, max_pixels=10**8):
        return uploaded(typed(page), max_pixels)[0].read("L")

    plain = drawn(b"/MediaBox[0 0 144 72]")
    assert (plain.size, plain.getpixel((9, 290)), plain.getpixel((450, 150))) == (
        (600, 300),
        0,
        255,
    )
    turned = drawn(b"/MediaBox[0 0 144 72]/Rotate 90")
    assert (turned.size, turned.getpixel((9, 9))) == ((300, 600), 0)
    pen = b"/Annots[<</Subtype/Ink/Rect[80 20 140 50]/C[0 0 0]/InkList[[90 36 130 36]]>>]"
    assert drawn(b"/MediaBox[0 0 144 72]" + pen).getpixel((450, 150)) == 0
    assert drawn(b"/MediaBox[0 0 14400 144]").size == (3508, 36)
    assert drawn(b"/MediaBox[0 0 14400 14400]", 10**4).size == (100, 100)


def test_a_pdf_that_cannot_be_read_says_why(monkeypatch):
    key = b"<%s>" % (b"ab" * 32)
    lock = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O%s/U%s>>/ID[<00><00>]" % (key, key)
    faults = {
        "is encrypted": typed(trailer=lock),
        "is cut off": scanned()[:-200],
        "has 10,000 pages, more than 1,000": typed(count=10_000),
        "is a damaged PDF": b"%PDF-1.4\n%%EOF",
        "has an image of 12707 pixels, more than": scanned(),
    }
    for message, content in faults.items():
        Path("a.pdf").write_bytes(content)
        page = find_inputs([Path("a.pdf")], lambda path: ImageFile(path, 10**4))["a"]
        with pytest.raises(FileError, match=message):
            page.read("L")
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    with pytest.raises(FileError, match=r"hmer_pll\[pdf\]"):
        ImageFile("scan.pdf").read("L")
