"""Finding a set's images: in a folder, an archive, a pickle, or a list of files or of pickles."""

import zipfile
from dataclasses import dataclass, field
from importlib.resources.abc import Traversable
from pathlib import Path

import numpy as np

from hmer_pll.core.errors import InputError
from hmer_pll.core.io.archive import Archive
from hmer_pll.core.io.images import (
    MAX_FILE_PIXELS,
    SUFFIXES,
    ImageFile,
    Source,
    files_below,
    is_hidden,
)
from hmer_pll.core.io.names import NameIndex, has_extension, without_extension
from hmer_pll.core.io.pickles import is_pickle, load_pickle
from hmer_pll.core.io.text import read_rows
from hmer_pll.hmer.data.formats import inkml
from hmer_pll.hmer.data.formats.picture import Bitmap

Sources = dict[str, Source]


@dataclass(frozen=True)
class SourceFinder:
    """No image file is opened here."""

    encoding: str = "utf-8"
    max_file_pixels: int = MAX_FILE_PIXELS
    max_inkml_bytes: int = inkml.MAX_BYTES
    _found: dict[str, Sources] = field(default_factory=dict)  # sets may share their images

    def find(self, place: Traversable) -> Sources:
        if str(place) not in self._found:
            self._found[str(place)] = self._search(place)
        if not (sources := self._found[str(place)]):
            raise InputError(f"{place} has no PNG, JPEG, BMP, TIFF, WebP or InkML file in it.")
        return sources

    def _search(self, place: Traversable) -> Sources:
        if isinstance(place, zipfile.Path):
            return self._in_archive(place)
        path = Path(str(place))
        if path.is_dir():
            return {
                name: self._file(path / name) for name in files_below(path, (*SUFFIXES, ".inkml"))
            }
        if has_extension(path.name):
            raise InputError(f"{path} is one image. Name its folder.")
        return _in_pickle(path) if is_pickle(path) else self._in_list(path)

    def _file(self, path: Path) -> Source:
        if path.suffix.lower() == ".inkml":
            return inkml.InkFile(str(path), self.max_file_pixels, self.max_inkml_bytes)
        return ImageFile(str(path), self.max_file_pixels)

    def _in_archive(self, folder: zipfile.Path) -> Sources:
        archive = Archive(str(folder.root.filename))
        return {
            entry.removeprefix(folder.at): ImageFile(entry, self.max_file_pixels, archive)
            for entry in folder.root.namelist()
            if entry.startswith(folder.at)
            and entry.lower().endswith(SUFFIXES)
            and not is_hidden(entry.rpartition("/")[2])
        }

    def _in_list(self, path: Path) -> Sources:
        sources: Sources = {}
        for line, row in read_rows(path, self.encoding):
            # Explorer's "Copy as path" adds the quotes.
            name = row.strip().strip('"').replace("\\", "/")
            entry = path.parent / name
            if has_extension(name):
                sources[name] = self._file(entry)
                continue
            if not is_pickle(entry):
                raise InputError(
                    f"{path}, line {line}: {name[:80]} is neither an image nor a pickle that can "
                    "be read. A list has one path a row, and a relative one starts at the list."
                )
            more = _in_pickle(entry)
            if twice := more.keys() & sources.keys():
                raise InputError(
                    f"{path}, line {line}: an earlier pickle has an image {min(twice)} too. Give "
                    "each image its own name."
                )
            sources |= more
        return sources


def _in_pickle(path: Path) -> Sources:
    content = load_pickle(path)
    remedy = "Save a dict of names and uint8 arrays of shape (height, width)."
    if not isinstance(content, dict):
        raise InputError(f"{path} holds a {type(content).__name__}. {remedy}")
    sources: Sources = {}
    for name, pixels in content.items():
        if not isinstance(pixels, np.ndarray):
            raise InputError(f"{path}: {name} is a {type(pixels).__name__}. {remedy}")
        if pixels.ndim == 3 and len(pixels) == 1:
            pixels = pixels[0]
        if pixels.dtype != np.uint8 or pixels.ndim != 2 or not pixels.size:
            raise InputError(f"{path}: {name} is {pixels.dtype} of shape {pixels.shape}. {remedy}")
        sources[name.decode(errors="replace") if isinstance(name, bytes) else str(name)] = Bitmap(
            pixels
        )
    return sources


def as_labels_name_them(sources: Sources, labelled: list[str]) -> Sources:
    """WAP's file for the label NAME is NAME_0.bmp. That holds for all of a folder, or for none."""
    if not all(has_extension(name) and without_extension(name).endswith("_0") for name in sources):
        return sources
    shortened = {without_extension(name).removesuffix("_0"): s for name, s in sources.items()}

    def matches(names: Sources) -> int:
        return sum(map(bool, map(NameIndex(names).find, labelled)))

    return max(sources, shortened, key=matches)
