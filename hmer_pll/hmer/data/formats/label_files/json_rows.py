"""Labels in JSON: an object a line, a list of objects, or one object of names and labels."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hmer_pll.core.errors import Fault, InputError
from hmer_pll.core.io.text import Lines
from hmer_pll.core.tables.sheets import IMAGE_COLUMN, Sheet, has_column
from hmer_pll.hmer.data.formats.label_files.columns import is_header

# Stands for a value that is no text, which is a fault only in a column that is read.
NOT_TEXT = "\0"
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()

Record = tuple[int, Any]


def is_json(lines: Lines) -> bool:
    opens_a_list = re.match(r"\s*\[\s*(?:\{|\]?\s*$)", lines[0][1])
    return bool(opens_a_list) or any(re.match(r'\s*\{\s*("|\}?$)', text) for _, text in lines[:3])


def json_sheets(path: Path, lines: Lines, faults: list[Fault]) -> list[Sheet]:
    """One for each set of keys that the objects have."""
    rows: defaultdict[tuple[str, ...], list[tuple[int, list[str]]]] = defaultdict(list)
    for line, record in _records(path, lines, faults):
        if isinstance(record, dict) and is_header(list(record)):
            cells = [str(v) if key == "confidence" else _text(v) for key, v in record.items()]
            rows[tuple(record)].append((line, cells))
        else:
            problem = 'it needs an object with the keys "image" and "label"'
            faults.append(Fault(path, line, f"not a row of JSON Lines: {problem}"))
    return [Sheet(list(keys), of_keys) for keys, of_keys in rows.items()]


def _text(value: Any) -> str:
    parts = value if isinstance(value, list) else [value]
    if not all(type(part) in (str, int) for part in parts):
        return NOT_TEXT
    if isinstance(value, list) and any(type(part) is int and part > 9 for part in parts):
        return str(value)  # ids, and no tokens
    return " ".join(map(str, parts)).strip(" ")


def _records(path: Path, lines: Lines, faults: list[Fault]) -> Iterator[Record]:
    ends = [0, *(line for line, _ in lines)]
    whole = "".join(
        "\n" * (line - end) + row for (line, row), end in zip(lines, ends, strict=False)
    )
    try:
        content = json.loads(whole)
    except (ValueError, RecursionError) as error:
        if re.match(r"\s*(?:\[|\{\s*$)", lines[0][1]):
            where = f", line {error.lineno - 1}," if isinstance(error, json.JSONDecodeError) else ""
            raise InputError(
                f"{path}{where} is not sound JSON: {_cause(error)}. Write each \\ as \\\\, or save "
                "one object a line."
            ) from error
        yield from _by_line(path, lines, faults)
        return
    if isinstance(content, list):
        yield from _values(whole)
    elif has_column(list(content), IMAGE_COLUMN[:3]) or is_header(list(content)):
        yield lines[0][0], content
    else:
        values = _values(whole)
        for (line, name), (_, value) in zip(values, values, strict=True):
            yield line, {"image": name} | (value if isinstance(value, dict) else {"latex": value})


def _values(whole: str) -> Iterator[Record]:
    """Those directly within sound JSON, keys too, so that a name which is there twice shows."""
    at, line, counted = len(whole) - len(whole.lstrip()) + 1, 0, 0
    while True:
        between = _BETWEEN.match(whole, at)
        assert between
        if whole[at := between.end()] in "]}":
            return
        line, counted = line + whole.count("\n", counted, at), at
        value, at = _DECODER.raw_decode(whole, at)
        yield line, value


def _by_line(path: Path, lines: Lines, faults: list[Fault]) -> Iterator[Record]:
    for line, text in lines:
        try:
            yield line, json.loads(text)
        except (ValueError, RecursionError) as error:
            faults.append(Fault(path, line, f"not a row of JSON Lines: {_cause(error)}"))


def _cause(error: Exception) -> str:
    return str(error).partition(": line")[0]
