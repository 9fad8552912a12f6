"""What spreadsheets, pandas and Python make of a cell's text, and the way back."""

import re

# What a workbook's reader puts in the place of a cell that no longer holds what was typed.
FORMULA, CONVERTED = "#FORMULA!", "#CONVERTED!"

_MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"})
_ERRORS = frozenset({"#NAME?", "#VALUE!", "#REF!", "#ERROR!", "#DIV/0!", "#NUM!", "#NULL!"})
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DATE = re.compile(rf"\d\d?-{_MONTH}(?:-\d\d)?|{_MONTH}-\d\d|\d\d?月\d\d?日")
_RUNS_AS_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_ITEM = r"""(?:np\.str_\()?u?('(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+")\)?"""
_ITEMS = re.compile(rf"[\[({{](?:\s*+{_ITEM}\s*+,?)+\s*[\])}}]", re.DOTALL)
_ESCAPE = re.compile(r"""\\(?:([\\'"])|u([0-9a-cA-Ce-fE-F][0-9a-fA-F]{3}))""")


def is_missing(cell: str) -> bool:
    """Whether a cell is how R, pandas or a database writes an empty one."""
    return cell in _MISSING


def damage(cell: str) -> str | None:
    """What a spreadsheet has done to a cell, if anything, with the remedy."""
    if cell in _ERRORS:
        return f"a spreadsheet took a cell for a formula and left {cell}; format it as text"
    if cell == FORMULA:
        return "a spreadsheet took a cell for a formula; format it as text, or paste its value"
    if cell == CONVERTED or _DATE.fullmatch(cell):
        return "a spreadsheet made a cell a date, a time, a fraction or a share; format it as text"
    return None


def inert(text: str) -> str:
    """The text, with a leading apostrophe if a spreadsheet would run it as a formula."""
    return f"'{text}" if _RUNS_AS_FORMULA.match(text) else text


def unmarked(cell: str) -> str:
    """A cell without the apostrophe that `inert` gives it."""
    return cell[1:] if cell.startswith("'") and _RUNS_AS_FORMULA.match(cell) else cell


def quoted_items(cell: str) -> list[str] | None:
    """The strings of a cell that is a list, as Python, NumPy or JSON prints one."""
    if not _ITEMS.fullmatch(cell):
        return None
    return [
        _ESCAPE.sub(lambda escape: escape[1] or chr(int(escape[2], 16)), item[1:-1])
        for item in re.findall(_ITEM, cell, re.DOTALL)
    ]
