"""Matching the names in a label file to those of images or predictions."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

_EXTENSION = re.compile(r"\.(png|jpe?g|bmp|tiff?|webp|inkml)$", re.IGNORECASE)


def _parts(name: str) -> tuple[str, ...]:
    # macOS stores accents decomposed, and Windows writes backslashes.
    path = unicodedata.normalize("NFC", _EXTENSION.sub("", name)).replace("\\", "/")
    return tuple(part for part in path.split("/") if part != ".") or ("",)


class NameIndex:
    """Finds a name that is written with or without its extension or its leading folders."""

    def __init__(self, names: Iterable[str]) -> None:
        # Every ending of a path -> the names that have it, and the same for whole paths.
        self._endings: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._whole: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for name in names:
            parts = _parts(name)
            self._whole[parts].append(name)
            for start in range(1, len(parts)):
                self._endings[parts[start:]].append(name)

    def find(self, name: str) -> list[str]:
        """The closest matches: none, one, or several where the name is ambiguous."""
        parts = _parts(name)
        if whole := self._whole.get(parts):
            same = [other for other in whole if other.casefold() == name.casefold()]
            return [name] if name in whole else same or whole
        shorter = (self._whole.get(parts[start:]) for start in range(1, len(parts)))
        return self._endings.get(parts) or next(filter(None, shorter), [])
