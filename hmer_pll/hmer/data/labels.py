"""Label files: a name, a separator and a transcription a row."""

from dataclasses import dataclass
from pathlib import Path

from hmer_pll.core.errors import Fault, InputError
from hmer_pll.core.names import NameIndex
from hmer_pll.core.text import read_rows


@dataclass(frozen=True)
class Label:
    file: Path
    line: int
    name: str
    tokens: tuple[str, ...]

    def fault(self, message: str) -> Fault:
        return Fault(self.file, self.line, message)


def read_labels(
    path: Path, faults: list[Fault], encoding: str = "utf-8", setting: str = "data.encoding="
) -> list[Label]:
    """The sound rows; the others join `faults`. A transcription may be empty.

    The separator is the row's first `#$`, else a tab, else a space.
    """
    rows = read_rows(path, encoding, setting)
    if not rows:
        raise InputError(f"{path} is empty. It needs a name and a transcription on each row.")
    # A tab at a row's end separates an empty transcription only where tabs are the separator.
    tabbed = any("\t" in row.strip() for _, row in rows)
    labels: dict[str, Label] = {}
    for line, row in rows:
        row = row.lstrip() if tabbed else row.strip()
        separator = next((mark for mark in ("#$", "\t") if mark in row), " ")
        name, _, transcription = (part.strip() for part in row.partition(separator))
        label = Label(path, line, name, tuple(transcription.split()))
        if separator == "\t" and "\t" in transcription:
            faults.append(label.fault("more than two columns; put spaces between the tokens"))
        elif (first := labels.setdefault(name, label)) is not label:
            faults.append(label.fault(f"{name} is on line {first.line} too"))
    return list(labels.values())


def match_labels(
    labels: list[Label], names: list[str], kind: str, faults: list[Fault]
) -> tuple[dict[str, Label], list[Label]]:
    """Each of `names` that has a label, with that label, and the labels that fit no name.

    `kind` says in a fault what the names are of, as in "image".
    """
    index = NameIndex(names)
    matched: dict[str, Label] = {}
    unmatched = []
    for label in labels:
        found = index.find(label.name)
        if not found:
            unmatched.append(label)
        elif len(found) > 1:
            faults.append(label.fault(f"{label.name} may be the {kind} {' or '.join(found[:3])}"))
        elif (first := matched.setdefault(found[0], label)) is not label:
            faults.append(label.fault(f"{label.name} names the same {kind} as line {first.line}"))
    return matched, unmatched
