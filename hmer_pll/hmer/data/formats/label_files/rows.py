"""The rows of a label file in any of its forms: plain, a table, or JSON."""

import re
from dataclasses import dataclass
from pathlib import Path

from hmer_pll.core.errors import Fault, InputError
from hmer_pll.core.io.names import has_extension
from hmer_pll.core.io.text import Lines
from hmer_pll.core.tables.cells import damage, unmarked
from hmer_pll.core.tables.columns import IMAGE, Sheet, has_column, picked
from hmer_pll.core.tables.json_rows import is_json, json_problem, json_sheets
from hmer_pll.core.tables.pairs import read_pairs
from hmer_pll.core.tables.sheets import read_sheet
from hmer_pll.hmer.data.formats.label_files.columns import LABELS, columns_of, is_header

_TITLE = re.compile(r"(?:[^\W\d_]{2}[\w .()-]*)?")


@dataclass(frozen=True, slots=True)
class Transcription:
    """A row as it is written."""

    file: Path
    line: int
    name: str
    text: str
    split: str = ""
    confidence: str = ""  # of a prediction

    def fault(self, message: str) -> Fault:
        return Fault(self.file, self.line, message)


def label_sheets(path: Path, lines: Lines, faults: list[Fault]) -> list[Sheet]:
    if is_json(lines):
        return json_sheets(path, lines, is_header, faults)
    return [_sheet(path, lines, faults)]


def label_rows(
    path: Path, lines: Lines, faults: list[Fault], predictions: bool
) -> list[Transcription]:
    rows, in_json = [], is_json(lines)
    for sheet in label_sheets(path, lines, faults):
        columns = columns_of(sheet, predictions)
        for line, cells in sheet.rows:
            name, text, *others = picked(cells, *columns)
            unread = in_json and json_problem({"image": name, "label": text, "split": others[0]})
            if problem := unread or damage(name) or damage(text):
                faults.append(Fault(path, line, problem))
            else:
                rows.append(Transcription(path, line, unmarked(name), unmarked(text), *others))
    return sorted(rows, key=lambda row: row.line)


def _sheet(path: Path, lines: Lines, faults: list[Fault]) -> Sheet:
    if sheet := read_sheet(path, lines, is_header, faults, LABELS):
        return sheet
    # A strange header would be taken for a row, and the wrong column for the transcriptions.
    sheet = read_sheet(path, lines[:5], _is_strange_header, [])
    header = sheet.header if sheet else lines[0][1].split()
    if sheet or (has_column(header[:1], *IMAGE) and header[2:] and _is_strange_header(header)):
        raise InputError(
            f"{path} has the columns {', '.join(filter(None, header))[:200]}. Name that of the "
            "images image, and that of the formulas label or prediction, with commas or tabs "
            "between the columns."
        )
    return read_pairs(path, lines, is_header, faults)


def _is_strange_header(cells: list[str]) -> bool:
    titles = [cell for cell in cells if cell]
    # The rarer titles, such as photo and scan, are as often the names of files.
    if not has_column(cells, *IMAGE[:5], *LABELS) or len(titles) < 2 or re.search(r"\d", titles[0]):
        return False
    return all(_TITLE.fullmatch(title) and not has_extension(title) for title in titles)
