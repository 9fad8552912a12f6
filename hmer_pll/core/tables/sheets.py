"""Reading tables with a header, as spreadsheets and people save them."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from pathlib import Path

from hmer_pll.core.errors import Fault, InputError
from hmer_pll.core.io.names import has_extension
from hmer_pll.core.io.text import Lines, read_rows
from hmer_pll.core.tables import workbook

Titles = Sequence[Sequence[str]]  # what a column may be called; an earlier group wins

IMAGE_COLUMN = (
    ("image",),
    ("imagepath", "imgpath", "filepath", "path"),
    ("imagefile", "imagename", "img", "file", "filename"),
    ("name",),
    ("imageid", "id"),
    ("images", "imgname", "imgid", "fname", "picture", "photo", "scan"),
    ("sample", "sampleid", "uid", "key"),
)
_SEPARATORS = "\t;,|"
_LINES_SEARCHED = 20


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    rows: list[tuple[int, list[str]]]  # each with its line; never shorter than the header


def read_table(path: Traversable, encoding: str, setting: str = "data.encoding=") -> Lines:
    """The rows of a text file, or of the one worksheet that has a table of images."""
    if not path.name.lower().endswith(workbook.SUFFIXES):
        return read_rows(path, encoding, setting)
    sheets = workbook.read_workbook(path)
    tables = [title for title, lines in sheets.items() if _names_images(lines)] or list(sheets)
    if tables[1:]:
        raise InputError(
            f"{path} has the worksheets {tables[0]} and {tables[1]}. Save the one that you mean "
            "as a file of its own."
        )
    return sheets[tables[0]] if tables else []


def _names_images(lines: Lines) -> bool:
    rows = (_cells(text, "\t") for _, text in lines[:_LINES_SEARCHED])
    return any(has_column(row, IMAGE_COLUMN) or any(map(has_extension, row)) for row in rows)


def plain(title: str) -> str:
    """`Image Path`, `image_path` and `imagePath` are one title."""
    return re.sub(r"[\s_-]", "", title).casefold()


def find_column(header: Sequence[str], groups: Titles, path: Path) -> int | None:
    for titles in groups:
        found = [index for index, title in enumerate(header) if plain(title) in titles]
        if len(found) > 1:
            first, second = (header[index] for index in found[:2])
            raise InputError(f"{path} has the columns {first} and {second}. Rename one of them.")
        if found:
            return found[0]
    return None


def has_column(header: Sequence[str], groups: Titles) -> bool:
    return any(plain(title) in titles for title in header for titles in groups)


def read_sheet(
    path: Path,
    lines: Lines,
    is_header: Callable[[list[str]], bool],
    faults: list[Fault],
    text_columns: Callable[[list[str]], Titles] = lambda header: (),
) -> Sheet | None:
    """None where no header is found. A title and empty rows may stand above it.

    Where the last column is among its `text_columns`, a comma that ends a row may be part of it.
    """
    for start, (_, text) in enumerate(lines[:_LINES_SEARCHED]):
        for separator in _SEPARATORS:
            header = _cells(text, separator)
            if not is_header(header):
                continue
            for line, above in lines[:start]:
                if any(map(has_extension, _cells(above, separator))):
                    faults.append(Fault(path, line, "this row stands above the header"))
            exact = separator != "\t" and has_column(header[-1:], text_columns(header))
            rows = _rows(path, lines[start + 1 :], separator, header, exact, faults)
            return Sheet(header, rows)
    return None


def read_pairs(path: Path, lines: Lines, separator: str, faults: list[Fault]) -> Sheet:
    """Two columns with no header."""
    header = ["image", "label"]
    return Sheet(header, _rows(path, lines, separator, header, True, faults))


def _cells(text: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([text], delimiter=separator))]
    except csv.Error:
        return []


def _rows(
    path: Path, lines: Lines, separator: str, header: list[str], exact: bool, faults: list[Fault]
) -> list[tuple[int, list[str]]]:
    reader = csv.reader(
        (text.rstrip(" ") + "\n" for _, text in lines),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    named = max(index for index, title in enumerate(header) if title) + 1
    rows = []
    while reader.line_num < len(lines):
        line = lines[first := reader.line_num][0]
        try:
            cells = [cell.strip() for cell in next(reader)]
        except csv.Error as error:
            problem = f'a cell is quoted wrongly or is too long ({error}); write a " in it as ""'
        else:
            problem = _problem(cells, named, separator, exact)
        if reader.line_num > first + 1 and (problem or _holds_rows(cells, separator)):
            # To go on would lose the rows that the open quote has swallowed.
            raise InputError(
                f"{path}, line {line}: a quote opens, and the cell runs on to line "
                f'{lines[reader.line_num - 1][0]}. Close it, and write a " in a cell as "".'
            )
        if problem:
            faults.append(Fault(path, line, problem))
        elif any(cells) and cells != header:  # files that were joined repeat the header
            rows.append((line, cells + [""] * (len(header) - len(cells))))
    return rows


def _holds_rows(cells: list[str], separator: str) -> bool:
    return any(separator in cell.partition("\n")[2] for cell in cells)


def _problem(cells: list[str], columns: int, separator: str, exact: bool) -> str:
    if any(cells[columns:]) or (exact and any(cells) and len(cells) > columns):
        return f"more cells than the header has; put quotes round a cell that holds {separator!r}"
    return ""
