"""Writing tables that a spreadsheet, LaTeX or Markdown shows as they are meant."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hmer_pll.core.io.files import write_text
from hmer_pll.core.tables.cells import inert

Rows = Sequence[Mapping[str, Any]]

_NAMED = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater"}
_LATEX_ESCAPES = str.maketrans(
    {sign: rf"\text{name}{{}}" for sign, name in (_NAMED | {"|": "bar", "±": "pm"}).items()}
    | {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # after a row's end they would be its argument
    | dict.fromkeys(map(chr, (*range(32), 127)), " ")
)
# The last three are text anyway in `hw#2`, `[1, 2]` and `a_b`.
_MARKDOWN_SIGN = re.compile(r"[\\|<>*`$&~]|(?<!\S)#|\](?=[(:\[])|(?<![^\W_])_|_(?![^\W_])")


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


def latex_text(text: str) -> str:
    return text.translate(_LATEX_ESCAPES)


def markdown_text(text: str) -> str:
    return _MARKDOWN_SIGN.sub(r"\\\g<0>", text)


def as_csv(rows: Rows) -> str:
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    columns = columns_of(rows)
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(name)) for name in columns] for row in rows)
    return table.getvalue()


def write_csv(path: Path, rows: Rows) -> None:
    write_text(path, as_csv(rows))
