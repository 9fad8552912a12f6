"""Tables in JSON: an object a line, a list of objects, or one object of names and labels."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hmer_pll.core.errors import Fault, InputError
from hmer_pll.core.io.text import Lines
from hmer_pll.core.tables.columns import IMAGE, Row, Sheet, has_column
from hmer_pll.core.tables.sheets import IsHeader

# Stands for a value that is no text, which is a fault only in a column that is read.
_NOT_TEXT = "\0"
# JSON takes the \f of \frac and the \t of \times for control characters.
_CONTROL = re.compile(r"[\0-\x1f][a-zA-Z]|[\ud800-\udfff]")
_NO_ROW = "not a row of JSON Lines"
_BETWEEN = re.compile(r"[\s,:]*")

Record = tuple[int, Any]


def is_json(lines: Lines) -> bool:
    opens_a_list = re.match(r"\s*\[\s*(?:\{|\]?\s*$)", lines[0][1])
    return bool(opens_a_list) or any(re.match(r'\s*\{\s*("|\}?$)', text) for _, text in lines[:3])


def json_sheets(path: Path, lines: Lines, is_header: IsHeader, faults: list[Fault]) -> list[Sheet]:
    """A sheet for each set of keys that the objects have."""
    rows: defaultdict[tuple[str, ...], list[Row]] = defaultdict(list)
    for line, record in _records(path, lines, is_header, faults):
        if isinstance(record, dict) and is_header(list(record)):
            cells = [str(v) if key == "confidence" else _text(v) for key, v in record.items()]
            rows[tuple(record)].append((line, cells))
        else:
            problem = 'it needs an object with the keys "image" and "label"'
            faults.append(Fault(path, line, f"{_NO_ROW}: {problem}"))
    return [Sheet(path, list(keys), of_keys) for keys, of_keys in rows.items()]


def json_problem(cells: Mapping[str, str]) -> str | None:
    """What keeps one of these cells of a row from being read as text, if anything."""
    for key, cell in cells.items():
        if cell == _NOT_TEXT:
            return f"{_NO_ROW}: its {key} is not text"
        if _CONTROL.search(cell):
            return f"{_NO_ROW}: its {key} has a control character; write each \\ as \\\\"
    return None


def _text(value: Any) -> str:
    parts = value if isinstance(value, list) else [value]
    if not all(type(part) in (str, int) for part in parts):
        return _NOT_TEXT
    if isinstance(value, list) and any(type(part) is int and part > 9 for part in parts):
        return str(value)  # ids, and no tokens
    text = " ".join(map(str, parts))
    return text if _CONTROL.search(text) else text.strip()


def _records(
    path: Path, lines: Lines, is_header: IsHeader, faults: list[Fault]
) -> Iterator[Record]:
    texts = dict(lines)
    whole = "\n".join(texts.get(line, "") for line in range(1, lines[-1][0] + 1))
    try:
        content = json.loads(whole)
    except (ValueError, RecursionError) as error:
        if re.match(r"\s*(?:\[|\{\s*$)", lines[0][1]):
            where = f", line {error.lineno}," if isinstance(error, json.JSONDecodeError) else ""
            raise InputError(
                f"{path}{where} is not sound JSON: {_cause(error)}. Write each \\ as \\\\, or save "
                "one object a line."
            ) from error
        yield from _by_line(path, lines, faults)
        return
    if isinstance(content, list):
        yield from _values(whole)
    elif has_column(list(content), *IMAGE[:3]) or is_header(list(content)):
        yield lines[0][0], content
    else:
        values = _values(whole)
        for (line, name), (_, value) in zip(values, values, strict=True):
            yield line, {"image": name} | (value if isinstance(value, dict) else {"latex": value})


def _values(whole: str) -> Iterator[Record]:
    """The keys and values directly within sound JSON, so that a name which is there twice shows."""
    at, line, counted = len(whole) - len(whole.lstrip()) + 1, 1, 0
    decoder = json.JSONDecoder()
    while (between := _BETWEEN.match(whole, at)) and whole[at := between.end()] not in "]}":
        line, counted = line + whole.count("\n", counted, at), at
        value, at = decoder.raw_decode(whole, at)
        yield line, value


def _by_line(path: Path, lines: Lines, faults: list[Fault]) -> Iterator[Record]:
    for line, text in lines:
        try:
            yield line, json.loads(text)
        except (ValueError, RecursionError) as error:
            faults.append(Fault(path, line, f"{_NO_ROW}: {_cause(error)}"))


def _cause(error: Exception) -> str:
    return str(error).partition(": line")[0]
