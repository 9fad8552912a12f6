"""An Excel workbook as rows of tab-separated text, so that it is read as any other table is."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from importlib.resources.abc import Traversable
from typing import Any

from hmer_pll.core.errors import InputError
from hmer_pll.core.io.text import Lines, read_bytes
from hmer_pll.core.tables.cells import CONVERTED, FORMULA

SUFFIXES = (".xlsx", ".xlsm")
MAX_BYTES = 256 * 2**20  # unpacked
_MAX_ROWS = 2**20  # Excel's own limit


def read_workbook(path: Traversable) -> dict[str, Lines]:
    """The worksheets that are not empty, by title. A line's number is its row's."""
    import openpyxl  # slow to import

    content = io.BytesIO(read_bytes(path))
    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(content).infolist()) > MAX_BYTES:
            raise InputError(f"{path} unpacks to more than {MAX_BYTES} bytes. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):  # of styles that it does not know
            workbook = openpyxl.load_workbook(content, read_only=True)
            sheets = {sheet.title: list(_lines(sheet)) for sheet in workbook.worksheets}
    except InputError:
        raise
    except Exception as error:  # damaged bytes can make the reader raise anything
        raise InputError(
            f"{path} is damaged, has a password or is not an Excel workbook ({error}). Save it "
            "again, as .xlsx or as CSV."
        ) from error
    return {title: lines for title, lines in sheets.items() if lines}


def _lines(sheet: Any) -> Iterator[tuple[int, str]]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut rows off
    for line, cells in enumerate(sheet.iter_rows(), start=1):
        if line > _MAX_ROWS:
            raise ValueError("it has too many rows")
        if row := "\t".join(map(_text, cells)).rstrip("\t"):
            yield line, row if "\t" in row else f"{row}\t"


def _text(cell: Any) -> str:
    if cell.value is None:
        return ""
    if cell.data_type == "f":
        return FORMULA
    # Typed as 1/2 or 50%, it is stored as another number.
    if cell.data_type == "d" or (cell.data_type == "n" and re.search("[%/]", cell.number_format)):
        return CONVERTED
    text = " ".join(str(cell.value).split())
    return '"{}"'.format(text.replace('"', '""')) if '"' in text else text
