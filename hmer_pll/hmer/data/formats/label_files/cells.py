"""A transcription as another program has left it in a cell, and the text that it stands for."""

import re
from collections.abc import Sequence

from hmer_pll.core.tables.cells import is_missing, quoted_items
from hmer_pll.hmer.latex.normal_form.spelling import KNOWN
from hmer_pll.hmer.latex.tree import LatexError

_MARKER = r"<(?i:sos|bos|eos|eol|pad|start|end|/?s)>"
_MARKERS = re.compile(rf"^(?:{_MARKER}\s*+)++|(?<!\s)(?:\s*+{_MARKER}){{1,500}}+$")
_DOUBLED = re.compile(r"(?<!\\)\\\\([a-zA-Z]{2,}+|\})")
_WHOLE_NUMBER = re.compile(r"([0-9]{1,18})(?:\.0)?")
_IDS = re.compile(r"\[\s*+[0-9]++(?:[,\s]++[0-9]++)*+\s*+\]")
_FEW = 8


def transcription(cell: str, predicted: bool) -> str:
    """The text that a cell stands for. Raises a `LatexError` where it may stand for two."""
    if (items := quoted_items(cell)) is not None:
        return _MARKERS.sub("", " ".join(items))
    if is_missing(cell) and not predicted:
        spaced = " ".join(cell)
        raise LatexError(f"has {cell}, the mark of a missing value; as a formula, write {spaced}")
    if re.match(r"'\S", cell):  # how a spreadsheet is told that a cell is text
        if cell.endswith("'"):
            raise LatexError("is in apostrophes, or ends in a prime; take the first one away")
        cell = cell[1:]
    return _with_single_backslashes(_MARKERS.sub("", cell) if "<" in cell else cell)


def _with_single_backslashes(text: str) -> str:
    r"""The text with `\frac` for the `\\frac` of code or JSON, but with a `\\` that ends a row."""
    names = _DOUBLED.findall(text)
    if "\\" not in text.replace("\\\\", ""):
        doubled = any(f"\\{name}" in KNOWN or len(name) > 4 or name == "}" for name in names)
        return text.replace("\\\\", "\\") if doubled else text
    if doubtful := [name for name in names if f"\\{name}" in KNOWN and len(name) > 2]:
        raise LatexError(
            rf"has \\{doubtful[0]} beside single backslashes; write \{doubtful[0]}, or put a space "
            r"after a \\ that ends a row"
        )
    return text


def what_numbers_stand_for(texts: Sequence[str]) -> str | None:
    """What a file's transcriptions are, if they are references to formulas and not formulas."""
    if len(texts) > 1 and all(map(_IDS.fullmatch, texts)):
        intervals = all(len(re.findall("[0-9]+", text)) <= 2 for text in texts)
        return None if intervals else "a list of whole numbers, as the ids of tokens are"
    numbers = {int(found[1]) for text in texts if (found := _WHOLE_NUMBER.fullmatch(text))}
    if len(numbers) < max(len(texts), 2) or max(numbers) < 10:
        return None
    # A handful of handwritten numbers may well all differ, but would not follow each other.
    if len(numbers) >= _FEW or max(numbers) - min(numbers) < len(numbers):
        return "a different whole number, as an index into a list of formulas is"
    return None
