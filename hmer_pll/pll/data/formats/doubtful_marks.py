"""Telling a column for each class from columns of 0 and 1 that mean something else."""

import numpy as np
from numpy.typing import NDArray

from hmer_pll.core.errors import InputError
from hmer_pll.core.io.names import split_named
from hmer_pll.core.tables.columns import is_titled, picked
from hmer_pll.pll.data.formats.columns import Columns, mark

_OF_A_CLASS = r"(?:label|category|y)?\d+|class.+"
_FLAG = (
    "(?:is|was|has|needs?)?(?:un|not)?(?:verified|checked|reviewed|review|approved|confirmed|"
    "validated|valid|label+ed|annotated|done|flag(?:ged)?|keep|used?|skip|ignored?|(?:in|ex)cluded?|"
    "difficult|occluded|truncated|blurr(?:y|ed)|duplicate|sure|certain|ambiguous|gold|train|test|qc)"
)
_BY_CHANCE = 0.1


def refuse_doubtful_marks(columns: Columns) -> None:
    """Refuse classes' columns that may as well be labellers', or remarks such as `verified`."""
    sheet, titles = columns.sheet, list(columns.classes)
    marked, labels = [], set[str]()
    for _, cells in sheet.rows:
        split, label = picked(cells, columns.split, columns.label)
        labels.add(columns.names.of_title(label))
        if any(own := picked(cells, *columns.classes.values())) and split_named(split) != "test":
            marked.append([mark(*pair) == 1 for pair in zip(own, titles, strict=True)])
    open_to_doubt = [t for t in titles if t not in labels and not is_titled(t, _OF_A_CLASS)]
    if not marked or not open_to_doubt:
        return
    marks = np.array(marked)
    if open_to_doubt == titles and _agree_as_labellers_do(marks):
        raise InputError(
            f"{sheet.path} has the columns {', '.join(titles)[:200]}, which may be classes or "
            f"labellers. List the classes, as in data.classes=[{','.join(titles)[:200]}]. If those "
            "are labellers, list their answers, as in data.classes=[0,1]."
        )
    flags = [title for title in titles if is_titled(title, _FLAG)]
    # Remarks stand before the classes or after them. Where one in their midst looks the same,
    # these are classes that occur in company.
    if not any(_only_adds_to_sets(marks, at) for at in range(2, len(titles) - 2)):
        flags += [titles[at] for at in (0, -1) if _only_adds_to_sets(marks, at)]
    if flags := [title for title in open_to_doubt if title in flags]:
        others = ",".join(title for title in titles if title not in flags)
        raise InputError(
            f"{sheet.path} has the column {flags[0]}, which may be a class or a remark on the "
            f"image. List the classes, with or without it, as in data.classes=[{others}]."
        )


def _agree_as_labellers_do(marks: NDArray[np.bool_]) -> bool:
    """Whether rows of all 1 or all 0 are too many for candidates, of which they say nothing."""
    full, empty = marks.all(axis=1).sum(), (~marks).all(axis=1).sum()
    if marks.shape[1] == 2:
        return bool(full)
    return bool(
        full and empty and (full + empty > len(marks) / 2 or empty > max(len(marks) / 20, 1))
    )


def _only_adds_to_sets(marks: NDArray[np.bool_], at: int) -> bool:
    """Whether a column is marked as a remark is: beside the classes, and never in their place."""
    marks = marks[marks.any(axis=1)]
    sizes, own = marks.sum(axis=1), marks[:, at]
    if not own.any() or (sizes[own] == 1).any():
        return False
    # A class would be in some of the smallest sets, and not in nearly all of the others.
    smallest = marks[sizes == sizes.min()]
    missed = not smallest[:, at].any() and (1 - own.sum() / marks.sum()) ** smallest.sum()
    usual = np.median(marks.mean(axis=0))
    return bool(
        0 < missed < _BY_CHANCE or (own.mean() > 0.9 and usual ** own.sum() < _BY_CHANCE**3)
    )
