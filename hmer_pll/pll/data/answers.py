"""What users say of their images: a CSV of candidates in any of its forms, or a folder a class."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hmer_pll.core.errors import Fault, InputError
from hmer_pll.core.io.names import NameIndex, split_named
from hmer_pll.core.io.sheets import IMAGE_COLUMN, Sheet, find_column, has_column, plain, read_sheet
from hmer_pll.core.io.text import read_rows

_CANDIDATES = (
    ("candidates", "candidate", "candidatelabels", "candidateset"),
    ("answer", "answers"),
)
_LABEL = (("label", "truelabel", "trueclass"), ("class",))
_SPLIT = (("split",),)
_NO_CLASSES = {"", "id", "index", "labeller", "labeler", "annotator", "worker", "note", "notes"}
_YES, _NO = ("true", "yes", "y", "x", "✓"), ("false", "no", "n", "")


@dataclass(slots=True)
class Answer:
    """All that is said of one image."""

    file: Path
    line: int | None
    image: str
    split: str
    label: str = ""
    candidates: set[str] = field(default_factory=set)

    def fault(self, message: str) -> Fault:
        return Fault(self.file, self.line, message)


def from_folders(folder: Path, images: list[str], split: str, faults: list[Fault]) -> list[Answer]:
    """`CLASS/…`, or `SPLIT/CLASS/…`."""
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
            answers.append(Answer(folder / image, None, image, own, _name(path[0])))
    return answers


def from_csv(
    path: Path, images: list[str], split: str, encoding: str, faults: list[Fault]
) -> tuple[list[Answer], bool]:
    """One answer an image, and whether the file gives candidates, not true labels alone."""
    lines = read_rows(path, encoding)
    sheet = read_sheet(path, lines, _names_its_answers, faults) or read_sheet(
        path, lines, lambda cells: has_column(cells, IMAGE_COLUMN) and len(cells) > 2, faults
    )
    if sheet is None:
        raise InputError(
            f"{path} has no header. It needs the columns image and candidates, or image and one "
            "0/1 column a class."
        )
    given, rows = _answers(path, sheet, split, faults)
    index, by_image = NameIndex(images), defaultdict(list)
    for row in rows:
        if len(found := index.find(row.image)) == 1:
            by_image[found[0]].append(row)
        elif found:
            faults.append(row.fault(f"{row.image} may be the image {' or '.join(found[:3])}"))
        else:
            faults.append(row.fault(f"there is no image {row.image}"))
    if not given and any(len(said) > 1 for said in by_image.values()):
        given = True  # an image has one true label, so these are labellers' answers
        for row in rows:
            row.label, row.candidates = "", _names(row.label)
    merged = [_merged(image, said, faults) for image, said in sorted(by_image.items())]
    return _with_sound_names([answer for answer in merged if answer], faults), given


def _names_its_answers(cells: list[str]) -> bool:
    return has_column(cells, IMAGE_COLUMN) and has_column(cells, _CANDIDATES + _LABEL)


def _name(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def _names(cell: str) -> set[str]:
    return set(map(_name, cell.split("|"))) - {""}


def _answers(
    path: Path, sheet: Sheet, usual: str, faults: list[Fault]
) -> tuple[bool, list[Answer]]:
    """One a row."""
    known = [
        find_column(sheet.header, c, path) for c in (IMAGE_COLUMN, _CANDIDATES, _LABEL, _SPLIT)
    ]
    flags = {} if known[1] is not None else _class_columns(path, sheet, known)
    if not flags and known[1] is None and known[2] is None:
        raise InputError(
            f"{path} has the columns {', '.join(sheet.header)}. Name one of them candidates, or "
            "give each class a column of 0 and 1."
        )
    rows = []
    for line, cells in sheet.rows:
        image, candidates, label, split = ("" if at is None else cells[at] for at in known)
        marks = {name: _number(cells[at]) for name, at in flags.items()}
        if unclear := [name for name, mark in marks.items() if mark not in (0, 1)]:
            faults.append(Fault(path, line, f"its column {unclear[0]} is neither 0 nor 1"))
        elif (own := split_named(split) if split else usual) is None:
            faults.append(Fault(path, line, f"its split is {split}, not train, val or test"))
        else:
            chosen = _names(candidates) | {name for name, mark in marks.items() if mark}
            rows.append(Answer(path, line, image, own, _name(label), chosen))
    return bool(flags) or known[1] is not None, rows


def _number(cell: str) -> float | None:
    if cell.lower() in _YES + _NO:
        return cell.lower() in _YES
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _class_columns(path: Path, sheet: Sheet, known: list[int | None]) -> dict[str, int]:
    """All but those of text alone. A single one is a remark on the image, not a set of classes."""
    columns: dict[str, int] = {}
    for at, title in enumerate(sheet.header):
        filled = {cells[at] for _, cells in sheet.rows} - {""}
        is_text = bool(filled) and all(_number(cell) is None for cell in filled)
        is_class = at not in known and plain(title) not in _NO_CLASSES and not is_text
        if is_class and columns.setdefault(_name(title), at) != at:
            raise InputError(f"{path} has two columns {title}. Give each class one.")
    return columns if len(columns) > 1 else {}


def _merged(image: str, rows: list[Answer], faults: list[Fault]) -> Answer | None:
    """The union of the labellers' answers."""
    first = rows[0]
    for row in rows[1:]:
        labels = {first.label, row.label} - {""}
        if row.split != first.split or len(labels) > 1:
            differing = "label" if row.split == first.split else "split"
            faults.append(row.fault(f"{row.image} has another {differing} on line {first.line}"))
            return None
        first.label = first.label or row.label
        first.candidates |= row.candidates
    first.image = image
    return first


def _with_sound_names(answers: list[Answer], faults: list[Fault]) -> list[Answer]:
    problems = dict(_doubtful(Counter(name for answer in answers for name in answer.candidates)))
    sound = []
    for answer in answers:
        if doubtful := sorted(answer.candidates & problems.keys()):
            faults.append(answer.fault(problems[doubtful[0]]))
        else:
            sound.append(answer)
    return sound


def _spelling(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def _doubtful(classes: Counter[str]) -> Iterator[tuple[str, str]]:
    """Slips that would otherwise become classes of their own."""
    listed = {name: set(re.split(r"\s*[,;，；、]\s*", name)) for name in classes}  # noqa: RUF001
    mentions = Counter(part for parts in listed.values() for part in parts)
    spellings: dict[str, str] = {}
    for name, _ in classes.most_common():
        words = re.split(r"[ /+]+", name)
        in_a_list = len(listed[name]) > 1 and any(
            mentions[part] > 1 for part in listed[name] - {""}
        )
        if in_a_list or (len(words) > 1 and all(word in classes for word in words)):
            yield name, f"{name} looks like several classes; join them with |"
        # Symbols such as c and C, or \pi and \Pi, do differ in case alone.
        elif len(name) > 1 and name[0] != "\\":
            usual = spellings.setdefault(_spelling(name), name)
            if usual != name:
                yield (
                    name,
                    f"{name} and {usual} differ in letter case or a full stop alone; use one",
                )
