"""What `predict` is given: images, InkML files, folders of them, and pickles of images."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from hmer_pll.core.errors import InputError
from hmer_pll.core.io.images import InMemory, Source
from hmer_pll.core.io.names import has_extension, without_extension
from hmer_pll.core.io.pickles import is_pickle
from hmer_pll.hmer.data.formats.picture import Bitmap
from hmer_pll.hmer.data.formats.sources import SourceFinder

# They would end a row or a column of the output.
_SEPARATORS = str.maketrans("\t\n\r", "   ")


def find_inputs(paths: Sequence[Path], open_file: Callable[[str], Source]) -> dict[str, Source]:
    """By name: the path below its folder without the extension, or the pickle's key.

    Files that would share a name keep their extensions, or else their whole paths.
    """
    found: list[tuple[list[str], Source]] = []
    for path in dict.fromkeys(paths):
        if not path.exists():
            raise InputError(f"{path} does not exist. Name an image, a folder or a pickle.")
        if not path.is_dir() and (has_extension(path.name) or not is_pickle(path)):
            found.append(([path.stem, path.name, path.as_posix()], open_file(str(path))))
            continue
        for name, source in SourceFinder().find(path).items():
            whole = (path / name).as_posix()
            if isinstance(source, Bitmap):
                # It is decoded already, so the limit on a file's size has nothing to spare.
                bitmap = InMemory(source.pixels, f"{path}: {name}", source.pixels.size)
                found.append(([name, whole], bitmap))
            else:
                found.append(([without_extension(name), name, whole], open_file(str(path / name))))
    uses = Counter(name for names, _ in found for name in set(names))
    return {
        _printable(next((name for name in names if uses[name] == 1), names[-1])): source
        for names, source in found
    }


def _printable(name: str) -> str:
    return name.encode(errors="backslashreplace").decode().translate(_SEPARATORS)
