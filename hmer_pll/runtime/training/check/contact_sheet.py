"""A page of samples, as the network gets them."""

import math
import statistics
import textwrap
import warnings
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from hmer_pll.core.data.survey import Preview
from hmer_pll.core.io.png import as_png

SAMPLES = 24
_WIDTH = 12  # inches
_CAPTION = 0.5


def contact_sheet(previews: Sequence[Preview]) -> bytes:
    aspect = statistics.median(p.picture.width / p.picture.height for p in previews)
    columns = 3 if aspect > 2.5 else 4 if aspect > 1.2 else 6
    rows = math.ceil(len(previews) / columns)
    height = _WIDTH / columns / max(aspect, 1) + _CAPTION
    figure = Figure(figsize=(_WIDTH, rows * height), layout="constrained")
    for place, preview in enumerate(previews, start=1):
        axes = figure.add_subplot(rows, columns, place)
        axes.imshow(np.asarray(preview.picture), cmap="gray", vmin=0, vmax=255)
        size = f"{preview.picture.width} × {preview.picture.height}"
        letters = 180 // columns
        label = textwrap.shorten(preview.label.replace("|", " | "), letters, placeholder=" …")
        room = letters - 10
        name = preview.name if len(preview.name) <= room else f"…{preview.name[1 - room :]}"
        title = f"{name}, {size}\n{label}"
        axes.set_title(title, fontsize=8, parse_math=False)
        axes.set_axis_off()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
        return as_png(figure)
