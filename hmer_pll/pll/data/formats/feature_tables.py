"""Reading rows of numbers with their answers: from a sheet, or from NumPy's or MATLAB's files."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from hmer_pll.core.errors import Fault, InputError, refuse_faults
from hmer_pll.core.io.text import Lines
from hmer_pll.core.review.label_file import LabelFile, label_file
from hmer_pll.core.tables.columns import Sheet, is_titled, picked
from hmer_pll.core.tables.sheets import read_numbers, read_sheet, read_table
from hmer_pll.pll.data.formats.answers import Answer, as_tensors
from hmer_pll.pll.data.formats.columns import is_answer
from hmer_pll.pll.data.formats.label_rules import Rules
from hmer_pll.pll.data.formats.leaks import leaking_columns
from hmer_pll.pll.data.formats.matrices import Matrices, arrays_in, has_arrays, oriented
from hmer_pll.pll.data.images import ImageSet

_BYTES_IN_A_PAGE = 50 * 10**6


@dataclass(frozen=True)
class Table:
    path: Path
    columns: list[str]  # the features' titles, if the file has any
    rows: NDArray[np.float64]  # (samples, features)
    answers: list[Answer]  # one a row
    every_class: list[str]  # where the file has a column for each
    label_file: LabelFile | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, kept: Sequence[bool]) -> "Table":
        answers = list(compress(self.answers, kept))
        return replace(self, rows=self.rows[np.array(kept, bool)], answers=answers)

    def in_order(self, columns: list[str], width: int) -> "Table":
        """The table with the features that a model has learnt from, in their order."""
        if self.columns and columns and self.columns != columns:
            if missing := [title for title in columns if title not in self.columns]:
                raise InputError(f"{self.path} has no column {missing[0]}, which the model needs.")
            return replace(self, rows=self.rows[:, [self.columns.index(c) for c in columns]])
        if self.rows.shape[1] != width:
            raise InputError(f"{self.path} has {self.rows.shape[1]} features, and not {width}.")
        return self

    def sound(self, faults: list[Fault], learnt: bool) -> "Table":
        """The table without its faulty rows. In one that is `learnt` from, each needs an answer."""
        given, kept = any(answer.candidates for answer in self.answers), []
        listed = {(fault.file, fault.line) for fault in faults if fault.line}
        for row, answer in zip(self.rows, self.answers, strict=True):
            answered, problem = answer.candidates if given else answer.label, ""
            if bad := np.flatnonzero(~(abs(row) < np.finfo(np.float32).max)).tolist():
                title = self.columns[bad[0]] if self.columns else f"number {bad[0] + 1}"
                problem = f"has no finite number as its feature {title}"
            elif learnt and answer.split != "test" and not answered:
                problem = "has no candidates" if given else "has neither candidates nor a label"
            kept.append(not problem)
            if problem and (answer.file, answer.line) not in listed:
                faults.append(answer.fault(f"{answer.image} {problem}"))
        return self.where(kept)

    def refuse_leaks(self, classes: list[str], trusted: Collection[str]) -> None:
        """Refuse features that give the answers away, but for those with the `trusted` titles."""
        titles = self.columns or [str(at + 1) for at in range(self.rows.shape[1])]
        tried = [at for at, title in enumerate(titles) if title not in trusted]
        labels, votes = as_tensors(self.answers, classes)
        answers = {"label": labels.numpy()[:, None] == np.arange(len(classes))}
        answers |= {} if votes is None else {"candidates": votes.numpy() > 0}
        for what, marks in answers.items():
            if found := leaking_columns(self.rows[:, tried], marks):
                named = ",".join(titles[tried[at]] for at in found)
                raise InputError(
                    f"{self.path} gives each row's {what} away in the feature {named}, so a model "
                    "would only learn to copy that. Delete it. If it is measured, and new rows "
                    f"will have it too, set data.trusted_features=[{named}]."
                )

    def as_set(self, classes: list[str]) -> ImageSet:
        names = [answer.image for answer in self.answers]
        rows = torch.tensor(self.rows, dtype=torch.float32)
        return ImageSet.of_rows(names, rows, *as_tensors(self.answers, classes))


@dataclass
class _Contents:
    """What one file holds."""

    arrays: Matrices
    answers: Sheet | None = None  # the columns that are no features
    titles: list[str] = field(default_factory=list)  # of the features
    names: list[str] = field(default_factory=list)  # of the rows
    separator: str = ""
    places: list[int] = field(default_factory=list)  # of the columns of `answers`, in the file


def read_features(
    features: Path,
    candidates: Path | None,
    encoding: str,
    faults: list[Fault],
    rules: Rules,
    known: list[str],
    listed: list[str],
) -> Table:
    """The rows of one file, or of two. `known` and `listed` are classes, as for `from_sheet`."""
    own = _contents(features, "features", encoding, faults, rules)
    apart = _contents(candidates, "candidates", encoding, faults, rules) if candidates else own
    source = candidates or features
    if apart.names and not own.names:
        raise InputError(
            f"{candidates} names its rows, and {features} does not. Give both a column name, or "
            "neither, so that they are matched by their order."
        )
    if candidates:
        own.arrays.pop("candidates", None)  # the named file takes their place
    samples = None if has_arrays(features) else len(own.arrays["features"])
    found = oriented(own.arrays | apart.arrays, source, samples)
    names = own.names or _numbered(len(found["features"]))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{features} has two rows {repeated[0]}. Give each its own name.")
    said: dict[str, Answer] = {}
    answering, file = apart if apart.answers else own, None
    if (sheet := answering.answers) and sheet.header:
        if len(keys := answering.names or names) != len(sheet.rows):
            raise InputError(f"{source} has {len(sheet.rows)} rows, and {features} {len(names)}.")
        rows = [(line, [key, *cells]) for key, (line, cells) in zip(keys, sheet.rows, strict=True)]
        sheet = Sheet(source, ["image", *sheet.header], rows)
        given, columns = rules.from_sheet(source, sheet, names, "train", faults, known, listed)
        # A row whose answer has a fault keeps its line, so that it is not listed a second time.
        said = {n: Answer(source, lines[0], n, "train") for n, lines in columns.lines.items()}
        said |= {answer.image: answer for answer in given}
        is_own = answering is apart and columns.give_candidates
        if is_own and source.stat().st_size <= _BYTES_IN_A_PAGE:
            cells = columns.cells(answering.separator, [0, *answering.places])
            file = label_file(source, encoding, [cells])
    answers = [said.get(name) or Answer(source, None, name, "train") for name in names]
    classes = _from_matrices(found, answers, source)
    values = found["features"].astype(np.float64, "C")
    return Table(features, own.titles, values, answers, classes, file)


def _numbered(rows: int) -> list[str]:
    return [f"row_{row:0{len(str(rows))}}" for row in range(1, rows + 1)]


def _contents(path: Path, role: str, encoding: str, faults: list[Fault], rules: Rules) -> _Contents:
    if has_arrays(path):
        return _Contents(arrays_in(path, role))
    lines = read_table(path, encoding)
    if len(lines) < 2 or not (sheet := _sheet(path, lines, faults)).rows:
        refuse_faults(faults, f"No row of {path} is sound.")
        raise InputError(f"{path} has no rows.")
    if not any(header := sheet.header):
        return _Contents({role: np.array(rules.numbers(sheet, range(len(header)))).T})
    naming = sheet.find(*rules.row_names)
    first = 1 if is_titled(header[0], "|index|unnamed:0") else 0  # pandas numbers its rows
    rest = [at for at in range(first, len(header)) if at != naming]
    said = [at for at in rest if role == "candidates" or is_answer(header[at])]
    numbers = [at for at in rest if at not in said]
    if role == "features" and not numbers:
        raise InputError(f"{path} has no column of numbers beside its names and answers.")
    titles = ["label" if is_titled(title, "target") else title for title in picked(header, *said)]
    return _Contents(
        {role: np.array(rules.numbers(sheet, numbers)).T} if numbers else {},
        Sheet(path, titles, [(line, picked(cells, *said)) for line, cells in sheet.rows]),
        picked(header, *numbers),
        [] if naming is None else sheet.column(naming),
        sheet.separator,
        said,
    )


def _sheet(path: Path, lines: Lines, faults: list[Fault]) -> Sheet:
    """The table. In a single column of answers, a bar joins classes and parts no cells."""
    wider: list[Fault] = []
    single = read_sheet(path, lines, lambda row: len(row) == 1 and is_answer(row[0]), wider)
    if single and not wider and not any(re.match(r"[^\[({]*[,;]", c) for c in single.column(0)):
        return single
    return read_numbers(path, lines, faults)


def _from_matrices(found: Matrices, answers: list[Answer], path: Path) -> list[str]:
    """Writes the marks into the answers. Returns the classes, counted as the file's maker does."""
    first, classes = int(path.suffix.lower() == ".mat"), []
    for role in ("candidates", "labels"):
        if (marks := found.get(role)) is None:
            continue
        if marks.shape[1] == 1 and role == "labels":
            for answer, (label,) in zip(answers, marks, strict=True):
                answer.label = f"{label:.0f}" if np.isfinite(label) else ""
            continue
        if not np.isin(marks, (-1, 0, 1)).all() or marks.shape[1] == 1:
            raise InputError(f"{path}: its {role} must have a 0 or 1 for each sample and class.")
        classes = [str(first + column) for column in range(marks.shape[1])]
        for answer, row in zip(answers, marks, strict=True):
            named = list(compress(classes, row == 1))
            if role == "candidates":
                answer.candidates = Counter(named)
            else:
                answer.label = named[0] if len(named) == 1 else ""
    if classes and (foreign := {answer.label for answer in answers} - {"", *classes}):
        raise InputError(
            f"{path} has the true label {min(foreign)}, and its columns stand for the classes "
            f"{classes[0]} to {classes[-1]}. Count them in the same way."
        )
    return classes
