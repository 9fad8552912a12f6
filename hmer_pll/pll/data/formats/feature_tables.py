"""Reading rows of numbers with their answers: from a sheet, or from NumPy's or MATLAB's files."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from hmer_pll.core.errors import Fault, InputError
from hmer_pll.core.tables.sheets import (
    IMAGE_COLUMN,
    Sheet,
    find_column,
    plain,
    read_sheet,
    read_table,
)
from hmer_pll.pll.data.formats import matrices
from hmer_pll.pll.data.formats.answers import Answer, as_tensors, from_sheet
from hmer_pll.pll.data.formats.columns import is_answer
from hmer_pll.pll.data.images import ImageSet

_ROW_NUMBERS = re.compile(r"|index|unnamed:0")


@dataclass(frozen=True)
class Table:
    path: Path
    columns: list[str]  # the features' titles, if the file has any
    rows: NDArray[np.float64]  # (samples, features)
    answers: list[Answer]  # one a row
    every_class: list[str]  # where the file has a column for each

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, kept: Sequence[bool]) -> "Table":
        answers = list(compress(self.answers, kept))
        return replace(self, rows=self.rows[np.array(kept, bool)], answers=answers)

    def classes(self, other: "Table | None") -> list[str]:
        answers = self.answers + (other.answers if other else [])
        return self.every_class or sorted({n for a in answers for n in a.candidates or [a.label]})

    def in_order(self, columns: list[str], width: int) -> "Table":
        """With the features that a model has learnt from."""
        if self.columns and columns and self.columns != columns:
            if missing := [title for title in columns if title not in self.columns]:
                raise InputError(f"{self.path} has no column {missing[0]}, which the model needs.")
            return replace(self, rows=self.rows[:, [self.columns.index(c) for c in columns]])
        if self.rows.shape[1] != width:
            raise InputError(f"{self.path} has {self.rows.shape[1]} features, and not {width}.")
        return self

    def sound(self, faults: list[Fault], learnt: bool) -> "Table":
        """Without the rows that have a fault. One that is `learnt` from needs an answer."""
        given, kept = any(answer.candidates for answer in self.answers), []
        for row, answer in zip(self.rows, self.answers, strict=True):
            problem = ""
            if bad := np.flatnonzero(~(abs(row) < np.finfo(np.float32).max)).tolist():
                title = self.columns[bad[0]] if self.columns else f"number {bad[0] + 1}"
                problem = f"has no finite number as its feature {title}"
            elif learnt and answer.split != "test" and not (answer.candidates or answer.label):
                problem = "has no candidates" if given else "has neither candidates nor a label"
            elif learnt and answer.split != "test" and given and not answer.candidates:
                problem = "has no candidates"
            kept.append(not problem)
            faults += [answer.fault(f"{answer.image} {problem}")] * bool(problem)
        return self.where(kept)

    def as_set(self, classes: list[str]) -> ImageSet:
        names = [answer.image for answer in self.answers]
        rows = torch.tensor(self.rows, dtype=torch.float32)
        return ImageSet.of_rows(names, rows, *as_tensors(self.answers, classes))


def read_features(
    features: Path, candidates: Path | None, encoding: str, faults: list[Fault], known: list[str]
) -> Table:
    """`known` has the classes of a model that exists already."""
    arrays, sheet, titles, names = _parts(features, "features", encoding, faults)
    source = candidates or features
    if candidates:
        if "candidates" in arrays or (sheet and any(map(is_answer, sheet.header[1:]))):
            arrays.pop("candidates", None)  # the named file takes their place
        others, own, _, keys = _parts(candidates, "candidates", encoding, faults)
        arrays, sheet = arrays | others, _joined(own, sheet) if own and not keys else own or sheet
        if own and keys and not names:
            raise InputError(
                f"{candidates} names its rows, and {features} does not. Give both a column name, "
                "or neither, so that they are matched by their order."
            )
    samples = len(arrays["features"]) if titles or not _is_arrays(features) else None
    found = matrices.oriented(arrays, source, samples)
    names = names or _numbered(len(found.features))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{features} has two rows {repeated[0]}. Give each its own name.")
    answers = [Answer(source, None, name, "train") for name in names]
    if sheet and sheet.header[1:]:
        if sheet.header[0] == "" and len(sheet.rows) != len(names):
            raise InputError(f"{source} has {len(sheet.rows)} rows, and {features} {len(names)}.")
        titled = Sheet(["image", *sheet.header[1:]], sheet.rows)
        said = {a.image: a for a in from_sheet(source, titled, names, "train", faults, known)[0]}
        answers = [said.get(answer.image, answer) for answer in answers]
    classes = _from_matrices(found, answers, source)
    return Table(features, titles, found.features.astype(np.float64), answers, classes)


def _is_arrays(path: Path) -> bool:
    return path.suffix.lower() in matrices.SUFFIXES


def _numbered(rows: int) -> list[str]:
    return [f"row_{row:0{len(str(rows))}}" for row in range(1, rows + 1)]


def _joined(answers: Sheet, of_features: Sheet | None) -> Sheet:
    """Rows with no names of their own take those of the features, by their order."""
    if not of_features or len(of_features.rows) != len(answers.rows):
        return answers
    pairs = zip(answers.rows, of_features.rows, strict=True)
    return Sheet(answers.header, [(n, [named[0], *cells[1:]]) for (n, cells), (_, named) in pairs])


def _parts(
    path: Path, role: str, encoding: str, faults: list[Fault]
) -> tuple[dict[str, NDArray[Any]], Sheet | None, list[str], list[str]]:
    """Its arrays; its answers, with the names in front; its features' titles; its rows' names."""
    if _is_arrays(path):
        return matrices.arrays_in(path, role), None, [], []
    lines = read_table(path, encoding)
    if len(lines) < 2:
        raise InputError(f"{path} has no rows.")
    lines = lines if re.search("[\t;,|]", lines[0][1]) else [(n, _tabbed(t)) for n, t in lines]
    sheet = read_sheet(path, lines, lambda cells: len(cells) > 1, faults)
    sheet = sheet or Sheet([lines[0][1].strip()], [(n, [text.strip()]) for n, text in lines[1:]])
    point = "," if ";" in lines[0][1] else "."  # where semicolons part the cells
    header, counted = sheet.header, list(map(str, range(len(sheet.header))))
    if header != counted and not np.isnan([_number(cell, point) for cell in header]).any():
        cells = [header, *(cells for _, cells in sheet.rows)]  # it has no header
        return {role: np.array([[_number(c, point) for c in row] for row in cells])}, None, [], []
    numbering = [at for at, title in enumerate(header[:1]) if _ROW_NUMBERS.fullmatch(plain(title))]
    naming = find_column(header, IMAGE_COLUMN, path)
    names = [] if naming is None else [cells[naming] for _, cells in sheet.rows]
    rest = [at for at in range(len(header)) if at not in (naming, *numbering)]
    said = [at for at in rest if role == "candidates" or is_answer(header[at])]
    numbers = [at for at in rest if at not in said]
    titles = ["label" if plain(header[at]) == "target" else header[at] for at in said]
    keyed = zip(names or _numbered(len(sheet.rows)), sheet.rows, strict=True)
    rows = [(line, [name, *(cells[at] for at in said)]) for name, (line, cells) in keyed]
    table = np.array([[_number(cells[at], point) for at in numbers] for _, cells in sheet.rows])
    if role == "features" and not table.size:
        raise InputError(f"{path} has no column of numbers beside its names and answers.")
    answers = Sheet(["name" * bool(names), *titles], rows)
    return {role: table} if numbers else {}, answers, [header[at] for at in numbers], names


def _tabbed(text: str) -> str:
    """NumPy's `savetxt` parts numbers with spaces."""
    return text if np.isnan(_number(text.split()[0], ".")) else "\t".join(text.split())


def _number(cell: str, point: str) -> float:
    try:
        return float({"true": 1, "false": 0}.get(cell.lower(), cell.replace(point, ".")))
    except ValueError:
        return np.nan


def _from_matrices(found: matrices.Matrices, answers: list[Answer], path: Path) -> list[str]:
    """Writes the marks into the answers. Returns the classes, counted as the file's maker does."""
    first, classes = int(path.suffix.lower() == ".mat"), []
    for role, marks in (("candidates", found.candidates), ("labels", found.labels)):
        if marks is None:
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
