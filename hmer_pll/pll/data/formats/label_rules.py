"""The rules by which a folder's images are listed, and a sheet's cells become classes.

A model's spec names those that its run began with, so that it resumes on the same samples.
"""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from hmer_pll.core.errors import Fault
from hmer_pll.core.io.folders import Listing, list_folder
from hmer_pll.core.tables.columns import Sheet, is_titled
from hmer_pll.pll.data.formats.answers import Answer, answers_of, from_sheet, with_sound_names
from hmer_pll.pll.data.formats.class_names import ClassNames, tidied
from hmer_pll.pll.data.formats.columns import Columns

_MARK = re.compile(r"true|yes|y|x|✓|false|no|n|[-+]?[\d.,]+(e[-+]\d+)?")


class _VerbatimNames(ClassNames):
    """Class names as they are written, even `NA` or `[0 1]`."""

    def one(self, cell: str) -> str:
        return tidied(cell)

    def split(self, cell: str) -> set[str]:
        return set(map(tidied, cell.split("|"))) - {""}


class _VerbatimColumns(Columns):
    """Columns of which none is a labeller's, and only those with plain marks are classes'."""

    label_titles = Columns.label_titles[:2]

    def of_labellers(self) -> list[int]:
        return []

    def of_marks(self) -> list[int]:
        return [
            at
            for at, cells in self.filled.items()
            if not is_titled(self.sheet.header[at], "|id|index|label+er|annotator|worker|notes?")
            and (not cells or any(map(_MARK.fullmatch, cells)))
        ]

    def doubtful_crosses(self) -> set[str]:
        return set()


def _verbatim_sheet(
    _: Path, sheet: Sheet, images: list[str], split: str, faults: list[Fault], known: Iterable[str]
) -> tuple[list[Answer], bool]:
    columns = _VerbatimColumns(sheet, names := _VerbatimNames(frozenset(known)))
    answers = answers_of(columns, images, split, faults)
    return with_sound_names(answers, names, False, faults, labels=False), columns.give_candidates


def _first_pages(folder: Path) -> Listing:
    listing = list_folder(folder, (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp"))
    return Listing({name: at for name, at in listing.images.items() if not at[1]}, listing.skipped)


class Rules(NamedTuple):
    list_folder: Callable[[Path], Listing]
    from_sheet: Callable[..., tuple[list[Answer], bool]]


RULES = {
    "cleaned": Rules(list_folder, from_sheet),
    "verbatim": Rules(_first_pages, _verbatim_sheet),
}
CURRENT = "cleaned"
