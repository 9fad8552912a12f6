"""Matching the names in a label file to those of images or predictions."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable

EXTENSION = r"\.(?i:png|jpe?g|jpe|jfif|bmp|tiff?|webp|hei[cf]|inkml|pdf)"
_AT_THE_END = re.compile(f"{EXTENSION}$")
_SPLITS = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation", "dev"),
    "test": ("test", "testing", "eval", "evaluation"),
}


def split_named(word: str) -> str | None:
    """The split that a word stands for, if any: `train`, `val` or `test`."""
    return next((split for split, words in _SPLITS.items() if word.casefold() in words), None)


def has_extension(name: str) -> bool:
    return bool(_AT_THE_END.search(name))


def without_extension(name: str) -> str:
    return _AT_THE_END.sub("", name)


def _parts(name: str) -> tuple[str, ...]:
    # macOS stores accents decomposed, Windows writes backslashes, and web pages hard spaces.
    path = unicodedata.normalize("NFC", without_extension(name))
    path = path.replace("\\", "/").replace("\xa0", " ")
    return tuple(part for part in path.split("/") if part not in ("", "."))[-64:] or ("",)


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
        shorter = (self._whole.get(parts[start:]) for start in range(1, len(parts)))
        found = (
            self._whole.get(parts)
            or self._endings.get(parts)
            or next(filter(None, shorter), None)
            or self._whole.get(_parts(f"{name}.png"), [])  # as the crop of the row 1.bmp is named
        )
        if len(found) > 1 and has_extension(name):
            extension = name[name.rindex(".") :]
            found = (
                [other for other in found if other.endswith(extension)]
                or [other for other in found if other.lower().endswith(extension.lower())]
                or found
            )
        return [name] if name in found else found


def as_others_name_them(names: Collection[str], others: Collection[str]) -> dict[str, str]:
    """Each of `names`, without WAP's ending where `others` lack it: NAME_0.bmp is the label NAME.

    That holds for all of a file's or a folder's names, or for none.
    """
    same = {name: name for name in names}
    if not all(without_extension(name).endswith("_0") for name in names):
        return same
    shortened = {name: without_extension(name).removesuffix("_0") for name in names}
    if len(set(shortened.values())) < len(same):
        return same

    def matches(renamed: dict[str, str]) -> int:
        return sum(map(bool, map(NameIndex(renamed.values()).find, others)))

    return max(same, shortened, key=matches)
