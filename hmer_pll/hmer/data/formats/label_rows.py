"""The rows of a label file in any of its forms: plain, a table with a header, or JSON Lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hmer_pll.core.errors import Fault, InputError
from hmer_pll.core.io.names import EXTENSION
from hmer_pll.core.io.sheets import IMAGE_COLUMN, find_column, has_column, read_sheet
from hmer_pll.core.io.text import Lines

_TEXT_COLUMN = (
    ("tokens",),
    ("latex", "transcription", "formula", "caption", "truth", "groundtruth", "gt"),
    ("label", "labels", "text"),
)
_SPLIT_COLUMN = (("split",),)
_NAME_WITH_SPACES = re.compile(rf"(.{{1,255}}?{EXTENSION})(?:\s+|$)")
_QUOTED = re.compile(r'"(\S(?:.*\S)?)"')


class Row(NamedTuple):
    line: int
    name: str
    text: str
    split: str = ""


def label_rows(path: Path, lines: Lines, faults: list[Fault]) -> list[Row]:
    if re.match(r"\s*\[\s*(\{|$)", lines[0][1]):
        raise InputError(f"{path} is one JSON list. Save it as JSON Lines: one object a line.")
    if any(re.match(r'\s*\{\s*("|$)', text) for _, text in lines[:3]):
        return list(_json_rows(path, lines, faults))
    sheet = read_sheet(path, lines, _is_header, faults, text_columns=_TEXT_COLUMN)
    if sheet is None:
        return list(_plain_rows(path, lines, faults))
    columns = _columns(sheet.header, path)
    return [Row(line, *(cells[column] for column in columns)) for line, cells in sheet.rows]


def _is_header(cells: list[str]) -> bool:
    return has_column(cells, IMAGE_COLUMN) and has_column(cells, _TEXT_COLUMN)


def _columns(header: list[str], path: Path) -> list[int]:
    """Those of a `Row`, in its order."""
    found = (find_column(header, c, path) for c in (IMAGE_COLUMN, _TEXT_COLUMN, _SPLIT_COLUMN))
    return [column for column in found if column is not None]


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
        elif line != lines[0][0] or not _is_header([name, text]):
            yield Row(line, *map(_unquoted, (name, text))) if tabbed else Row(line, name, text)


def _unquoted(cell: str) -> str:
    """Excel quotes a cell with a comma in it even where tabs are the separator."""
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _json_rows(path: Path, lines: Lines, faults: list[Fault]) -> Iterator[Row]:
    for line, text in lines:
        try:
            yield Row(line, *_json_cells(json.loads(text), path))
        except (ValueError, RecursionError) as error:
            problem = str(error).partition(": line")[0]
            faults.append(Fault(path, line, f"not a row of JSON Lines: {problem}"))


def _json_cells(content: object, path: Path) -> Iterator[str]:
    if not isinstance(content, dict) or not _is_header(keys := list(content)):
        raise ValueError('it needs an object with the keys "image" and "label"')
    for key in (keys[column] for column in _columns(keys, path)):
        parts = content[key] if isinstance(content[key], list) else [content[key]]
        if not all(type(part) in (str, int) for part in parts):
            raise ValueError(f"its {key} is not text")
        cell = " ".join(map(str, parts))
        # JSON takes the \f of \frac and the \t of \times for control characters.
        if re.search(r"[\0-\x1f][a-zA-Z]|[\ud800-\udfff]", cell):
            raise ValueError(f"its {key} has a control character; write each \\ as \\\\")
        yield cell.strip()
