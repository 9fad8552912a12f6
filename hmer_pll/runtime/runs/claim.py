"""Making a run's folder, and keeping other commands out of it while the run works."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from hmer_pll.core.compute.distributed import from_first
from hmer_pll.core.errors import InputError
from hmer_pll.core.io.files import remove_partial_files
from hmer_pll.runtime.runs.run_folder import RunFolder

_LOCK = ".lock"


@contextmanager
def claim(run_dir: str | None, name: str) -> Iterator[RunFolder]:
    """Lock `run_dir`, or else a new folder under outputs/`name`. One that stays empty is removed.

    The lock is the operating system's, so it ends with the process, however that ends.
    """
    with ExitStack() as held:
        yield RunFolder(from_first(lambda: _take(run_dir, name, held)))


def _take(run_dir: str | None, name: str, held: ExitStack) -> Path:
    path = Path(run_dir or Path("outputs", name, f"{datetime.now():%Y-%m-%d_%H-%M-%S}"))
    try:
        for parent in reversed(path.parents):
            if not parent.exists():
                held.callback(_if_possible, parent.rmdir)
        if run_dir is None:
            path = _new_folder(path)
        if run_dir is None or not path.exists():
            held.callback(_if_possible, path.rmdir)
        path.mkdir(parents=True, exist_ok=True)
        held.enter_context(FileLock(path / _LOCK, blocking=False))
        held.callback(_if_possible, (path / _LOCK).unlink)
        for folder in (path, path / "checkpoints", path / "predictions"):
            remove_partial_files(folder)
    except Timeout:
        raise InputError(
            f"{path} is in use by another command. Stop that one, or name another run_dir."
        ) from None
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {path}, or write in it: {error.strerror}. Make it writable, "
            "or name another."
        ) from error
    return path


def _new_folder(path: Path) -> Path:
    """Make a folder that is new. Runs that start in the same second get a number."""
    for number in itertools.count(1):
        candidate = path if number == 1 else path.with_name(f"{path.name}_{number}")
        with suppress(FileExistsError):
            candidate.mkdir(parents=True)
            break
    return candidate


def _if_possible(remove: Callable[[], None]) -> None:
    """Try to remove. A folder with files stays, and Windows removes a lock only on its release."""
    with suppress(OSError):
        remove()
