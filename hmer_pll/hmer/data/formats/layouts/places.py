"""What a layout finds."""

from importlib.resources.abc import Traversable
from pathlib import Path
from typing import NamedTuple


class Place(NamedTuple):
    images: Traversable
    labels: Traversable | None  # InkML files hold their own


Places = dict[str, Place]  # by our name of the set


def first_present(*paths: Path) -> Path | None:
    return next(filter(Path.exists, paths), None)
