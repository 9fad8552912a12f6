"""What `predict` is given: images, PDFs, InkML files, folders of them, and pickles of images."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from hmer_pll.core.errors import InputError
from hmer_pll.core.io.folders import is_picture, named_pages, skipped_note
from hmer_pll.core.io.images import SUFFIXES, ImageFile, InMemory, Source
from hmer_pll.core.io.names import has_extension, without_extension
from hmer_pll.core.io.pickles import is_pickle
from hmer_pll.core.io.png import is_drawn_in
from hmer_pll.hmer.data.formats.sources import SourceFinder
from hmer_pll.hmer.preprocessing.inkml import InkFile
from hmer_pll.hmer.preprocessing.picture import Bitmap

log = logging.getLogger(__name__)

Input = ImageFile | InkFile | InMemory

READABLE = (*SUFFIXES, ".inkml", ".pdf")
# They would end a row or a column of the output.
_SEPARATORS = str.maketrans("\t\n\r", "   ")


def find_inputs(
    paths: Sequence[Path], open_file: Callable[[str], Source], outputs: Iterable[Path] = ()
) -> dict[str, Input]:
    """The inputs by name: the path below its folder without the extension, or the pickle's key.

    Files that would share a name keep their extensions, or else their whole paths. A picture in
    a format that is not read is among them, so that it is reported as any unreadable file is.
    What an earlier run has drawn in the folders `outputs` is not.
    """
    found: list[tuple[list[str], Input]] = []
    empty: dict[Path, InputError] = {}
    for path in dict.fromkeys(paths):
        if not path.exists():
            raise InputError(f"{path} does not exist. Name an image, a folder or a pickle.")
        if not path.is_dir() and (has_extension(path.name) or not is_pickle(path)):
            for name, page in named_pages(path.name, path).items():
                names = [Path(name).stem, name, path.with_name(name).as_posix()]
                found.append((names, _at_page(open_file(str(path)), page)))
            continue
        finder = SourceFinder(suffixes=READABLE)
        try:
            within = finder.find(path)
        except InputError as error:
            if not path.is_dir():
                raise
            within, empty[path] = {}, error
        for name, source in within.items():
            whole = (path / name).as_posix()
            if isinstance(source, Bitmap):
                # It is decoded already, so the limit on a file's size has nothing to spare.
                bitmap = InMemory(source.pixels, f"{path}: {name}", source.pixels.size)
                found.append(([name, whole], bitmap))
            else:
                assert isinstance(source, ImageFile | InkFile)
                own = source.page if isinstance(source, ImageFile) else 0
                opened = _at_page(open_file(source.path), own)
                found.append(([without_extension(name), name, whole], opened))
        skipped = finder.skipped.get(str(path), [])
        for name in filter(is_picture, skipped):
            found.append(([(path / name).as_posix()], _at_page(open_file(str(path / name)), 0)))
        if path not in empty and (others := [name for name in skipped if not is_picture(name)]):
            log.warning(skipped_note(str(path), others))
    for output in map(Path.resolve, outputs):
        found = [one for one in found if not is_drawn_in(output, Path(one[1].path))]
    if len(empty) == len(set(paths)) or not found:
        problems = "\n".join(map(str, empty.values()))
        raise InputError(problems or "The inputs are all in the output's folder. Name another.")
    for problem in empty.values():
        log.warning("%s", problem)
    uses = Counter(name for names, _ in found for name in set(names))
    return {
        _printable(next((name for name in names if uses[name] == 1), names[-1])): source
        for names, source in found
    }


def _at_page(source: Source, page: int | None) -> Input:
    assert isinstance(source, ImageFile | InkFile)
    return replace(source, page=page) if isinstance(source, ImageFile) else source


def _printable(name: str) -> str:
    return name.encode(errors="backslashreplace").decode().translate(_SEPARATORS)
