"""What a layout finds."""

import re
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import NamedTuple

from hmer_pll.core.io.images import is_hidden
from hmer_pll.core.io.names import split_named


class Place(NamedTuple):
    images: Traversable
    labels: Traversable | None  # InkML files hold their own


Places = dict[str, Place]  # by our name of the set


def set_name(folder: str) -> str:
    """`training` -> `train`, `2014` -> `test_2014`."""
    own = re.sub(r"[^\w.-]+", "-", folder).removeprefix("test").lstrip("_-")
    return split_named(folder) or f"test_{own}"


def subfolders(root: Traversable) -> list[Traversable]:
    found = (path for path in root.iterdir() if path.is_dir() and not is_hidden(path.name))
    return sorted(found, key=lambda path: path.name)


def first_present(*paths: Path) -> Path | None:
    return next(filter(Path.exists, paths), None)


def in_subfolders(root: Traversable, images: str, labels: str) -> Places:
    """A set in each folder that has the images. Missing labels are an error, not a set to skip."""
    return {
        set_name(folder.name): Place(found, folder / labels.format(folder.name))
        for folder in subfolders(root)
        for found in folder.iterdir()
        if found.name == images.format(folder.name)
    }
