"""Which columns of a table hold the names and the transcriptions."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from hmer_pll.core.errors import InputError
from hmer_pll.core.tables.sheets import IMAGE_COLUMN, Sheet, Titles, find_column, has_column, plain

_TOKENS = ("tokens",)
_LATEX = ("latex", "transcription", "formula", "caption")
_TRUTH = ("truth", "groundtruth", "gt")
_MORE_LATEX = ("equation", "expression", "tex", "math", "transcript")
_MORE_TRUTH = ("target", "reference", "ref", "expected", "annotation", "answer", "true", "ytrue")
_IN_LABELS = (_TOKENS, _LATEX + _TRUTH, ("label", "labels", "text"), _MORE_LATEX, _MORE_TRUTH)
_NEUTRAL = (_TOKENS, _LATEX, _MORE_LATEX, ("text",))
_LABEL = (_TRUTH, ("label", "labels"), _MORE_TRUTH)
_CONTENT = "(?:latex|tex|tokens?|labels?|text|formula|equation|str|string|y)?"
# Such as prediction, pred_latex, y_pred and model_output.
_PREDICTION = re.compile(
    f"(?:model|ocr)?{_CONTENT}"
    "(?:pred(?:s|ict|icted|ictions?)?|hyp(?:othesis)?|outputs?|reading|recogni[sz]ed|decoded|ocr)"
    f"{_CONTENT}"
)
_NAMED_TRUTH = re.compile(f"(?:true|gt|groundtruth|target|ref|reference|gold){_CONTENT}")
_SPLIT = (("split",),)
_CONFIDENCE = (("confidence",),)
_REMARKS = ("split", "note", "notes", "comment", "comments", "remark", "remarks", "mathml")
_NUMBERS = re.compile(r"(?:[\s\d.,%\[\]]|(?<=\d)[eE][-+]?\d)*+|-[\d.,]+|(?i:true|false)")


class Columns(NamedTuple):
    name: int
    text: int
    split: int | None
    confidence: int | None


def is_header(cells: list[str]) -> bool:
    return has_column(cells, IMAGE_COLUMN) and has_column(cells, text_titles(cells))


def text_titles(header: list[str], predictions: bool = False) -> Titles:
    """In a file of predictions, a column that is named as the prediction wins over all others."""
    titles = [plain(title) for title in header]
    predicted = [title for title in titles if _PREDICTION.fullmatch(title)]
    true = [title for title in titles if _NAMED_TRUTH.fullmatch(title)]
    if not predictions:
        return (*_IN_LABELS, true, predicted)
    as_tokens = [title for title in predicted if "token" in title]
    named = [title for title in predicted if "pred" in title]
    return (as_tokens, named, predicted, *_NEUTRAL, *_LABEL, true)


def columns_of(sheet: Sheet, path: Path, predictions: bool) -> Columns:
    """For a sheet whose header `is_header`."""
    name = find_column(sheet.header, IMAGE_COLUMN, path)
    assert name is not None
    candidates = _in_order(sheet, text_titles(sheet.header, predictions), path)
    text = next(candidates)
    # A column `tokens` often has their number or their ids, and the text stands in another.
    if "token" in plain(sheet.header[text]) and all(map(_NUMBERS.fullmatch, _cells(sheet, text))):
        text = _instead_of_numbers(sheet, text, next(candidates, None), path, predictions)
    if predictions and not _PREDICTION.fullmatch(plain(sheet.header[text])):
        _refuse_a_rival(sheet, text, path)
    confidence = find_column(sheet.header, _CONFIDENCE, path) if predictions else None
    return Columns(name, text, find_column(sheet.header, _SPLIT, path), confidence)


def _in_order(sheet: Sheet, groups: Titles, path: Path) -> Iterator[int]:
    seen = set[str]()
    for titles in groups:
        found = find_column(sheet.header, [[t for t in titles if t not in seen]], path)
        if found is not None:
            seen.add(plain(sheet.header[found]))
            yield found


def _cells(sheet: Sheet, column: int) -> Iterator[str]:
    return (cells[column] for _, cells in sheet.rows)


def _is_truth(title: str) -> bool:
    return has_column([title], _LABEL) or bool(_NAMED_TRUTH.fullmatch(plain(title)))


def _instead_of_numbers(
    sheet: Sheet, numbers: int, other: int | None, path: Path, predictions: bool
) -> int:
    title = plain(sheet.header[numbers])
    if other is not None:
        rival = sheet.header[other]
        was_predicted, is_predicted = (
            bool(_PREDICTION.fullmatch(t)) for t in (title, plain(rival))
        )
        # The truth never stands in for a prediction, nor the other way round.
        if was_predicted == is_predicted and not (predictions and _is_truth(rival)):
            return other
    if any(re.search(r"\d\d", cell) for cell in _cells(sheet, numbers)):
        raise InputError(
            f"{path} has only numbers in its column {sheet.header[numbers]}, as counts or ids "
            "would be. Name the column of formulas latex."
        )
    return numbers


def _refuse_a_rival(sheet: Sheet, text: int, path: Path) -> None:
    """To score a file's copy of the labels would make every prediction right."""
    chosen = sheet.header[text]
    if plain(chosen) in _TOKENS and has_column(sheet.header, _CONFIDENCE):
        return  # as predict writes it
    known = (*IMAGE_COLUMN, *_NEUTRAL, _REMARKS)
    for at, title in enumerate(sheet.header):
        is_the_truth = _is_truth(title) and not _is_truth(chosen)
        if at == text or is_the_truth or has_column([title], known):
            continue
        if not all(map(_NUMBERS.fullmatch, _cells(sheet, at))):
            raise InputError(
                f"{path} has the columns {chosen} and {title or at + 1}, and either may hold the "
                "predictions. Name the one that does prediction."
            )
