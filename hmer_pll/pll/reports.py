"""Which classes a classifier fails on, and what it takes them for."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hmer_pll.core.io.png import as_png
from hmer_pll.core.tables.writing import Rows

_MOST_NAMED = 40  # classes on the confusion matrix's axes


def class_reports(
    split: str, labels: NDArray[np.int64], predicted: NDArray[np.int64], classes: Sequence[str]
) -> dict[str, Rows | bytes]:
    """Each class's accuracy, and the confusion matrix. Nothing where no label is known."""
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (labels[labels >= 0], predicted[labels >= 0]), 1)
    rows = [
        {"class": name, "count": int(row.sum()), "accuracy": round(row[own] / row.sum(), 4)}
        | {f"as {other}": int(count) for other, count in zip(classes, row, strict=True)}
        for own, (name, row) in enumerate(zip(classes, counts, strict=True))
        if row.any()
    ]
    if not rows:
        return {}
    picture = draw_confusion(counts, classes, split)
    return {f"classes/{split}.csv": rows, f"classes/{split}.png": picture}


def draw_confusion(counts: NDArray[np.int64], classes: Sequence[str], split: str) -> bytes:
    from matplotlib.figure import Figure  # slow to import

    side = min(3.5 + 0.35 * len(classes), 12)
    figure = Figure(figsize=(side + 1, side), layout="constrained")
    axes = figure.subplots()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure.colorbar(axes.imshow(shares, "Blues", vmin=0, vmax=1), label="share of the true class")
    axes.set(xlabel="predicted", ylabel="true", title=f"{split}: {counts.sum():,} samples")
    if len(classes) <= _MOST_NAMED:
        names, places = [name[:24] for name in classes], range(len(classes))
        axes.set_xticks(places, names, rotation=60, ha="right", parse_math=False)
        axes.set_yticks(places, names, parse_math=False)
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, counts[row, column], c=colour, size=7, ha="center", va="center")
    return as_png(figure)
