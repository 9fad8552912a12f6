"""Reading a table with no header, whose rows are a name and a text."""

import re
from collections.abc import Iterator
from pathlib import Path

from hmer_pll.core.errors import Fault
from hmer_pll.core.io.names import EXTENSION, has_extension
from hmer_pll.core.io.text import Lines
from hmer_pll.core.tables.columns import Row, Sheet
from hmer_pll.core.tables.sheets import IsHeader, split_rows

_NAME_WITH_SPACES = re.compile(rf"(.{{1,255}}?{EXTENSION})(?:\s+|$)")
_NAME_IN_CSV = re.compile(rf'\s*+(?:"[^"]++"|[^\s,;]++|[^,;]{{1,255}}?{EXTENSION} ?)([,;])')
_QUOTED = re.compile(r'"(\S(?:.*\S)?)"')
_WORD = re.compile(r"(?<![\\\w{])[^\W\d_]{4}")


def read_pairs(path: Path, lines: Lines, is_header: IsHeader, faults: list[Fault]) -> Sheet:
    """The rows as the columns image and label. A first row that `is_header` is left out."""
    header = ["image", "label"]
    if separator := _separator_of_csv(lines):
        split = split_rows(path, lines, separator, 2, faults, exact=True)
        rows = [(n, cells) for n, cells in split if cells != header]  # as in a joined file
    else:
        plain = _plain_rows(path, lines, faults)
        rows = [(n, cells) for n, cells in plain if n > lines[0][0] or not is_header(cells)]
    return Sheet(path, header, _below_titles(rows, path, faults), separator or "")


def _separator_of_csv(lines: Lines) -> str | None:
    """The comma or semicolon that most rows have directly after the name, if they have one."""
    without_other = (row for _, row in lines if "\t" not in row and "#$" not in row)
    found = [match[1] for row in without_other if (match := _NAME_IN_CSV.match(row))]
    separator = max(",;", key=found.count)
    return separator if 2 * found.count(separator) > len(lines) else None


def _plain_rows(path: Path, lines: Lines, faults: list[Fault]) -> Iterator[Row]:
    """Each line, parted at its first `#$`, else at a tab, else at a space."""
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
        else:
            yield line, [_unquoted(name), _unquoted(text)] if tabbed else [name, text]


def _unquoted(cell: str) -> str:
    """A cell without the quotes that Excel puts round a comma, even between tabs."""
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _below_titles(rows: list[Row], path: Path, faults: list[Fault]) -> list[Row]:
    """The rows but for a title or an unknown header, which would be scored as a formula."""
    numbered = [has_extension(name) or bool(re.search(r"\d", name)) for _, (name, _) in rows]
    start = numbered.index(True) if any(numbered) else 0
    if start > 3 or not rows[start + 1 :] or not all(numbered[start:]):
        return rows
    titles = [n for n, (name, text) in rows[:start] if _WORD.search(text) or name.startswith("#")]
    problem = "this looks like a title or a header; delete it, or write the header image,label"
    faults += [Fault(path, line, problem) for line in titles]
    return [row for row in rows if row[0] not in titles]
