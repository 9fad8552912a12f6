"""Reading CSV, TSV and workbooks as people save them: finding the header, and parting the cells."""

import csv
import math
from collections.abc import Callable, Sequence
from importlib.resources.abc import Traversable
from pathlib import Path

from hmer_pll.core.errors import Fault, InputError
from hmer_pll.core.io.names import has_extension
from hmer_pll.core.io.text import Lines, read_rows
from hmer_pll.core.tables import workbook
from hmer_pll.core.tables.columns import IMAGE, Row, Sheet, has_column
from hmer_pll.core.tables.numbers import number

IsHeader = Callable[[list[str]], bool]

_SEPARATORS = "\t;,|"
_LINES_SEARCHED = 20


def read_table(path: Traversable, encoding: str, setting: str = "data.encoding=") -> Lines:
    """The lines of a text file, or of the one worksheet that has a table of images."""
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
    return any(has_column(row, *IMAGE) or any(map(has_extension, row)) for row in rows)


def read_sheet(
    path: Path, lines: Lines, is_header: IsHeader, faults: list[Fault], texts: Sequence[str] = ()
) -> Sheet | None:
    """The table below the first line that `is_header`, if there is one.

    Where the last column's title is among `texts`, a comma that ends a row may be part of its cell.
    """
    for start, (_, text) in enumerate(lines[:_LINES_SEARCHED]):
        for separator in _SEPARATORS:
            if is_header(header := _cells(text, separator)):
                exact = separator != "\t" and has_column(header[-1:], *texts)
                return _sheet(path, lines, start, separator, faults, exact)
    return None


def read_numbers(path: Path, lines: Lines, faults: list[Fault]) -> Sheet:
    """A table of numbers, whose titles may be any. If it has no header, they are empty."""
    if not _separator(lines[0][1]):
        lines = [(line, _tabbed(text)) for line, text in lines]
    start, separator = _start_of_table([text for _, text in lines[:_LINES_SEARCHED]])
    first = _trimmed(_cells(lines[start][1], separator))
    counted = first == list(map(str, range(len(first))))  # as pandas titles its columns
    if counted or any(math.isnan(number(cell)) for cell in first):
        return _sheet(path, lines, start, separator, faults)
    rows = split_rows(path, lines[start:], separator, len(first), faults)
    return Sheet(path, [""] * len(first), rows, separator)


def _tabbed(text: str) -> str:
    """A line with tabs in the place of the spaces that NumPy's `savetxt` puts between numbers."""
    return text if math.isnan(number(text.split()[0])) else "\t".join(text.split())


def _start_of_table(texts: list[str]) -> tuple[int, str]:
    """The first line that is no title, such as Excel's `sep=,`, and its separator.

    A title has one cell, or else is narrower than all rows and does not stand right above numbers.
    """
    own = _separator(texts[0])
    for start, text in enumerate(texts[:-1]):
        separator = _separator(text)
        if not separator or (separator == "|" and own not in ("|", None)):  # it joins classes
            continue
        line, *rows = (_trimmed(_cells(row, separator)) for row in texts[start:])
        above_numbers = not all(math.isnan(number(cell)) for cell in rows[0])
        if line[1:] and (above_numbers or any(1 < len(row) <= len(line) for row in rows)):
            return start, separator
    return 0, own or "\t"


def _separator(text: str) -> str | None:
    return next((separator for separator in _SEPARATORS if _cells(text, separator)[1:]), None)


def _cells(text: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([text], delimiter=separator))]
    except csv.Error:
        return []


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]


def _sheet(
    path: Path, lines: Lines, start: int, separator: str, faults: list[Fault], exact: bool = False
) -> Sheet:
    for line, above in lines[:start]:
        if any(map(has_extension, _cells(above, separator))):
            faults.append(Fault(path, line, "this row stands above the header"))
    header = _trimmed(_cells(lines[start][1], separator))
    rows = split_rows(path, lines[start + 1 :], separator, len(header), faults, exact)
    # Files that were joined repeat the header.
    return Sheet(path, header, [row for row in rows if row[1] != header], separator)


def split_rows(
    path: Path, lines: Lines, separator: str, width: int, faults: list[Fault], exact: bool = False
) -> list[Row]:
    """Rows of `width` cells. Further cells are a fault, and with `exact`, even empty ones."""
    texts = (text.rstrip(" ") + "\n" for _, text in lines)
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=True)
    too_wide = f"more cells than the header has; put quotes round a cell that holds {separator!r}"
    rows = []
    while reader.line_num < len(lines):
        line = lines[first := reader.line_num][0]
        try:
            cells = [cell.strip() for cell in next(reader)]
        except csv.Error as error:
            problem = f'a cell is quoted wrongly or is too long ({error}); write a " in it as ""'
        else:
            further = cells[width:]
            problem = too_wide if any(further) or (exact and further and any(cells)) else ""
        if reader.line_num > first + 1 and (problem or _holds_rows(cells, separator)):
            # To go on would lose the rows that the open quote has swallowed.
            raise InputError(
                f"{path}, line {line}: a quote opens, and the cell runs on to line "
                f'{lines[reader.line_num - 1][0]}. Close it, and write a " in a cell as "".'
            )
        if problem:
            faults.append(Fault(path, line, problem))
        elif any(cells):
            rows.append((line, cells[:width] + [""] * (width - len(cells))))
    return rows


def _holds_rows(cells: list[str], separator: str) -> bool:
    return any(separator in cell.partition("\n")[2] for cell in cells)
