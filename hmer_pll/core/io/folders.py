"""The images in a folder, page by page, and the files that are none."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from hmer_pll.core.io.images import FORMATS, SUFFIXES, ImageFile, files_below

# Whoever puts one of these among images means it to be read.
_PICTURES = (
    *(".pdf", ".gif", ".svg", ".eps", ".psd", ".avif", ".jxl", ".jp2", ".djvu", ".tga"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".inkml"),
)
_PAGED = (".tif", ".tiff", ".pdf")
_LITTER = ("thumbs.db", "desktop.ini")
_NAMED = 10


@dataclass
class Listing:
    images: dict[str, tuple[str, int]] = field(default_factory=dict)  # name -> file, and page
    skipped: list[str] = field(default_factory=list)


def list_folder(folder: Path, suffixes: tuple[str, ...] = SUFFIXES) -> Listing:
    """The images and the other files below a folder, by their paths from it."""
    listing = Listing()
    for file in files_below(folder, ("",)):
        if file.lower().endswith(suffixes):
            pages = named_pages(file, folder / file)
            listing.images |= {name: (file, page) for name, page in pages.items()}
        elif Path(file).name.lower() not in _LITTER:
            listing.skipped.append(file)
    return listing


def named_pages(name: str, path: Path) -> dict[str, int]:
    """A file's pages by name: the first of `scan.tif` has that name, the second `scan#2.tif`."""
    first, *later = ImageFile(str(path)).pages() if name.lower().endswith(_PAGED) else [0]
    stem, dot, extension = name.rpartition(".")
    return {name: first} | {f"{stem}#{n}{dot}{extension}": p for n, p in enumerate(later, start=2)}


def is_picture(name: str) -> bool:
    """Whether a skipped file is a picture, in a format that is not read."""
    return name.lower().endswith(_PICTURES)


def skipped_note(place: str, skipped: Collection[str]) -> str:
    names = sorted(skipped, key=lambda name: (not is_picture(name), name))
    more = f" and {len(names) - _NAMED} more" if names[_NAMED:] else ""
    return f"Files of {place} that are not {FORMATS}, skipped: {', '.join(names[:_NAMED])}{more}."
