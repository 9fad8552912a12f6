"""The rows of a label file in any of its forms: plain, a table, or JSON."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hmer_pll.core.errors import Fault, InputError
from hmer_pll.core.io.names import EXTENSION, has_extension
from hmer_pll.core.io.text import Lines
from hmer_pll.core.tables.cells import damage, unmarked
from hmer_pll.core.tables.sheets import IMAGE_COLUMN, Sheet, has_column, read_pairs, read_sheet
from hmer_pll.hmer.data.formats.label_files.columns import columns_of, is_header, text_titles
from hmer_pll.hmer.data.formats.label_files.json_rows import NOT_TEXT, is_json, json_sheets

_NAME_WITH_SPACES = re.compile(rf"(.{{1,255}}?{EXTENSION})(?:\s+|$)")
_NAME_IN_CSV = re.compile(rf'\s*+(?:"[^"]++"|[^\s,;]++|[^,;]{{1,255}}?{EXTENSION} ?)([,;])')
_QUOTED = re.compile(r'"(\S(?:.*\S)?)"')
_TITLE = re.compile(r"(?:[^\W\d_]{2}[\w .()-]*)?")
_WORD = re.compile(r"(?<![\\\w{])[^\W\d_]{4}")
# JSON takes the \f of \frac and the \t of \times for control characters.
_CONTROL = re.compile(r"[\0-\x1f][a-zA-Z]|[\ud800-\udfff]")


class Row(NamedTuple):
    line: int
    name: str
    text: str
    split: str = ""
    confidence: str = ""


def label_rows(path: Path, lines: Lines, faults: list[Fault], predictions: bool) -> list[Row]:
    rows = []
    for row in _rows(path, lines, faults, predictions):
        if problem := damage(row.name) or damage(row.text):
            faults.append(Fault(path, row.line, problem))
        else:
            rows.append(row._replace(name=unmarked(row.name), text=unmarked(row.text)))
    return rows


def _rows(path: Path, lines: Lines, faults: list[Fault], predictions: bool) -> list[Row]:
    if is_json(lines):
        sheets = json_sheets(path, lines, faults)
        rows = [row for s in sheets for row in _of_json(s, path, faults, predictions)]
        return sorted(rows, key=lambda row: row.line)
    if sheet := read_sheet(path, lines, is_header, faults, text_titles):
        return list(_of_sheet(sheet, path, predictions))
    _refuse_a_strange_header(path, lines)
    if separator := _separator_of_csv(lines):
        rows = list(_of_sheet(read_pairs(path, lines, separator, faults), path, False))
    else:
        rows = list(_plain_rows(path, lines, faults))
    return _below_titles(rows, path, faults)


def _of_sheet(sheet: Sheet, path: Path, predictions: bool) -> Iterator[Row]:
    columns = columns_of(sheet, path, predictions)
    for line, cells in sheet.rows:
        yield Row(line, *("" if at is None else cells[at] for at in columns))


def _of_json(sheet: Sheet, path: Path, faults: list[Fault], predictions: bool) -> Iterator[Row]:
    for row in _of_sheet(sheet, path, predictions):
        cells = dict(zip(("image", "label", "split"), row[1:4], strict=True))
        problems = [f"its {key} is not text" for key, cell in cells.items() if cell == NOT_TEXT]
        problems += [
            f"its {key} has a control character; write each \\ as \\\\"
            for key, cell in cells.items()
            if _CONTROL.search(cell)
        ]
        if problems:
            faults.append(Fault(path, row.line, f"not a row of JSON Lines: {problems[0]}"))
        else:
            yield Row(row.line, *(cell.strip() for cell in row[1:]))


def _refuse_a_strange_header(path: Path, lines: Lines) -> None:
    """It would be taken for a row, and the wrong column for the transcriptions."""

    def is_strange(cells: list[str]) -> bool:
        # The rarer titles, such as photo and scan, are as often the names of files.
        known = has_column(cells, IMAGE_COLUMN[:5]) or has_column(cells, text_titles(cells))
        titles = [cell for cell in cells if cell]
        if not known or len(titles) < 2 or re.search(r"\d", titles[0]):
            return False
        return all(_TITLE.fullmatch(title) and not has_extension(title) for title in titles)

    sheet = read_sheet(path, lines[:5], is_strange, [])
    header = sheet.header if sheet else lines[0][1].split()
    if sheet or (has_column(header[:1], IMAGE_COLUMN) and header[2:] and is_strange(header)):
        raise InputError(
            f"{path} has the columns {', '.join(filter(None, header))[:200]}. Name that of the "
            "images image, and that of the formulas label or prediction, with commas or tabs "
            "between the columns."
        )


def _separator_of_csv(lines: Lines) -> str | None:
    """Of a file with no header, where most rows have one directly after the name."""
    found = [
        match[1]
        for _, row in lines
        if "\t" not in row and "#$" not in row and (match := _NAME_IN_CSV.match(row))
    ]
    separator = max(",;", key=found.count)
    return separator if 2 * found.count(separator) > len(lines) else None


def _plain_rows(path: Path, lines: Lines, faults: list[Fault]) -> Iterator[Row]:
    """The separator is a row's first `#$`, else a tab, else a space."""
    # A tab at a row's end separates an empty transcription only where tabs are the separator.
    tabbed = any("\t" in row.strip() for _, row in lines)
    for line, row in lines:
        row = row.lstrip(" ") if tabbed else row.strip()
        # A tab before it is the separator, and the `#$` is part of a transcription such as `$\#$`.
        separator = "#$" if "#$" in row.partition("\t")[0] else "\t" if "\t" in row else " "
        name, _, text = (part.strip() for part in row.lstrip().partition(separator))
        if separator == " " and (spaced := _NAME_WITH_SPACES.match(row)):
            name, text = spaced[1], row[spaced.end() :]
        if separator == "\t" and "\t" in text:
            problem = "more than two columns; put spaces between the tokens, or add a header"
            faults.append(Fault(path, line, problem))
        elif line != lines[0][0] or not is_header([name, text]):
            yield Row(line, *map(_unquoted, (name, text))) if tabbed else Row(line, name, text)


def _unquoted(cell: str) -> str:
    """Excel quotes a cell with a comma in it even where tabs are the separator."""
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _below_titles(rows: list[Row], path: Path, faults: list[Fault]) -> list[Row]:
    """A title, or a header in words that we do not know, would be scored as a formula."""

    def is_numbered(row: Row) -> bool:
        return has_extension(row.name) or bool(re.search(r"\d", row.name))

    start = next((at for at, row in enumerate(rows) if is_numbered(row)), 0)
    if start > 3 or not rows[start + 1 :] or not all(map(is_numbered, rows[start:])):
        return rows
    titles = [row for row in rows[:start] if _WORD.search(row.text) or row.name.startswith("#")]
    problem = "this looks like a title or a header; delete it, or write the header image,label"
    faults += [Fault(path, row.line, problem) for row in titles]
    return [row for row in rows[:start] if row not in titles] + rows[start:]
