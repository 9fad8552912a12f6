"""A user's label file as the page needs it, in order to change the corrected cells and no more."""

from base64 import b64encode
from pathlib import Path
from typing import NotRequired, TypedDict

from hmer_pll.core.io.text import read_bytes
from hmer_pll.core.tables import workbook
from hmer_pll.core.tables.sheets import read_table


class Cells(TypedDict):
    """Where the labels of one sheet stand."""

    separator: str  # empty in JSON, and where a row is just a name and a text
    lines: dict[str, list[int]]  # of each name's rows
    answers: list[int]  # the columns that hold labels
    marks: NotRequired[dict[str, int]]  # each class's column of 0 and 1
    keys: NotRequired[list[str]]  # in JSON: that of the name, and that of the label


class LabelFile(TypedDict):
    name: str  # under which the corrected one is saved
    text: str
    sheets: list[Cells]  # without any, the page adds a row for each decision
    workbook: NotRequired[str]  # in Base64; `text` is then its worksheet's
    worksheet: NotRequired[str]
    images: NotRequired[str]  # their digest, where there is no label to know the file by


def label_file(path: Path, encoding: str, sheets: list[Cells]) -> LabelFile:
    content, suffix = read_bytes(path), path.suffix.lower()
    file = LabelFile(name=f"corrected{suffix}", text="", sheets=sheets)
    if suffix not in workbook.SUFFIXES:
        return file | {"text": content.decode(encoding)}
    lines = read_table(path, encoding)
    title = next(title for title, own in workbook.read_workbook(path).items() if own == lines)
    texts = dict(lines)
    text = "\n".join(texts.get(line, "") for line in range(1, max(texts) + 1))
    return file | {"text": text, "workbook": b64encode(content).decode(), "worksheet": title}
