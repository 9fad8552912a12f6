"""Writing tables that a spreadsheet shows as they are meant."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hmer_pll.core.io.files import write_text
from hmer_pll.core.tables.cells import inert

Rows = Sequence[Mapping[str, Any]]


def columns_of(rows: Rows) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def _inert(cell: object) -> object:
    return inert(cell) if isinstance(cell, str) else cell


def label_row(name: str, text: str) -> str:
    """A row of a label file or of predictions, without its line's end. `score` reads it back."""
    return "\t".join(map(_quoted, (inert(name), inert(text))))


def _quoted(cell: str) -> str:
    """A cell, quoted if a spreadsheet would take its own first quote away and run the rest."""
    return '"{}"'.format(cell.replace('"', '""')) if cell.startswith('"') else cell


def as_csv(rows: Rows) -> str:
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    columns = columns_of(rows)
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(name)) for name in columns] for row in rows)
    return table.getvalue()


def write_csv(path: Path, rows: Rows) -> None:
    write_text(path, as_csv(rows))
