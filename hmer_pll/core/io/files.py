"""Writing files so that a crash leaves the old one or the new one, never half of either."""

import glob
import hashlib
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from hmer_pll.core.errors import InputError, WriteError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream to a temporary name beside `path`, which is renamed once it is whole."""
    temporary = _partial(path)
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary.open("wb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def _partial(path: Path) -> Path:
    return path.with_name(f".{_stem(path)}.{os.getpid()}.partial")


def _stem(path: Path) -> str:
    """The stem of a temporary name, which must fit where the name itself only just does."""
    return shortened(path.name, 200)


def shortened(name: str, most: int) -> str:
    """A name within so many bytes. A digest keeps it apart from others that begin alike."""
    content = name.encode(errors="backslashreplace")
    if len(content) <= most:
        return name
    digest = hashlib.sha256(content).hexdigest()[:12]
    return f"{content[: most - len(digest) - 1].decode(errors='ignore')}~{digest}"


def file_digest(path: Path) -> str | None:
    """The SHA-256 of a file, or None if it cannot be read."""
    with suppress(OSError), path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
    return None


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"Cannot write {path}: {error.strerror}. Its folder must have room and be writable."
        ) from error


def remove_partial_files(folder: Path) -> None:
    """Remove the files that a killed process left. No other may be writing to the folder."""
    for path in folder.glob(".*.[0-9]*.partial"):
        if path.is_file():
            path.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as stream:
        stream.write(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_new(path: Path, content: bytes) -> None:
    """Write a file, and keep one that has appeared in its place. The error says where ours is."""
    write_bytes(whole := _partial(path), content)
    for number in count(1):
        free = path.with_stem(f"{path.stem}-{number}") if number > 1 else path
        with _writing(free), suppress(FileExistsError):
            free.touch(exist_ok=False)
            whole.replace(free)
            break
    if free != path:
        raise WriteError(f"{path} has appeared in the meantime, and is kept. The result is {free}")


def require_writable(path: Path) -> None:
    """Refuse, before the work, a file or a folder that cannot be written. It leaves no trace."""
    with _writing(path):
        whole = Path(os.path.realpath(path))
        above = next(one for one in whole.parents if one.exists())
        with TemporaryDirectory(prefix=".", dir=whole if whole.is_dir() else above) as trial:
            Path(trial, whole.relative_to(above)).mkdir(parents=True)


def require_new(out: Path, folder: bool = False) -> None:
    """Refuse an `--out` that is taken or cannot be written. A `folder` may be an empty one."""
    require_writable(out)
    if not is_free(out) if folder else out.exists():
        taken = "exists and is not an empty folder" if folder else "exists already"
        raise InputError(f"{out} {taken}. Give --out a new name.")


def is_free(folder: Path) -> bool:
    """Whether `write_folder` may make a folder: it is new, empty, or left by a killed process."""
    if not folder.is_dir():
        return not folder.exists()
    folder = folder.resolve()
    return not any(folder.iterdir()) or bool(_abandoned(folder / folder.name))


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write a folder under a temporary name and rename it, so it appears whole or not at all."""
    folder = folder.resolve()
    # These cannot be replaced, so their files are moved in once all are written.
    fixed = folder.is_dir() and (
        os.path.ismount(folder) or folder == Path.cwd() or not os.access(folder.parent, os.W_OK)
    )
    temporary = _partial(folder / folder.name if fixed else folder)
    with _writing(folder):
        for left in _abandoned(folder) + _abandoned(folder / folder.name):
            shutil.rmtree(left)
        try:
            for name, content in files.items():
                write_bytes(temporary / name, content)
            if fixed:
                for entry in list(temporary.iterdir()):
                    entry.replace(folder / entry.name)
            else:
                if folder.is_dir():
                    shutil.copymode(folder, temporary)
                    folder.rmdir()
                temporary.rename(folder)
        finally:
            shutil.rmtree(temporary, ignore_errors=True)


def _abandoned(folder: Path) -> list[Path]:
    """A folder's temporary copies that no other process is writing."""
    import psutil  # an export has a copy of this module, and does without it

    found = folder.parent.glob(f".{glob.escape(_stem(folder))}.*.partial")
    writers = {path: path.name[len(_stem(folder)) + 2 : -len(".partial")] for path in found}
    return [
        path
        for path, pid in writers.items()
        if pid.isdecimal() and (int(pid) == os.getpid() or not psutil.pid_exists(int(pid)))
    ]
