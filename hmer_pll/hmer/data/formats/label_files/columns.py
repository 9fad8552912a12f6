"""Which columns of a label file, or of a file of predictions, hold the transcriptions."""

import re

from hmer_pll.core.errors import InputError
from hmer_pll.core.tables.columns import (
    IMAGE,
    RESPONSE,
    SPLIT,
    TASK,
    TRUTH,
    Sheet,
    has_column,
    is_titled,
)

_LATEX = "latex|transcription|formula|caption"
_MORE_LATEX = "equation|expression|tex|math|transcript"
_MORE_TRUTH = "target|reference|ref|expected|annotation|answer|true|ytrue"
_CONTENT = "(?:latex|tex|tokens?|labels?|text|formula|equation|str|string|y)?"
_NAMED_TRUTH = f"(?:true|gt|groundtruth|target|ref|reference|gold){_CONTENT}"
# Such as prediction, pred_latex, y_pred and model_output.
_READING = (
    f"(?:model|ocr)?{_CONTENT}"
    "(?:pred(?:s|ict|icted|ictions?)?|hyp(?:othesis)?|outputs?|reading|recogni[sz]ed|decoded|ocr)"
    f"{_CONTENT}"
)
_NEUTRAL = ("tokens", _LATEX, _MORE_LATEX, "text")
_TRUE = (TRUTH, "labels?", _MORE_TRUTH, _NAMED_TRUTH)
_USUAL = ("tokens", f"{_LATEX}|{TRUTH}", "labels?|text")
LABELS = (*_USUAL, _MORE_LATEX, _MORE_TRUTH, _NAMED_TRUTH, _READING, *RESPONSE)
_PREDICTIONS = (f"(?=.*token){_READING}", f"(?=.*pred){_READING}", _READING, *_NEUTRAL, *_TRUE)
_REMARKS = "(?:note|comment|remark)s?|mathml"
_NUMBERS = re.compile(r"(?:[\s\d.,%\[\]]|(?<=\d)[eE][-+]?\d)*+|-[\d.,]+|(?i:true|false)")


def is_header(cells: list[str]) -> bool:
    return has_column(cells, *IMAGE, *TASK) and has_column(cells, *LABELS)


def columns_of(sheet: Sheet, predictions: bool) -> list[int | None]:
    """The columns of the name, the transcription, the split and a prediction's confidence."""
    name = sheet.find(*IMAGE, *TASK)
    texts = sheet.find_each(*(*_PREDICTIONS, *RESPONSE) if predictions else LABELS)
    text = next(texts)
    # A column `tokens` often has their number or their ids, and the text stands in another.
    if is_titled(sheet.header[text], ".*token.*") and _has_numbers(sheet, text):
        text = _instead_of_numbers(sheet, text, next(texts, None), predictions)
    if predictions and not is_titled(sheet.header[text], _READING):
        _refuse_a_rival(sheet, text)
    return [name, text, sheet.find(SPLIT), sheet.find("confidence") if predictions else None]


def _has_numbers(sheet: Sheet, at: int) -> bool:
    return all(map(_NUMBERS.fullmatch, sheet.column(at)))


def _instead_of_numbers(sheet: Sheet, numbers: int, other: int | None, predictions: bool) -> int:
    title = sheet.header[numbers]
    if other is not None:
        # The truth never stands in for a prediction, nor the other way round.
        alike = is_titled(title, _READING) == is_titled(sheet.header[other], _READING)
        if alike and not (predictions and is_titled(sheet.header[other], *_TRUE)):
            return other
    if any(re.search(r"\d\d", cell) for cell in sheet.column(numbers)):
        raise InputError(
            f"{sheet.path} has only numbers in its column {title}, as counts or ids would be. Name "
            "the column of formulas latex."
        )
    return numbers


def _refuse_a_rival(sheet: Sheet, text: int) -> None:
    """Refuse to guess between two columns: a copy of the labels would score as all right."""
    chosen = sheet.header[text]
    if is_titled(chosen, "tokens") and has_column(sheet.header, "confidence"):
        return  # as predict writes it
    known = (
        *IMAGE,
        *TASK,
        *_NEUTRAL,
        SPLIT,
        _REMARKS,
        *(() if is_titled(chosen, *_TRUE) else _TRUE),
    )
    for at, title in enumerate(sheet.header):
        if at != text and not is_titled(title, *known) and not _has_numbers(sheet, at):
            raise InputError(
                f"{sheet.path} has the columns {chosen} and {title or at + 1}, and either may hold "
                "the predictions. Name the one that does prediction."
            )
