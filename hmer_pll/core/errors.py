"""The one exception type for a fault in the user's input, and ways to word it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

_FAULTS_SHOWN = 20


class InputError(Exception):
    """A file or a setting is wrong. The message names the cause and the remedy."""


class DownloadError(InputError):
    """A dataset is not in place and cannot be downloaded."""


class ChecksumError(DownloadError):
    """What arrived is not the dataset. Nothing stands in for it: the user must hear of this."""


class WriteError(InputError):
    """The disk is full, or a folder cannot be written."""


class FileError(InputError):
    """One sample's file is wrong. `problem` goes on from its name, as in "is blank"."""

    def __init__(self, file: str | Path, problem: str, line: int | None = None) -> None:
        super().__init__(file, problem, line)
        self.file, self.problem, self.line = file, problem, line

    def __str__(self) -> str:
        return f"{self.file}{f', line {self.line},' if self.line else ''} {self.problem}."


class RunError(Exception):
    """The input is sound, but the run cannot go on. The message says all; a traceback would not."""


@dataclass(frozen=True)
class Fault:
    """One bad row, or one bad file. Readers collect them, so that the user sees all at once."""

    file: Path
    line: int | None
    message: str

    def __str__(self) -> str:
        return f"{self.file}{f', line {self.line}' if self.line else ''}: {self.message[:500]}"


def list_faults(faults: Sequence[Fault]) -> str:
    lines = [str(fault) for fault in faults[:_FAULTS_SHOWN]]
    if len(faults) > _FAULTS_SHOWN:
        lines.append(f"... and {len(faults) - _FAULTS_SHOWN} more.")
    return "\n".join(lines)


def refuse_faults(faults: Sequence[Fault], remedy: str) -> None:
    """Raise one error that lists the faults, if there are any."""
    if faults:
        raise InputError(f"{list_faults(faults)}\n{remedy}")


def require(condition: bool, setting: str, value: object, expected: str) -> None:
    """Refuse a setting that is out of range."""
    if not condition:
        raise InputError(f"{setting} is {value!r}; it must be {expected}.")


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or nothing where none is near."""
    nearest = get_close_matches(word, list(known), n=1)
    return f" Did you mean {nearest[0]}?" if nearest else ""
