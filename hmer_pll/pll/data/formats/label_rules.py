"""The rules by which a folder's images are listed, and a sheet's cells are read.

A model's spec names those that its run began with, so that it resumes on the same samples.
"""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hmer_pll.core.io.folders import Listing, list_folder
from hmer_pll.core.tables.columns import IMAGE, TASK, Sheet, is_titled
from hmer_pll.core.tables.numbers import number, numbers_in
from hmer_pll.pll.data.formats.answers import Answer, from_sheet
from hmer_pll.pll.data.formats.class_names import ClassNames, tidied
from hmer_pll.pll.data.formats.columns import CANDIDATES, Columns

_MARK = re.compile(r"true|yes|y|x|✓|false|no|n|[-+]?[\d.,]+(e[-+]\d+)?")


class _ColumnsOfNoCrowd(Columns):
    def of_images_and_answers(self) -> tuple[int | None, int | None]:
        return self.sheet.find(*IMAGE), self.sheet.find(*CANDIDATES)


def _ungrouped_numbers(sheet: Sheet, columns: Sequence[int]) -> list[list[float]]:
    """Numbers with no thousands separator. Between semicolons, a comma is a decimal point too."""

    def value(cell: str) -> float:
        cell = cell.replace(",", ".") if sheet.separator == ";" else cell
        return math.nan if re.search(r"[^-+\w.]|\..*\.", cell) else number(cell)

    return [list(map(value, sheet.column(at))) for at in columns]


class _VerbatimNames(ClassNames):
    """Class names as they are written, even `NA` or `[0 1]`."""

    def one(self, cell: str) -> str:
        return tidied(cell)

    def split(self, cell: str) -> set[str]:
        return set(map(tidied, cell.split("|"))) - {""}


class _VerbatimColumns(_ColumnsOfNoCrowd):
    """Columns of which none is a labeller's, and only those with plain marks are classes'."""

    label_titles, naming, strict = Columns.label_titles[:2], _VerbatimNames, False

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


def _first_pages(folder: Path) -> Listing:
    listing = list_folder(folder, (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp"))
    return Listing({name: at for name, at in listing.images.items() if not at[1]}, listing.skipped)


class Rules(NamedTuple):
    list_folder: Callable[[Path], Listing]
    from_sheet: Callable[..., tuple[list[Answer], Columns]]
    numbers: Callable[[Sheet, Sequence[int]], list[list[float]]] = _ungrouped_numbers
    row_names: tuple[str, ...] = IMAGE  # the titles of a column that names rows of features


RULES = {
    "by_column": Rules(list_folder, from_sheet, numbers_in, (*IMAGE, *TASK)),
    "cleaned": Rules(list_folder, partial(from_sheet, kind=_ColumnsOfNoCrowd)),
    "verbatim": Rules(_first_pages, partial(from_sheet, kind=_VerbatimColumns)),
}
CURRENT = "by_column"
