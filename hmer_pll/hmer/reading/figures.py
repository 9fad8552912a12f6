"""Drawing a reading's doubtful symbols on the user's picture, and its maps on its image."""

import math
import textwrap
from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from hmer_pll.hmer.reading.decoding import Floats, Maps
from hmer_pll.hmer.reading.prediction import DOUBTFUL, FormulaPrediction

_WIDTH, _PANEL_AREA, _TITLE = 11.0, 2.4, 0.32  # inches
_PANEL_PIXELS = 640
_ORANGE, _BLUE = (1.0, 0.45, 0.0), (0.1, 0.55, 1.0)

_RED = "#b3261e"

Colour = tuple[float, float, float]


def draw_symbols(prediction: FormulaPrediction) -> Figure:
    """Draw the formula's part of the picture, with a numbered ring around each doubtful symbol."""
    left, top, right, bottom = prediction.box
    doubtful = [symbol for symbol in prediction.symbols if symbol.confidence < DOUBTFUL]
    named = [f"{n}: {s.token} ({s.confidence:.0%})" for n, s in enumerate(doubtful, 1)]
    legend = "\n".join("     ".join(named[n : n + 5]) for n in range(0, len(named), 5))
    title = textwrap.fill(f"{prediction.latex}   ({prediction.confidence:.0%})", 90)
    height = min(7.5 * (bottom - top) / (right - left), 4.5)
    text = 0.2 * (title.count("\n") + legend.count("\n"))
    figure = Figure(figsize=(8, height + text + 1.1), layout="constrained")
    axes = figure.subplots()
    axes.imshow(prediction.excerpt, "gray", extent=(left, right, bottom, top))
    axes.set_title(title, fontsize=10, parse_math=False)
    axes.set_xlabel(legend or "No symbol is doubtful.", parse_math=False)
    axes.tick_params(labelsize=7, colors="0.4")
    badge = {"boxstyle": "round,pad=0.2", "color": _RED}
    for number, symbol in enumerate(doubtful, 1):
        if symbol.at:
            axes.plot(*symbol.at, "o", ms=30, mfc="none", mec=_RED, mew=1.8, clip_on=False)
            label = axes.annotate(str(number), symbol.at, (9, 11), textcoords="offset points")
            label.set(color="white", fontsize=8, bbox=badge, annotation_clip=False)
    return figure


def draw_maps(image: Image.Image, maps: Maps) -> dict[str, Figure]:
    """Draw a sheet of the `attention` maps, and one of the `counting` maps if there are any."""
    read = Counter(token for token, _ in maps.attention)
    attended = [
        (f"{n}.  {token}", of / of.max()) for n, (token, of) in enumerate(maps.attention, 1)
    ]
    counts = [
        (f"{token}   counted {of.sum():.1f}, read {read[token]}", of / max(of.max(), 0.3))
        for token, of in maps.counting.items()
    ]
    kinds = {
        "attention": ("Where the decoder looks as it writes each token", attended, _ORANGE),
        "counting": ("Where each symbol is counted", counts, _BLUE),
    }
    return {
        name: _sheet(title, [(text, overlay(image, of, maps.cell, colour)) for text, of in panels])
        for name, (title, panels, colour) in kinds.items()
        if panels
    }


def overlay(image: Image.Image, heat: Floats, cell: float, colour: Colour) -> Image.Image:
    """Draw dark ink on white paper that `heat`, in [0, 1], tints."""
    shrink = max(max(image.size) / _PANEL_PIXELS, 1)
    size = max(round(image.width / shrink), 1), max(round(image.height / shrink), 1)
    # The last cells overhang the image. The padding lets a glow fade out at the edges.
    area = (1, 1, 1 + image.width / cell, 1 + image.height / cell)
    padded = Image.fromarray(np.pad(heat, (1, 2)))
    spread = np.asarray(padded.resize(size, Image.Resampling.BICUBIC, area)).clip(0, 1)
    paper = 1 - spread[..., None] ** 0.7 * (1 - np.array(colour))
    ink = np.asarray(image.resize(size, Image.Resampling.BILINEAR))[..., None] / 255
    return Image.fromarray((255 * paper * (1 - 0.85 * ink)).astype(np.uint8))


def _sheet(title: str, panels: Sequence[tuple[str, Image.Image]]) -> Figure:
    picture = panels[0][1]
    aspect = picture.width / picture.height
    width = min(max(math.sqrt(_PANEL_AREA * aspect), 2.2), _WIDTH / 2)
    columns = min(int(_WIDTH / width), len(panels))
    rows = math.ceil(len(panels) / columns)
    height = min(width / aspect, 2.0) + _TITLE
    figure = Figure(figsize=(max(columns * width, 4.5), rows * height + 0.5))
    total = figure.get_figheight()
    figure.suptitle(title, y=1 - 0.12 / total, va="top")
    # Placed by hand: a layout engine takes seconds for a long formula's panels.
    for index, (text, picture) in enumerate(panels):
        row, column = divmod(index, columns)
        bottom = ((rows - 1 - row) * height + 0.06) / total
        place = (column + 0.02) / columns, bottom, 0.96 / columns, (height - _TITLE) / total
        axes = figure.add_axes(place, xticks=[], yticks=[])
        axes.imshow(picture)
        axes.spines[:].set_color("0.8")
        axes.set_title(text, fontsize=9, loc="left", y=1, pad=3, parse_math=False)
    return figure
