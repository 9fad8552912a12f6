"""From a cell's text to the names of classes, and the slips that would become classes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from hmer_pll.core.errors import InputError
from hmer_pll.core.tables.cells import damage, is_missing, quoted_items, unmarked

_BARS = re.compile(r"[|\N{FULLWIDTH VERTICAL LINE}]")
_COMMAS = re.compile(r"\s*[,;，；、]\s*")  # noqa: RUF001
_BETWEEN_WORDS = re.compile(r" (?:or|and|&) |[ /+,;&，；、]+")  # noqa: RUF001
_BRACKETED = re.compile(r"\[(.*)\]|\{(.*)\}|\(([^,]*+,.*)\)")
_FLOAT = re.compile(r"-?[0-9]{1,15}(?:\.[0-9]*)?[eE]\+0[0-9]|-?[0-9]{1,15}\.0*")
_NUMBERS = re.compile(r"(?:[-0-9. ]|e\+)*+")


class CellError(InputError):
    """A cell cannot be read. The message is that of its row's fault."""


def tidied(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


@dataclass
class ClassNames:
    """Reads class names from the cells of one file."""

    known: frozenset[str] = frozenset()  # a model's classes: each is one, however it looks
    # The file has shown that each of these is one name, by what stands around it.
    _whole: set[str] = field(default_factory=set)
    _joined: bool = False  # whether any cell has shown how the file joins names

    def of_title(self, title: str) -> str:
        return name if (name := tidied(title)) in self.known else unmarked(name)

    def one(self, cell: str) -> str:
        """The one class that a cell names. It is empty where the value is missing."""
        if (name := tidied(cell)) in self.known:
            return name
        if problem := damage(name):
            raise CellError(problem)
        # pandas writes 1.0 for 1 in a column that has an empty cell, and NumPy writes 1.0e+00.
        if _FLOAT.fullmatch(name) and float(name).is_integer():
            return str(int(float(name)))
        return "" if is_missing(name) else unmarked(name)

    def label(self, cell: str) -> str:
        self._whole.add(name := self.one(cell))
        return name

    def several(self, cell: str) -> set[str]:
        return {cell} if (cell := tidied(cell)) in self.known else self.split(cell)

    def split(self, cell: str) -> set[str]:
        items = quoted_items(cell)
        if items is None and _BARS.search(cell):
            items = _BARS.split(unmarked(cell))
        elif items is None:
            items = _bracketed(cell)
        names = set(map(self.one, [cell] if items is None else items)) - {""}
        if items is not None and (len(items) > 1 or cell[0] != "[" or quoted_items(cell)):
            self._whole |= names
            self._joined = True
        return names

    def doubtful(
        self, candidates: Counter[str], labels: Counter[str], lists: bool
    ) -> Iterator[tuple[str, str]]:
        """The names that may be slips, and why. With `lists`, a cell is meant to hold several."""
        mentions = Counter(part for name in candidates for part in set(_COMMAS.split(name)))
        spellings = {_spelling(name): name for name in self.known}
        classes = self.known.union(candidates)
        for name in dict(candidates.most_common() + labels.most_common()):
            if name in self.known:
                continue
            words = [word for word in _BETWEEN_WORDS.split(name) if word]
            parts = set(_COMMAS.split(name)) if name in candidates else set()
            in_a_list = len(parts) > 1 and any(mentions[part] > 1 for part in parts - {""})
            may_join = not self._joined or any(w in classes or w in labels for w in words)
            if in_a_list or (words[1:] and classes.issuperset(words)):
                yield name, f"{name} looks like several classes; join them with |"
            elif lists and words[1:] and name not in self._whole and may_join:
                remedy = f"join classes with |, or write {name}| for one"
                yield name, f"{name} may be one class or several; {remedy}"
            # Symbols such as c and C, or \pi and \Pi, do differ in case alone.
            elif (len(name) > 1 or name.isdigit()) and name[0] != "\\":
                usual = spellings.setdefault(_spelling(name), name)
                if usual != name:
                    slip = "letter case, leading zeros or the like"
                    yield name, f"{name} and {usual} differ in {slip} alone; use one"


def _bracketed(cell: str) -> list[str] | None:
    """The items of `[cat, dog]` or `[0 1]`."""
    if not (found := _BRACKETED.fullmatch(cell)):
        return None
    content = "".join(filter(None, found.groups()))
    items = content.split() if _NUMBERS.fullmatch(content) else _COMMAS.split(content)
    if len(set(items)) < len(items):
        raise CellError(
            f"{cell} may have a 0 or 1 for each class; give each class a column, or list the "
            "candidates once each"
        )
    return items


def _spelling(name: str) -> str:
    seen = "".join(filter(str.isprintable, name))
    spelling = unicodedata.normalize("NFKC", seen).casefold().rstrip(".")
    return spelling.lstrip("0") if spelling.isdigit() else spelling
