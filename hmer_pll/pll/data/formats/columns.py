"""What each column of a sheet of candidates holds."""

import re
from collections.abc import Collection, Sequence
from typing import ClassVar

from hmer_pll.core.errors import InputError
from hmer_pll.core.review.label_file import Cells
from hmer_pll.core.tables.cells import damage, is_missing, unmarked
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
from hmer_pll.pll.data.formats.class_names import ClassNames

_LISTS = "candidates?|candidatelabels|candidateset"
CANDIDATES = (_LISTS, "answers?")
_LABEL = ("label|truelabel|trueclass", "class", TRUTH)
_IDS = r"|id|index|unnamed:\d+|label+er|annotator"
_REMARKS = "(?:worker|note|remark|comment)s?"
_NUMBERED_ANSWER = r"(?:answer|candidate|label|vote|choice|guess)\d+"
_PERSON = "(?:annotator|label+er|rater|worker|coder|reviewer|judge|voter|expert|person|user)"
_WORKER = f"(?:assignment:)?{_PERSON}(?:id|name)?"
_OF_A_PERSON = re.compile(
    rf"{_PERSON}[\s_#.-]*\d+(?:[\s_-]*(?:label|answer))?"
    rf"|{_PERSON}[\s_-]+(?!(?:id|name|time|note|comment|confidence|count)s?$)[^\W_]+"
)

_TICKS, _CROSSES = frozenset("✓✔☑✅√"), frozenset("x×✗✘✕✖❌☒")
_YES = _TICKS | _CROSSES | {"true", "yes", "y", "t", "wahr", "ja", "vrai", "oui", "sí", "是"}
_NO = {"false", "no", "n", "f", "falsch", "nein", "faux", "non", "否", "", "-", "☐"}


def names_its_answers(cells: list[str]) -> bool:
    return has_column(cells, *IMAGE, *TASK) and has_column(cells, *CANDIDATES, *_LABEL)


def is_answer(title: str) -> bool:
    """Whether this column of a table of features holds answers, and is no feature."""
    titled = is_titled(title, *CANDIDATES, *_LABEL, SPLIT, "target", _NUMBERED_ANSWER)
    return titled or bool(_OF_A_PERSON.fullmatch(title.casefold()))


class Columns:
    """A sheet's columns. The cells of `answers` hold class names, and those of `classes` marks.

    `known` has the classes of a model that exists already, and `listed` those of `data.classes`.
    """

    label_titles: ClassVar[tuple[str, ...]] = _LABEL
    naming: ClassVar[type[ClassNames]] = ClassNames
    strict: ClassVar[bool] = True  # whether true labels, and names with spaces, may be slips

    def __init__(self, sheet: Sheet, known: Collection[str], listed: Collection[str]) -> None:
        self.sheet, self.names = sheet, self.naming(frozenset({*known, *listed}))
        self.lines: dict[str, list[int]] = {}  # of each image's rows, once they are matched
        self.image, answers = self.of_images_and_answers()
        self.label = next((at for at in sheet.find_each(*self.label_titles) if at != answers), None)
        self.split = sheet.find(SPLIT)
        taken = self.image, answers, self.label, self.split
        others = (at for at in range(len(sheet.header)) if at not in taken)
        self.filled = {at: set(map(_bare, sheet.column(at))) - {""} for at in others}
        self.answers = self.of_labellers() if answers is None else [answers]
        # Whether a cell of `answers` is meant to hold several names.
        self.lists = has_column(sheet.header, _LISTS)
        if listed and not self.answers:
            marked = [at for at in self.filled if self.names.of_title(sheet.header[at]) in listed]
            self.answers = [] if marked else self._with_only(listed)
        else:
            marked = [] if self.answers else self.of_marks()
        self.classes = self._by_class(marked)
        if not self.give_candidates and self.label is None:
            raise InputError(
                f"{sheet.path} has the columns {', '.join(sheet.header)[:300]}. Name one of them "
                "candidates, or name the labellers' columns annotator_1, annotator_2 and so on, or "
                "give each class a column of 0 and 1."
            )

    @property
    def give_candidates(self) -> bool:
        return bool(self.answers or self.classes)

    def cells(self, separator: str, places: Sequence[int]) -> Cells:
        """Where the answers stand in their file, in which `places` are those of these columns."""
        answers = [places[at] for at in self.answers]
        marks = {name: places[at] for name, at in self.classes.items()}
        return Cells(separator=separator, lines=self.lines, answers=answers, marks=marks)

    def of_images_and_answers(self) -> tuple[int | None, int | None]:
        """Those two columns. In a crowd's file, `id` is the row's own and `label` is a worker's."""
        sheet, answers = self.sheet, self.sheet.find(*CANDIDATES)
        if not has_column(sheet.header, _WORKER):
            return sheet.find(*IMAGE, *TASK), answers
        image = sheet.find(*IMAGE[:3], *TASK, *IMAGE)
        repeated = image is not None and len(set(sheet.column(image))) < len(sheet.rows)
        said = sheet.find(*CANDIDATES, *RESPONSE, *_LABEL if repeated else ())
        # Beside a column for each class, a label is the true one.
        is_a_title = said is not None and not set(sheet.header).isdisjoint(sheet.column(said))
        return image, answers if is_a_title else said

    def _with_only(self, classes: Collection[str]) -> list[int]:
        """The columns that hold nothing but these classes, and so are labellers'."""
        named = {at: {*map(self.names.one, self.sheet.column(at))} - {""} for at in self.filled}
        return [at for at, names in named.items() if names and names.issubset(classes)]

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
