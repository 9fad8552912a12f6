"""What each column of a candidate sheet holds."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from hmer_pll.core.errors import InputError
from hmer_pll.core.tables.cells import damage, is_missing, unmarked
from hmer_pll.core.tables.sheets import IMAGE_COLUMN, Sheet, find_column, has_column, plain
from hmer_pll.pll.data.formats.class_names import ClassNames

_CANDIDATES = (
    ("candidates", "candidate", "candidatelabels", "candidateset"),
    ("answer", "answers"),
)
_LABEL = (("label", "truelabel", "trueclass"), ("class",), ("truth", "groundtruth", "gt"))
_SPLIT = (("split",),)
_IDS = re.compile(r"|id|index|unnamed:\d+|label+er|annotator")
_REMARKS = re.compile(r"(?:worker|note|remark|comment)s?")
_PERSON = "(?:annotator|label+er|rater|worker|coder|reviewer|judge|voter|expert|person|user)"
_OF_A_PERSON = re.compile(
    rf"{_PERSON}[\s_#.-]*\d+(?:[\s_-]*(?:label|answer))?"
    rf"|{_PERSON}[\s_-]+(?!(?:id|name|time|note|comment|confidence|count)s?$)[^\W_]+"
)
_NUMBERED_ANSWER = re.compile(r"(?:answer|candidate|label|vote|choice|guess)\d+")

_TICKS, _CROSSES = frozenset("✓✔☑✅√"), frozenset("x×✗✘✕✖❌☒")
_YES = _TICKS | _CROSSES | {"true", "yes", "y", "t", "wahr", "ja", "vrai", "oui", "sí", "是"}
_NO = {"false", "no", "n", "f", "falsch", "nein", "faux", "non", "否", "", "-", "☐"}
_FIRST_RELEASES_MARKS = ("true", "yes", "y", "x", "✓", "false", "no", "n")


@dataclass
class Columns:
    image: int
    label: int | None
    split: int | None
    answers: list[int] = field(default_factory=list)  # their cells hold class names
    classes: dict[str, int] = field(default_factory=dict)  # their cells hold marks
    lists: bool = False  # a cell of `answers` is meant to hold several names


def names_its_answers(cells: list[str]) -> bool:
    return has_column(cells, IMAGE_COLUMN) and has_column(cells, _CANDIDATES + _LABEL)


def is_answer(title: str) -> bool:
    """In a table of features, whether this column is none of them."""
    titled = has_column([title], (*_CANDIDATES, *_LABEL, *_SPLIT, ("target",)))
    return titled or bool(
        _OF_A_PERSON.fullmatch(title.casefold()) or _NUMBERED_ANSWER.fullmatch(plain(title))
    )


def columns_of(sheet: Sheet, path: Path, names: ClassNames, as_first_release: bool) -> Columns:
    """Release 0.1.0 knew no labellers' columns, and fewer marks."""
    groups = (IMAGE_COLUMN, _CANDIDATES, _LABEL[: 2 if as_first_release else None], _SPLIT)
    image, answers, label, split = taken = [find_column(sheet.header, g, path) for g in groups]
    assert image is not None
    found = Columns(image, label, split)
    filled = {
        at: {_bare(cells[at]) for _, cells in sheet.rows} - {""}
        for at in range(len(sheet.header))
        if at not in taken
    }
    if answers is not None:
        found.answers, found.lists = [answers], has_column([sheet.header[answers]], _CANDIDATES[:1])
    elif not as_first_release:
        found.answers = _labellers(sheet.header, filled, names.known)
    if not found.answers:
        chosen = _as_first_release if as_first_release else _of_classes
        for at in chosen(sheet, filled):
            if found.classes.setdefault(names.of_title(sheet.header[at]), at) != at:
                raise InputError(f"{path} has two columns {sheet.header[at]}. Give each class one.")
        if len(found.classes) < 2:  # a single one is a remark on the image
            found.classes = {}
    if not (found.answers or found.classes) and label is None:
        raise InputError(
            f"{path} has the columns {', '.join(sheet.header)[:300]}. Name one of them candidates, "
            "or name the labellers' columns annotator_1, annotator_2 and so on, or give each class "
            "a column of 0 and 1."
        )
    return found


def _bare(cell: str) -> str:
    return "" if is_missing(cell) else unmarked(cell).lower().rstrip("\N{VARIATION SELECTOR-16}")


def mark(cell: str, title: str) -> float | None:
    """1 for yes and 0 for no. Any other number, or None, is a fault."""
    bare = _bare(cell)
    if bare in _YES or bare in _NO:
        return bare in _YES
    try:
        return float(bare.replace(",", "."))
    except ValueError:
        return 1 if bare == title.lower() else None


def doubtful_crosses(sheet: Sheet, columns: Columns) -> set[str]:
    """Alone, a cross marks a class. Beside ticks it may as well rule one out."""
    cells = {cells[at] for _, cells in sheet.rows for at in columns.classes.values()}
    ticked = any(_bare(cell) in _TICKS for cell in cells)
    return {cell for cell in cells if ticked and _bare(cell) in _CROSSES}


def _labellers(header: list[str], filled: dict[int, set[str]], known: Collection[str]) -> list[int]:
    people = [at for at in filled if _OF_A_PERSON.fullmatch(header[at].casefold())]
    numbered = [at for at in filled if _NUMBERED_ANSWER.fullmatch(plain(header[at]))]
    # Columns label_0 and label_1 with nothing but 0 and 1 are those of two classes.
    if all(mark(cell, "") in (0, 1) for at in numbered for cell in filled[at]):
        numbered = []
    found = people if people[1:] else numbered
    return found if found[1:] and not all(header[at] in known for at in found) else []


def _of_classes(sheet: Sheet, filled: dict[int, set[str]]) -> list[int]:
    """A column of marks that are not understood is among them, so that its rows are faults."""
    header, marked, others = sheet.header, list[int](), list[int]()
    for at, cells in filled.items():
        title, marks = plain(header[at]), [mark(cell, header[at]) for cell in cells]
        if _REMARKS.fullmatch(title):  # or a class of that name
            marked += [at] * (1 in marks and set(marks) <= {0, 1})
        elif not _IDS.fullmatch(title):
            (marked if not cells or set(marks) != {None} else others).append(at)
    if not marked:
        return []
    amid = [at for at in others if marked[0] < at < marked[-1]]
    return sorted({*marked, *amid, *(at for at in others if _has_marks(sheet, at, filled[at]))})


def _has_marks(sheet: Sheet, at: int, filled: set[str]) -> bool:
    """A few signs, or one word that only some rows have."""
    if len(filled) == 1 and not all(cells[at] for _, cells in sheet.rows):
        return True
    return len(filled) <= 3 and all(len(cell) <= 3 or damage(cell.upper()) for cell in filled)


def _as_first_release(sheet: Sheet, filled: dict[int, set[str]]) -> list[int]:
    def is_mark(cell: str) -> bool:
        return cell in _FIRST_RELEASES_MARKS or bool(re.fullmatch(r"[-+]?[\d.,]+(e[-+]\d+)?", cell))

    return [
        at
        for at, cells in filled.items()
        if not re.fullmatch("|id|index|label+er|annotator|worker|notes?", plain(sheet.header[at]))
        and (not cells or any(map(is_mark, cells)))
    ]
