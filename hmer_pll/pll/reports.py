"""What a classifier tells a person to do next: which classes fail, and which labels to check."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hmer_pll.core.io.png import as_png, image_tag
from hmer_pll.core.io.sheet_writing import Rows

SHOWN = 100
_THUMBNAIL = 128
_MOST_NAMED = 40  # classes on the confusion matrix's axes
_STYLE = """
:root { color-scheme: light dark }
body { font: 15px/1.4 system-ui, sans-serif; margin: 2rem auto; max-width: 78rem; padding: 0 1rem }
ol { display: grid; grid-template-columns: repeat(auto-fill, minmax(9.5rem, 1fr)); gap: 1.2rem;
     padding: 0; list-style: none }
li { overflow-wrap: anywhere } li > * { display: block } small { opacity: .75 }
img { width: 128px; height: 128px; border-radius: 4px; margin-bottom: .3rem }
"""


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


def suspects_page(
    wrong: Sequence[Mapping[str, Any]], ambiguous: Sequence[Mapping[str, Any]], pictures: Any
) -> str:
    """From rows of training_labels.csv. `pictures` gives the pixels of such a row, or None."""

    def card(row: Mapping[str, Any], verdict: str) -> str:
        truth = f"<small>true label: {escape(row['label'])}</small>" * bool(row["label"])
        answers = f"<span>answers: {escape(row['candidates'].replace('|', ', '))}</span>"
        name = f"<small>{escape(row['image'])}</small>"
        return f"<li>{_picture(pictures(row))}{name}{answers}<b>{escape(verdict)}</b>{truth}</li>"

    first = (card(row, f"{row['suggestion']}? {row['outside']:.0%}") for row in wrong)
    second = (card(row, f"{row['chosen']}? {row['confidence']:.0%}") for row in ambiguous)
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Labels to check</title><style>{_STYLE}</style>
<h1>Labels to check</h1>
<p>training_labels.csv has these figures for every sample.
<a href="#ambiguous">Skip to the ambiguous ones.</a>
<h2>The answers are most likely all wrong</h2>
<p>Each has the class that the model would give, and its probability that no answer is right.
<ol>{"".join(first)}</ol>
<h2 id="ambiguous">Still ambiguous</h2>
<p>Each has the class that was chosen, and the belief in it. One more answer would help most here.
<ol>{"".join(second)}</ol></html>
"""


def _picture(pixels: NDArray[np.uint8] | None) -> str:
    if pixels is None:
        return ""
    image = Image.fromarray(pixels)
    image.thumbnail((_THUMBNAIL, _THUMBNAIL))
    return image_tag(image)
