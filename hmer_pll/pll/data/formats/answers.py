"""What users say of their images: a sheet of candidates in any form, or a folder a class."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from hmer_pll.core.errors import Fault, InputError
from hmer_pll.core.io.names import NameIndex, split_named
from hmer_pll.core.tables.cells import damage, is_missing, unmarked
from hmer_pll.core.tables.columns import IMAGE, TASK, Row, Sheet, has_column, picked
from hmer_pll.core.tables.sheets import read_sheet, read_table
from hmer_pll.pll.data.formats.class_names import CellError, tidied
from hmer_pll.pll.data.formats.columns import Columns, mark, names_its_answers
from hmer_pll.pll.data.formats.doubtful_marks import refuse_doubtful_marks
from hmer_pll.pll.data.images import FOREIGN_LABEL, NO_LABEL


@dataclass(slots=True)
class Answer:
    """All that is said of one image."""

    file: Path
    line: int | None
    image: str
    split: str
    label: str = ""
    candidates: Counter[str] = field(default_factory=Counter)  # with each one's votes

    def fault(self, message: str) -> Fault:
        return Fault(self.file, self.line, message)


def from_folders(folder: Path, images: list[str], split: str, faults: list[Fault]) -> list[Answer]:
    """The answers of images that lie in `CLASS/`, or in `SPLIT/CLASS/`."""
    paths = [image.split("/") for image in images]
    has_splits = any(len(path) > 2 and split_named(path[0]) for path in paths)
    if all(len(path) < 2 for path in paths):
        raise InputError(
            f"{folder} has no folder a class. Name a CSV of candidates: data.candidates=FILE."
        )
    answers = []
    for image, path in zip(images, paths, strict=True):
        own = split_named(path.pop(0)) if has_splits else split
        if own is None or len(path) < 2:
            expected = "train/CLASS/, val/CLASS/ or test/CLASS/" if has_splits else "CLASS/"
            faults.append(Fault(folder / image, None, f"it is not in a folder {expected}"))
        else:
            answers.append(Answer(folder / image, None, image, own, tidied(path[0])))
    return answers


def read_answers(path: Path, encoding: str, faults: list[Fault]) -> Sheet:
    lines = read_table(path, encoding)
    for is_header in (
        names_its_answers,
        lambda row: has_column(row, *IMAGE, *TASK) and len(row) > 1,
    ):
        if sheet := read_sheet(path, lines, is_header, faults):
            return sheet
    raise InputError(
        f"{path} has no header. It needs the columns image and candidates, or image and one 0/1 "
        "column a class."
    )


def from_sheet(
    path: Path,
    sheet: Sheet,
    images: list[str],
    split: str,
    faults: list[Fault],
    known: Collection[str] = (),
    listed: Collection[str] = (),
    kind: type[Columns] = Columns,
) -> tuple[list[Answer], Columns]:
    """One answer an image, and the columns in which they stand."""
    columns = kind(sheet, known, listed)
    if not columns.names.known and split != "test":
        refuse_doubtful_marks(columns)
    answers = _answers_of(columns, images, split, faults)
    if columns.strict:
        _refuse_foreign_labels(path, answers)
    return _without_slips(answers, columns, faults), columns


def classes_of(answers: Iterable[Answer], listed: Collection[str]) -> list[str]:
    """The classes to learn. Where candidates are given, no true label has a say in them."""
    found = {name: answer for answer in answers for name in answer.candidates or [answer.label]}
    if listed and (others := found.keys() - listed):
        raise InputError(f"{found[min(others)].fault(min(others))} is not among data.classes.")
    if len(found) == 1:
        raise InputError(f"The only class is {min(found)}. Join a sample's candidates with |.")
    return sorted(found)


def as_tensors(answers: Sequence[Answer], classes: list[str]) -> tuple[Tensor, Tensor | None]:
    """The labels, and the votes (samples, classes) if there are any."""
    ids = {name: index for index, name in enumerate(classes)}
    labels = [ids.get(a.label, FOREIGN_LABEL) if a.label else NO_LABEL for a in answers]
    votes = np.zeros((len(answers), len(classes)), np.int16)
    for row, answer in zip(votes, answers, strict=True):
        for name in answer.candidates.keys() & ids.keys():
            row[ids[name]] = min(answer.candidates[name], np.iinfo(np.int16).max)
    given = any(answer.candidates for answer in answers)
    return torch.tensor(labels, dtype=torch.long), torch.from_numpy(votes) if given else None


def _answers_of(
    columns: Columns, images: list[str], split: str, faults: list[Fault]
) -> list[Answer]:
    """What a sheet's rows say of each image. Where an image has several, `columns` is corrected."""
    named = _of_images(columns, images, faults)
    columns.lines = {image: [line for line, _ in rows] for image, rows in named.items()}
    if any(rows[1:] for rows in named.values()):
        columns.lists = False
        # An image has one true label, so these are labellers' answers.
        if columns.label is not None and not columns.give_candidates:
            columns.answers, columns.label = [columns.label], None
    crosses, merged = columns.doubtful_crosses(), []
    for image, rows in sorted(named.items()):
        said = []
        for line, cells in rows:
            try:
                said.append(_answer(line, cells, columns, split, crosses))
            except CellError as error:
                faults.append(Fault(columns.sheet.path, line, str(error)))
        if said and (answer := _merged(image, said, faults)):
            merged.append(answer)
    return merged


