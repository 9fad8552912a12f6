"""A PDF's pages as images, through PDFium. `ImageFile` is the way in."""

import io
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from PIL import Image

from hmer_pll.core.errors import FileError

MAX_PAGES = 1000
_SCALE = 300 / 72  # pixels a point
_LONG_SIDE = 3508  # an A4 page's, at that scale
_PDFIUM = threading.Lock()  # it crashes if two threads call it, even for different files


def is_pdf(stream: BinaryIO) -> bool:
    stream.seek(0)
    return b"%PDF-" in stream.read(1024)


def count_pages(stream: BinaryIO, name: str) -> int:
    with _document(stream, name) as document:
        return len(document)


def render(stream: BinaryIO, name: str, number: int, max_pixels: int) -> Image.Image:
    """A page as a viewer shows it, with its annotations. A scan keeps its own resolution."""
    with _document(stream, name) as document:
        from pypdfium2 import raw

        page = document[number]
        width, height = page.get_size()
        scale = min(_SCALE, _LONG_SIDE / max(width, height))
        objects = list(page.get_objects())
        if scans := [one for one in objects if one.type == raw.FPDF_PAGEOBJ_IMAGE]:
            scan = max(scans, key=lambda one: math.prod(one.get_px_size()))
            if (pixels := math.prod(scan.get_px_size())) > max_pixels:
                limit = f"more than data.max_file_pixels={max_pixels}"
                raise FileError(name, f"has an image of {pixels} pixels, {limit}")
            a, b, c, d, *_ = scan.get_matrix().get()
            is_bare = len(scans) == len(objects) and not raw.FPDFPage_GetAnnotCount(page)
            if is_bare and (area := abs(a * d - b * c)):
                scale = math.sqrt(pixels / area)
        # The sides are rounded up, and a scan's must not gain a pixel by that.
        scale = min(scale, math.sqrt(max_pixels / (width * height))) * (1 - 1e-6)
        return page.render(scale).to_pil()


@contextmanager
def _document(stream: BinaryIO, name: str) -> Iterator[Any]:
    try:
        from pypdfium2 import PdfDocument, PdfiumError, raw
    except ImportError:
        problem = "is a PDF, which needs an extra: pip install 'hmer_pll[pdf]'"
        raise FileError(name, problem) from None
    # PDFium would open the half that is left, and draw the missing scans as blank pages.
    stream.seek(max(stream.seek(0, io.SEEK_END) - 2**16, 0))
    if b"%%EOF" not in stream.read().rstrip(b"\0")[-1024:]:
        raise FileError(name, "is a PDF that is cut off; copy or download it again")
    # Not as a stream, whose reads PDFium calls back for: Ctrl-C in one would spoil the page.
    content = stream.getvalue() if isinstance(stream, io.BytesIO) else Path(name)
    try:
        with _PDFIUM, PdfDocument(content) as document:
            if len(document) > MAX_PAGES:
                problem = f"has {len(document):,} pages, more than {MAX_PAGES:,}; split it"
                raise FileError(name, problem)
            yield document
    except PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise FileError(name, "is encrypted; save a copy with no password") from error
        raise FileError(name, "is a damaged PDF, or has no pages") from error
