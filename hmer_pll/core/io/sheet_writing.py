"""Writing CSV files that a spreadsheet shows as they are meant."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from hmer_pll.core.io.files import write_text

Rows = Sequence[Mapping[str, object]]


def columns_of(rows: Rows) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def _inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks text."""
    formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if formula else cell


def write_csv(path: Path, rows: Rows) -> None:
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    columns = columns_of(rows)
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(name)) for name in columns] for row in rows)
    write_text(path, table.getvalue())
