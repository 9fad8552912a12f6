"""Finding the features that are the answers in another coding, and so would be scored as skill.

A measurement may tell the classes apart as well as it likes, since it varies within each. A code
has one value for a class, or values whose order means nothing.
"""

import math

import numpy as np
from numpy.typing import NDArray

_MOST_ROWS = 5000
_SLIPS = 0.05  # a code may have this share of the errors that the best blind guess makes
_ODDS = 7  # in nats: how far beyond chance the agreement must be

Marks = NDArray[np.bool_]  # (samples, classes): the true labels, or the candidates


def leaking_columns(rows: NDArray[np.float64], marks: Marks) -> list[int]:
    """The columns that give the marked classes away, alone or together, as one-hot columns do."""
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(marks.any(axis=1)))[:_MOST_ROWS]
    marks = marks[chosen][:, marks[chosen].any(axis=0)]
    if marks.shape[1] < 2 or marks.all(axis=0).any():
        return []
    # For each class, the most rows that one value of a column gives to it, and that column.
    given: dict[int, tuple[NDArray[np.intp], int]] = {}
    for at, column in enumerate(rows.T):
        values, codes, sizes = np.unique(column[chosen], return_inverse=True, return_counts=True)
        whole = (values % 1 == 0).all()
        if len(values) <= marks.shape[1] + 1:  # one more may stand for "unknown"
            hits = _hits(codes, marks)
            for code, name in enumerate(hits.argmax(axis=1)):
                slips = _SLIPS * sizes[code] * (1 - marks[:, name].mean())
                larger = name not in given or sizes[code] > len(given[name][0])
                if larger and sizes[code] - hits[code, name] <= slips:
                    given[name] = np.flatnonzero(codes == code), at
        elif whole and sizes.max() == 1 and np.ptp(values) < 2 * len(rows):
            # It numbers the rows, of a file that may once have been sorted by class.
            if _explains(codes // 4, marks, _SLIPS):
                return [at]
        elif whole and _explains(codes, marks, 0):
            # The classes take turns along it, as along the ids of their sources.
            turns = np.count_nonzero(np.diff(_hits(codes, marks).argmax(axis=1)))
            if turns >= 2 * marks.shape[1]:
                return [at]
    codes = np.zeros(len(marks), np.intp)  # one-hot columns may leave one class without a column
    for code, (own, _) in enumerate(given.values(), start=1):
        codes[own] = code
    # Fewer values would be a property that several classes share.
    names_most = len(np.unique(codes)) > 2 / 3 * marks.shape[1]
    if names_most and _explains(codes, marks, _SLIPS, tries=rows.shape[1]):
        return sorted({at for _, at in given.values()})
    return []


def _hits(codes: NDArray[np.intp], marks: Marks) -> NDArray[np.intp]:
    """How often each code goes with each class: (codes, classes)."""
    hits = np.zeros((codes.max() + 1, marks.shape[1]), np.intp)
    samples, classes = marks.nonzero()
    np.add.at(hits, (codes[samples], classes), 1)
    return hits


def _explains(codes: NDArray[np.intp], marks: Marks, slips: float, tries: int = 1) -> bool:
    """Whether a class for each code fits all but a few rows, and by more than luck."""
    hits, shares = _hits(codes, marks), marks.mean(axis=0)
    right = hits.max(axis=1)
    surprise = -right @ np.log(shares[hits.argmax(axis=1)])
    choices = np.count_nonzero(right) * math.log(marks.shape[1] * tries)
    fits = 1 - right.sum() / len(marks) <= slips * (1 - shares.max())
    return bool(fits and surprise > choices + _ODDS)
