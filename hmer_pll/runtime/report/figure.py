"""A report's picture: a column a metric, against the epoch and against `partial_rate`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from hmer_pll.core.io.png import as_png
from hmer_pll.runtime.report.groups import Group, Spread
from hmer_pll.runtime.report.tables import as_setting

_DASHES = ("-", "--", "-.", ":", (0, (6, 1, 1, 1, 1, 1)), (0, (8, 4)))
_MARKERS = "os^Dv"


def draw_report(groups: Sequence[Group], settings: Sequence[str]) -> bytes:
    """Draw a PNG. Groups that differ in `partial_rate` alone share a colour, but not dashes."""
    series = _series(groups, [key for key in settings if key != "partial_rate"])
    rates = sorted({group.settings["partial_rate"] for group in groups} - {None})
    dashes = {rate: _DASHES[place % len(_DASHES)] for place, rate in enumerate(rates)}
    metrics = list(dict.fromkeys(name for group in groups for name in group.headlines))
    rows, columns = 1 + bool(rates), max(len(metrics), 1)
    figure = Figure(layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False)
    styles: list[dict[str, Any]] = [
        {"color": f"C{place % 10}", "marker": _MARKERS[place // 10 % 5], "markersize": 3.5}
        for place in range(len(series))
    ]
    for column, metric in enumerate(metrics):
        by_epoch, *by_rate = grid[:, column]
        for style, members in zip(styles, series.values(), strict=True):
            finals: dict[float, Spread] = {}
            for group in (group for group in members if metric in group.metrics):
                rate = group.settings["partial_rate"]
                curve = group.curve(metric) or {group.settings["epochs"]: group.metrics[metric]}
                _plot(by_epoch, curve, **style, linestyle=dashes.get(rate, "-"))
                finals |= {} if rate is None else {rate: group.metrics[metric]}
            if finals:
                _plot(by_rate[0], finals, **style)
        by_epoch.set(title=metric, xlabel="epoch")
        by_epoch.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        for axes in by_rate:
            axes.set(title=f"{metric}, best checkpoint", xlabel="partial_rate", xticks=rates)
            axes.set_visible(axes.has_data())
        # What is scored only at the end has no curve, and its dots do not show their rate.
        scored = [group for group in groups if metric in group.metrics]
        by_epoch.set_visible(
            any(group.curve(metric) or group.settings["partial_rate"] is None for group in scored)
        )

    keys = {name: Line2D([], [], **style) for name, style in zip(series, styles, strict=True)}
    if len(rates) > 1:
        keys |= {f"partial_rate={r}": Line2D([], [], color="grey", ls=dashes[r]) for r in rates}
    legend = figure.legend(keys.values(), keys, loc="outside right upper", handlelength=3)
    for text in legend.get_texts():
        text.set_parse_math(False)
    inches = legend.get_window_extent().transformed(figure.dpi_scale_trans.inverted())
    height = max(3.4 * rows, 1.05 * inches.height + 0.2)
    figure.set_size_inches(4.2 * columns + inches.width, height)
    return as_png(figure)


def _series(groups: Sequence[Group], settings: Sequence[str]) -> dict[str, list[Group]]:
    varying = [key for key in settings if len({repr(g.settings.get(key)) for g in groups}) > 1]
    series = defaultdict(list)
    for group in groups:
        own = [key for key in varying or ["model"] if key in group.settings]
        name = "\n".join(f"{key}={as_setting(group.settings[key])}" for key in own)
        series[name].append(group)
    return series


def _plot(axes: Axes, points: Mapping[float, Spread], **style: Any) -> None:
    """Plot the mean, in a band of one deviation."""
    places = sorted(points)
    means = np.array([points[place].mean for place in places])
    deviations = np.array([points[place].deviation or 0 for place in places])
    axes.plot(places, means, **style, markevery=max(len(places) // 15, 1))
    band = means - deviations, means + deviations
    axes.fill_between(places, *band, color=style["color"], alpha=0.15)
    axes.grid(True, alpha=0.3)
