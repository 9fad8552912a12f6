"""Reading users' image files: any of the usual formats and modes, as the eye sees them."""

import io
import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, count, takewhile
from pathlib import Path
from threading import Event
from typing import Any, BinaryIO, Literal, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, TiffImagePlugin, UnidentifiedImageError

from hmer_pll.core.compute.cores import workers_for
from hmer_pll.core.errors import FileError
from hmer_pll.core.io import pdf
from hmer_pll.core.io.archive import Archive
from hmer_pll.core.io.shades import as_seen

JPEG_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif")
SUFFIXES = (".png", *JPEG_SUFFIXES, ".bmp", ".tif", ".tiff", ".webp", ".heic", ".heif")
FORMATS = "PNG, JPEG, BMP, TIFF, WebP or HEIC"
MAX_FILE_PIXELS = 64_000_000
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP")
_HEIF_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")
_SUBFILE_TYPE, _PREVIEW = 254, 1  # a TIFF's tag, and its bit for a smaller copy of a page
_FILES_AT_ONCE = 1024

Size = tuple[int, int]  # height, width
Mode = Literal["L", "RGB"]
Entry = TypeVar("Entry")
Result = TypeVar("Result")


class Source(Protocol):
    """Anything that gives an image, as an `ImageFile` does."""

    def read(self, mode: Mode, at_least: Size | None = None) -> Image.Image: ...

    def probe(self) -> tuple[Size, bool]: ...


@dataclass(frozen=True, slots=True, eq=False)
class InMemory:
    """A Pillow image, or an array of shape (height, width) or (height, width, channels)."""

    image: Image.Image | NDArray[Any]
    path: str  # what a message calls it
    max_pixels: int = MAX_FILE_PIXELS

    def read(self, mode: Mode, at_least: Size | None = None) -> Image.Image:
        size = self.image.size if isinstance(self.image, Image.Image) else self.image.shape[1::-1]
        _check_size(self.path, size, self.max_pixels)
        image = self.image if isinstance(self.image, Image.Image) else self._from(self.image)
        if not image.width * image.height:
            raise FileError(self.path, "has no pixels")
        if image.mode == "F":
            image = self._from(np.asarray(image))
        try:
            return as_seen(image, mode)
        except OSError as error:  # Pillow decodes a file only now
            raise FileError(self.path, f"is cut off or damaged ({error})") from error

    def probe(self) -> tuple[Size, bool]:
        pixels = np.asarray(self.read("L"))
        return (pixels.shape[0], pixels.shape[1]), not np.ptp(pixels)

    def _from(self, array: NDArray[Any]) -> Image.Image:
        if array.ndim == 3 and array.shape[2] == 1:
            array = array[..., 0]
        if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)):
            expected = "(height, width) or (height, width, channels)"
            raise FileError(self.path, f"has the shape {array.shape}, not {expected}")
        if array.dtype == np.uint16:
            planes = Image.fromarray(array.reshape(len(array), -1))
            array = np.asarray(as_seen(planes, "L")).reshape(array.shape)
        if array.dtype.kind not in "biuf" or not 0 <= array.min() <= array.max() <= 255:
            raise FileError(self.path, "has values that are not within 0 to 1, or 0 to 255")
        if array.dtype.kind in "bf" and array.max() <= 1:
            array = 255.0 * array
        return Image.fromarray(array.round().astype(np.uint8))


