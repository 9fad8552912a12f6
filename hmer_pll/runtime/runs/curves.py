"""The plot of a run's `metrics.csv`."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hmer_pll.core.io.png import as_png
from hmer_pll.core.tables.writing import columns_of

# A panel's title -> how the names of its columns end.
_PANELS = {
    "Training loss": ("loss",),
    "ExpRate": ("/exprate", "/exprate_le1", "/exprate_le2"),
    "Accuracy": ("/accuracy", "/disambiguation_accuracy"),
    "Predictions among the candidates": ("/covering_rate",),
    "Learning rate": ("learning_rate",),
}


def draw_curves(history: Sequence[Mapping[str, float]], title: str) -> bytes:
    """A PNG with one panel for each kind of column that the history has."""
    columns = columns_of(history)
    panels = {
        panel: names
        for panel, endings in _PANELS.items()
        if (names := [name for name in columns if name.endswith(endings)])
    }
    figure = Figure(figsize=(4.2 * len(panels), 3.6), layout="constrained")
    figure.suptitle(title, parse_math=False)
    (grid,) = figure.subplots(1, len(panels), squeeze=False)
    for axes, (panel, names) in zip(grid, panels.items(), strict=True):
        for name in names:
            rows = [row for row in history if name in row]
            axes.plot([row["epoch"] for row in rows], [row[name] for row in rows], ".-", label=name)
        axes.set(title=panel, xlabel="epoch")
        axes.set_ylim(bottom=0)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(alpha=0.3)
        if names != ["learning_rate"]:
            axes.legend()
    return as_png(figure)