def _of_images(columns: Columns, images: list[str], faults: list[Fault]) -> dict[str, list[Row]]:
    """The rows that name each image."""
    index, rows, path = NameIndex(images), defaultdict(list), columns.sheet.path
    for line, cells in columns.sheet.rows:
        name = unmarked(*picked(cells, columns.image))
        if len(found := index.find(name)) == 1:
            rows[found[0]].append((line, cells))
        elif found:
            faults.append(Fault(path, line, f"{name} may be the image {' or '.join(found[:3])}"))
        else:
            problem = f"there is no image {name}" if name else "the image's name is missing"
            faults.append(Fault(path, line, damage(name) or problem))
    return rows


def _answer(line: int, cells: list[str], columns: Columns, usual: str, crosses: set[str]) -> Answer:
    chosen = Counter(name for at in columns.answers for name in columns.names.several(cells[at]))
    for name, at in columns.classes.items():
        if cells[at] in crosses:
            raise CellError(f"beside ticks, its cross for {name} may mean yes or no; write 1 or 0")
        if (marked := mark(cells[at], name)) not in (0, 1):
            problem = f"its column {name} is neither 0 nor 1; if that is no class, name it notes"
            raise CellError(damage(cells[at]) or problem)
        if marked:
            chosen[name] += 1
    image, label, split = picked(cells, columns.image, columns.label, columns.split)
    if (own := split_named(split) if split and not is_missing(split) else usual) is None:
        raise CellError(f"its split is {split}, not train, val or test")
    return Answer(columns.sheet.path, line, image, own, columns.names.label(label), chosen)


def _merged(image: str, rows: list[Answer], faults: list[Fault]) -> Answer | None:
    """All the labellers' answers for an image as one, unless they contradict each other."""
    first = rows[0]
    for row in rows[1:]:
        labels = {first.label, row.label} - {""}
        if row.split != first.split or len(labels) > 1:
            differing = "label" if row.split == first.split else "split"
            faults.append(row.fault(f"{row.image} has another {differing} on line {first.line}"))
            return None
        first.label = first.label or row.label
        first.candidates += row.candidates
    first.image = image
    return first


def _refuse_foreign_labels(path: Path, answers: list[Answer]) -> None:
    """Refuse true labels that are no classes, as numbers beside names: accuracy would be 0."""
    labelled = [answer for answer in answers if answer.label and answer.candidates]
    classes = {name for answer in answers for name in answer.candidates}
    if labelled[1:] and not any(answer.label in classes for answer in labelled):
        raise InputError(
            f"No true label of {path} is one of its classes: the first is {labelled[0].label}, and "
            f"the classes are {', '.join(sorted(classes)[:5])}. Write both in one way. If those "
            "are labellers, name their columns annotator_1, annotator_2 and so on."
        )


def _without_slips(answers: list[Answer], columns: Columns, faults: list[Fault]) -> list[Answer]:
    """The answers without a slip among their candidates or in their label."""
    candidates = Counter(name for answer in answers for name in answer.candidates)
    truths = Counter(answer.label for answer in answers if answer.label and columns.strict)
    problems = dict(columns.names.doubtful(candidates, truths, columns.lists and columns.strict))
    sound = []
    for answer in answers:
        said = answer.candidates.keys() | ({answer.label} if columns.strict else set())
        if doubtful := sorted(said & problems.keys()):
            faults.append(answer.fault(problems[doubtful[0]]))
        else:
            sound.append(answer)
    return sound