@dataclass(frozen=True, slots=True)
class ImageFile:
    """An image that is decoded each time that it is needed, and never kept."""

    path: str
    max_pixels: int = MAX_FILE_PIXELS
    archive: Archive | None = None  # in which `path` is an entry
    page: int | None = 0  # of a TIFF or a PDF; with None, one that has several is refused

    def read(self, mode: Mode, at_least: Size | None = None) -> Image.Image:
        """Decode the image. With `at_least`, a JPEG is decoded no larger than it must be."""
        with self._opened() as image:
            if at_least:
                image.draft(None, at_least if _lies_on_its_side(image) else at_least[::-1])
            return as_seen(image, mode)

    def probe(self) -> tuple[Size, bool]:
        """The image's size, and whether it is blank. All of it is decoded, so damage shows here."""
        with self._opened() as image:
            size = image.size if _lies_on_its_side(image) else image.size[::-1]
            reduced = image.draft("L", (64, 64))
            seen = as_seen(image, "L")
        darkest, lightest = seen.getextrema()
        return size if reduced else seen.size[::-1], darkest == lightest

    def pages(self) -> list[int]:
        """The values of `page` that it has. A file's fault shows when its first page is read."""
        with suppress(OSError, FileError), self._stream() as stream:
            if pdf.is_pdf(stream):
                return list(range(pdf.count_pages(stream, self.path)))
            return _pages(stream)
        return [0]

    def _stream(self) -> BinaryIO:
        """The file as a stream. Given a path, Pillow would garble a plain TIFF that is turned."""
        if self.archive is None:
            return Path(self.path).open("rb")
        # Enough for any image within the limit, and no more.
        return io.BytesIO(self.archive.read(self.path, 8 * self.max_pixels + 2**20))

    def _image(self, stream: BinaryIO) -> Image.Image:
        # By its content, since a phone's photo is often renamed to .jpg and not converted.
        stream.seek(0)
        if not stream.read(12)[4:].startswith(_HEIF_BRANDS):
            return Image.open(stream, formats=_FORMATS)
        try:
            from pillow_heif import register_heif_opener
        except ImportError:
            problem = "is a HEIC photo, which needs an extra: pip install 'hmer_pll[heic]'"
            raise FileError(self.path, problem) from None
        register_heif_opener()
        return Image.open(stream, formats=["HEIF"])

    @contextmanager
    def _opened(self) -> Iterator[Image.Image]:
        limit = f"more than data.max_file_pixels={self.max_pixels}"
        if Image.MAX_IMAGE_PIXELS:  # or Pillow's own limit would overrule the setting
            Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, self.max_pixels)
        try:
            if self.page is None and self.pages()[1:]:
                raise FileError(self.path, "has several pages; give each as an image of its own")
            with self._stream() as stream:
                if pdf.is_pdf(stream):
                    yield pdf.render(stream, self.path, self.page or 0, self.max_pixels)
                    return
                with self._image(stream) as image:
                    if self.page:
                        image.seek(self.page)
                    _check_size(self.path, image.size, self.max_pixels)
                    yield image
        except FileError:
            raise
        except Image.DecompressionBombError as error:
            raise FileError(self.path, f"has too many pixels, {limit}") from error
        except UnidentifiedImageError as error:
            raise FileError(self.path, f"is not a {FORMATS} image") from error
        except Exception as error:  # damaged bytes can make a decoder raise anything
            cause = getattr(error, "strerror", None) or f"it is cut off or damaged ({error})"
            raise FileError(self.path, f"cannot be read: {cause}") from error


def _pages(stream: BinaryIO) -> list[int]:
    """The pages of a TIFF. Any other image has one."""
    pages = [0]
    stream.seek(0)
    # A damaged page is listed, so that its fault shows when it is read.
    with suppress(Exception):
        image = TiffImagePlugin.TiffImageFile(stream)
        for page in count(1):
            pages.append(page)
            try:
                image.seek(page)
            except EOFError:
                return pages[:-1]
            if image.tag_v2.get(_SUBFILE_TYPE, 0) & _PREVIEW:
                pages.pop()
    return pages


def _check_size(path: str, sides: Sequence[int], most: int) -> None:
    if math.prod(sides) > most:
        size = " × ".join(map(str, sides))
        raise FileError(path, f"has {size} pixels, more than data.max_file_pixels={most}")


def _lies_on_its_side(image: Image.Image) -> bool:
    return image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)


def files_below(folder: Path, suffixes: tuple[str, ...] = SUFFIXES) -> list[str]:
    """The sorted paths of the files below a folder, but for hidden ones such as macOS's `._*`."""
    names, seen = [], set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:  # links may go round in a circle
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        start = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        names += [start + f for f in files if f.lower().endswith(suffixes) and not is_hidden(f)]
    return sorted(names)


def is_hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX"))


def every_file(work: Callable[[Entry], Result], entries: Sequence[Entry]) -> Iterator[Result]:
    """The results of `for_each_file`, for files that were sound before. A fault is raised."""
    for result in for_each_file(work, entries):
        if isinstance(result, FileError):
            raise result
        yield result


def for_each_file(
    work: Callable[[Entry], Result], entries: Sequence[Entry]
) -> Iterator[Result | FileError]:
    """Each entry's result or fault, in order. Works on several threads, with a progress bar."""
    from tqdm import tqdm  # an export has a copy of this module, and does without it

    def attempt(part: Sequence[Entry]) -> list[Result | FileError]:
        results: list[Result | FileError] = []
        for entry in takewhile(lambda _: not stopped.is_set(), part):
            try:
                results.append(work(entry))
            except FileError as error:
                # Without its traceback, which would keep the decoded image alive.
                results.append(FileError(error.file, error.problem, error.line))
            bar.update()
        return results

    threads, stopped = workers_for(len(entries)), Event()
    share = _FILES_AT_ONCE // threads
    bar = tqdm(desc="Reading", total=len(entries), disable=None, leave=False, delay=2)
    with bar, ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(entries), share * threads):
            parts = [entries[start + n * share : start + (n + 1) * share] for n in range(threads)]
            try:  # No thread works past a `yield`, where Ctrl-C would not be noticed here.
                results = list(chain.from_iterable(pool.map(attempt, parts)))
            except BaseException:
                stopped.set()  # or leaving the pool would wait for each thread's whole share
                raise
            yield from results
