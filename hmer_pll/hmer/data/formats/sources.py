"""Finding a split's images: in a folder, an archive, a pickle, or a list of files or pickles."""

import zipfile
from dataclasses import dataclass, field
from importlib.resources.abc import Traversable
from pathlib import Path

import numpy as np

from hmer_pll.core.errors import InputError
from hmer_pll.core.io.archive import Archive
from hmer_pll.core.io.folders import list_folder, named_pages, skipped_note
from hmer_pll.core.io.images import FORMATS, MAX_FILE_PIXELS, SUFFIXES, ImageFile, Source, is_hidden
from hmer_pll.core.io.names import as_others_name_them, has_extension
from hmer_pll.core.io.pickles import is_pickle, load_pickle
from hmer_pll.core.io.text import read_rows
from hmer_pll.hmer.preprocessing import inkml
from hmer_pll.hmer.preprocessing.picture import Bitmap

Sources = dict[str, Source]


@dataclass(frozen=True)
class SourceFinder:
    """Finds the images of a place, and decodes none."""

    encoding: str = "utf-8"
    max_file_pixels: int = MAX_FILE_PIXELS
    max_inkml_bytes: int = inkml.MAX_BYTES
    suffixes: tuple[str, ...] = (*SUFFIXES, ".inkml")  # a dataset's PDF is its paper, not a sample
    skipped: dict[str, list[str]] = field(default_factory=dict)  # the other files of each folder
    _found: dict[str, Sources] = field(default_factory=dict)  # splits may share their images

    def find(self, place: Traversable) -> Sources:
        if str(place) not in self._found:
            self._found[str(place)] = self._search(place)
        if not (sources := self._found[str(place)]):
            problem = f"{place} has no {FORMATS} image in it, and no InkML file."
            raise InputError(" ".join([problem, *self.notes()]))
        return sources

    def notes(self) -> list[str]:
        return [skipped_note(Path(p).name, names) for p, names in self.skipped.items() if names]

    def _search(self, place: Traversable) -> Sources:
        if isinstance(place, zipfile.Path):
            return self._in_archive(place)
        path = Path(str(place))
        if path.is_dir():
            listing = list_folder(path, self.suffixes)
            self.skipped[str(place)] = listing.skipped
            return {n: self._file(path / file, page) for n, (file, page) in listing.images.items()}
        if has_extension(path.name):
            raise InputError(f"{path} is one image. Name its folder.")
        return _in_pickle(path) if is_pickle(path) else self._in_list(path)

    def _file(self, path: Path, page: int) -> Source:
        if path.suffix.lower() == ".inkml":
            return inkml.InkFile(str(path), self.max_file_pixels, self.max_inkml_bytes)
        return ImageFile(str(path), self.max_file_pixels, page=page)

    def _in_archive(self, folder: zipfile.Path) -> Sources:
        archive = Archive(str(folder.root.filename))
        names = [
            entry.removeprefix(folder.at)
            for entry in folder.root.namelist()
            if entry.startswith(folder.at)
            and not (entry.endswith("/") or is_hidden(entry.rpartition("/")[2]))
        ]
        self.skipped[str(folder)] = [name for name in names if not name.lower().endswith(SUFFIXES)]
        return {
            name: ImageFile(folder.at + name, self.max_file_pixels, archive)
            for name in names
            if name.lower().endswith(SUFFIXES)
        }

    def _in_list(self, path: Path) -> Sources:
        sources: Sources = {}
        for line, row in read_rows(path, self.encoding):
            # Explorer's "Copy as path" adds the quotes.
            name = row.strip().strip('"').replace("\\", "/")
            entry = path.parent / name
            if has_extension(name):
                sources |= {n: self._file(entry, p) for n, p in named_pages(name, entry).items()}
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
        key = name.decode(errors="replace") if isinstance(name, bytes) else str(name)
        sources[key] = Bitmap(pixels)
    return sources


def as_labels_name_them(sources: Sources, labelled: list[str]) -> Sources:
    renamed = as_others_name_them(sources, labelled)
    return {renamed[name]: source for name, source in sources.items()}
