"""`data.duplicates=candidates`: an image's several transcriptions become one, with sets."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from hmer_pll.core.errors import Fault
from hmer_pll.hmer.data.formats.labels import Label
from hmer_pll.hmer.data.formula import Formula
from hmer_pll.hmer.data.split import digests_of
from hmer_pll.hmer.latex.oneof import BRACES, Tokens, one_of
from hmer_pll.hmer.preprocessing.picture import Picture

Labelled = tuple[Label, Picture]  # the rows that name one image share its picture


def merge_duplicates(rows: Sequence[Labelled], faults: list[Fault]) -> list[Labelled]:
    """Merge the rows to one for each picture. Those that cannot be merged join `faults`."""
    merged: dict[Picture, Label] = {}
    for group in _by_pixels(rows):
        (usual, count), *others = Counter(_shape(label) for label, _ in group).most_common(2)
        # The rows' order must not decide, so a tie leaves none.
        tied = bool(others) and others[0][1] == count
        kept = [row for row in group if not tied and _shape(row[0]) == usual]
        faults += [_misfit(row[0], group) for row in group if tied or _shape(row[0]) != usual]
        tokens = tuple(map(one_of, zip(*(label.tokens for label, _ in kept), strict=True)))
        for label, picture in sorted(kept, key=lambda row: row[0].name):
            merged.setdefault(picture, replace(label, tokens=tokens))
    return [(label, picture) for picture, label in merged.items()]


def _by_pixels(rows: Sequence[Labelled]) -> Iterable[list[Labelled]]:
    formulas = {picture: Formula(label.name, label.tokens, picture) for label, picture in rows}
    digests, groups = digests_of(list(formulas.values())), defaultdict(list)
    for label, picture in rows:
        groups[digests.get(formulas[picture], picture)].append((label, picture))
    return groups.values()


def _shape(label: Label) -> Tokens:
    """A label's length and braces, in which two must agree to be merged."""
    return tuple(token if token in BRACES else "" for token in label.tokens)


def _misfit(label: Label, group: Sequence[Labelled]) -> Fault:
    other = next(other for other, _ in group if _shape(other) != _shape(label))
    lengths = len(label.tokens), len(other.tokens)
    how = "other braces" if lengths[0] == lengths[1] else "{} tokens, not {}".format(*lengths)
    place = f"line {other.line}" if other.file == label.file else other.file.name
    return label.fault(f"{label.name} cannot be merged with the same image's {place}: it has {how}")
