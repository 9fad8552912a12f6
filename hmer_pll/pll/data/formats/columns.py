"""What each column of a sheet of candidates holds."""

import re
from typing import ClassVar

from hmer_pll.core.errors import InputError
from hmer_pll.core.tables.cells import damage, is_missing, unmarked
from hmer_pll.core.tables.columns import IMAGE, SPLIT, TRUTH, Sheet, has_column, is_titled
from hmer_pll.pll.data.formats.class_names import ClassNames

_LISTS = "candidates?|candidatelabels|candidateset"
_CANDIDATES = (_LISTS, "answers?")
_LABEL = ("label|truelabel|trueclass", "class", TRUTH)
_IDS = r"|id|index|unnamed:\d+|label+er|annotator"
_REMARKS = "(?:worker|note|remark|comment)s?"
_NUMBERED_ANSWER = r"(?:answer|candidate|label|vote|choice|guess)\d+"
_PERSON = "(?:annotator|label+er|rater|worker|coder|reviewer|judge|voter|expert|person|user)"
_OF_A_PERSON = re.compile(
    rf"{_PERSON}[\s_#.-]*\d+(?:[\s_-]*(?:label|answer))?"
    rf"|{_PERSON}[\s_-]+(?!(?:id|name|time|note|comment|confidence|count)s?$)[^\W_]+"
)

_TICKS, _CROSSES = frozenset("✓✔☑✅√"), frozenset("x×✗✘✕✖❌☒")
_YES = _TICKS | _CROSSES | {"true", "yes", "y", "t", "wahr", "ja", "vrai", "oui", "sí", "是"}
_NO = {"false", "no", "n", "f", "falsch", "nein", "faux", "non", "否", "", "-", "☐"}


def names_its_answers(cells: list[str]) -> bool:
    return has_column(cells, *IMAGE) and has_column(cells, *_CANDIDATES, *_LABEL)


def is_answer(title: str) -> bool:
    """Whether this column of a table of features holds answers, and is no feature."""
    titled = is_titled(title, *_CANDIDATES, *_LABEL, SPLIT, "target", _NUMBERED_ANSWER)
    return titled or bool(_OF_A_PERSON.fullmatch(title.casefold()))


class Columns:
    """A sheet's columns. The cells of `answers` hold class names, and those of `classes` marks."""

    label_titles: ClassVar[tuple[str, ...]] = _LABEL

    def __init__(self, sheet: Sheet, names: ClassNames) -> None:
        self.sheet, self.names = sheet, names
        taken = [sheet.find(*titles) for titles in (IMAGE, _CANDIDATES, self.label_titles, [SPLIT])]
        self.image, answers, self.label, self.split = taken
        others = (at for at in range(len(sheet.header)) if at not in taken)
        self.filled = {at: set(map(_bare, sheet.column(at))) - {""} for at in others}
        self.answers = self.of_labellers() if answers is None else [answers]
        # Whether a cell of `answers` is meant to hold several names.
        self.lists = has_column(sheet.header, _LISTS)
        self.classes = {} if self.answers else self._by_class(self.of_marks())
        if not self.give_candidates and self.label is None:
            raise InputError(
                f"{sheet.path} has the columns {', '.join(sheet.header)[:300]}. Name one of them "
                "candidates, or name the labellers' columns annotator_1, annotator_2 and so on, or "
                "give each class a column of 0 and 1."
            )

    @property
    def give_candidates(self) -> bool:
        return bool(self.answers or self.classes)

    def of_labellers(self) -> list[int]:
        header, filled = self.sheet.header, self.filled
        people = [at for at in filled if _OF_A_PERSON.fullmatch(header[at].casefold())]
        numbered = [at for at in filled if is_titled(header[at], _NUMBERED_ANSWER)]
        # Columns label_0 and label_1 with nothing but 0 and 1 are those of two classes.
        if all(mark(cell, "") in (0, 1) for at in numbered for cell in filled[at]):
            numbered = []
        found = people if people[1:] else numbered
        are_classes = self.names.known.issuperset(header[at] for at in found)
        return found if found[1:] and not are_classes else []

    def of_marks(self) -> list[int]:
        """The classes' columns, also those with unknown marks, so that their rows are faults."""
        marked, others = list[int](), list[int]()
        for at, cells in self.filled.items():
            title = self.sheet.header[at]
            marks = {mark(cell, title) for cell in cells}
            if is_titled(title, _REMARKS):
                if 1 in marks and marks <= {0, 1}:  # a class of that name
                    marked.append(at)
            elif not is_titled(title, _IDS):
                (others if marks == {None} else marked).append(at)
        if marked:
            marked += [at for at in others if marked[0] < at < marked[-1] or self._has_signs(at)]
        return sorted(marked)

    def _has_signs(self, at: int) -> bool:
        """Whether a column has a few short signs, or one word that only some rows have."""
        filled = self.filled[at]
        if len(filled) == 1 and not all(self.sheet.column(at)):
            return True
        return len(filled) <= 3 and all(len(cell) <= 3 or damage(cell.upper()) for cell in filled)

    def _by_class(self, columns: list[int]) -> dict[str, int]:
        classes: dict[str, int] = {}
        for at in columns:
            if classes.setdefault(self.names.of_title(title := self.sheet.header[at]), at) != at:
                raise InputError(f"{self.sheet.path} has two columns {title}. Give each class one.")
        return classes if len(classes) > 1 else {}  # a single one is a remark on the image

    def doubtful_crosses(self) -> set[str]:
        """The crosses that stand beside ticks, where they may as well rule a class out."""
        cells = {cell for at in self.classes.values() for cell in self.sheet.column(at)}
        ticked = any(_bare(cell) in _TICKS for cell in cells)
        return {cell for cell in cells if ticked and _bare(cell) in _CROSSES}


def _bare(cell: str) -> str:
    return "" if is_missing(cell) else unmarked(cell).lower().rstrip("\N{VARIATION SELECTOR-16}")


def mark(cell: str, title: str) -> float | None:
    """A cell's mark: 1 for yes and 0 for no. Any other number, or None, is a fault."""
    bare = _bare(cell)
    if bare in _YES or bare in _NO:
        return bare in _YES
    try:
        return float(bare.replace(",", "."))
    except ValueError:
        return 1 if bare == title.lower() else None
