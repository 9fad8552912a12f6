"""Numbers as spreadsheets write them, with a decimal point or comma, and in groups of thousands."""

import math
import re
from collections.abc import Sequence

from hmer_pll.core.errors import InputError
from hmer_pll.core.tables.columns import Sheet

_EITHER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # such as 1.033, which is about one or about a thousand
_WITH_MARK = {
    mark: rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{other} '\u2019\xa0\u202f]\d{{3}})+|\d*)"
    rf"(?:[{mark}]\d+)?(?:[eE][-+]?\d+)?"
    for mark, other in (".,", ",.")
}


def number(cell: str, mark: str = ".") -> float:
    """A cell's value, or NaN. `mark` is the decimal mark where the cell itself does not tell."""
    try:
        return float(cell.replace(".", "") if mark == "," and re.fullmatch(_EITHER, cell) else cell)
    except ValueError:
        for own in (mark, *_WITH_MARK):
            if re.match(r"[-+]?,?\d", cell) and re.fullmatch(_WITH_MARK[own], cell):
                return float(re.sub(rf"[^-+\deE{own}]", "", cell).replace(",", "."))
        return {"true": 1, "false": 0}.get(cell.lower(), math.nan)


def numbers_in(sheet: Sheet, columns: Sequence[int]) -> list[list[float]]:
    """These columns' values. Each has the decimal mark that its cells show, or else the others'."""
    shown = {at: _marks_shown("\n".join(sheet.column(at))) for at in columns}
    of_file = set[str]().union(*shown.values())
    values = []
    for at in columns:
        cells, marks = sheet.column(at), shown[at] or of_file
        mark = min(marks) if len(marks) == 1 else "," if sheet.separator == ";" else "."
        for line, row in sheet.rows if len(marks) != 1 else ():
            if (marks or mark not in row[at]) and re.fullmatch(_EITHER, row[at]):
                raise InputError(
                    f"{sheet.path}, line {line}: {row[at]} may be {number(row[at], row[at][-4]):g} "
                    f"or {re.sub('[.,]', '', row[at])}. Save the numbers with one decimal mark, "
                    "and with no thousands separator."
                )
        values.append([number(cell, mark) for cell in cells])
    return values


def _marks_shown(lines: str) -> set[str]:
    """The decimal marks of those numbers, one a line, that can be read in one way only."""
    certain = rf"(?m)^(?!{_EITHER}$)(?=.*[.,])"
    return {mark for mark, form in _WITH_MARK.items() if re.search(f"{certain}{form}$", lines)}
