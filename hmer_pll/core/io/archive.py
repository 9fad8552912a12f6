"""A zip archive that is read where it lies. Nothing is unpacked, so no entry can write anywhere."""

import os
import zipfile
from pathlib import Path
from typing import Any

from hmer_pll.core.errors import InputError

MAX_BYTES = 32 * 2**30


class Archive:
    """A zip file that each process opens for itself: forked ones would share one position."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._opened: tuple[int, zipfile.ZipFile] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Archive, (self.path,)

    @property
    def zip(self) -> zipfile.ZipFile:
        if self._opened is None or self._opened[0] != os.getpid():
            self._opened = os.getpid(), zipfile.ZipFile(self.path)
        return self._opened[1]

    def read(self, entry: str, at_most: int) -> bytes:
        with self.zip.open(entry) as stream:
            return stream.read(min(at_most, self.zip.getinfo(entry).file_size + 1))


def top_of_archive(path: Path, max_bytes: int) -> zipfile.Path:
    try:
        top = zipfile.Path(path)
    except Exception as error:  # damaged bytes can make the reader raise anything
        raise InputError(
            f"{path} is cut off, damaged or not a zip archive ({error}). Put a whole copy there."
        ) from error
    if (size := sum(entry.file_size for entry in top.root.infolist())) > max_bytes:
        raise InputError(
            f"{path} unpacks to {size} bytes, more than data.max_archive_bytes={max_bytes}."
        )
    return top
