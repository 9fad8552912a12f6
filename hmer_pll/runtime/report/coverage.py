"""Precision against coverage: how right the answers are, if only the most confident are kept."""

from typing import Any

import numpy as np

from hmer_pll.core.calibration.acceptance import Curve
from hmer_pll.core.calibration.statistics import interval
from hmer_pll.core.io.png import as_png

_COVERAGES = (0.1, 0.25, 0.5, 0.75, 1.0)


def by_coverage(curve: Curve, samples: int) -> list[dict[str, Any]]:
    places = np.searchsorted(curve.accepted, np.multiply(_COVERAGES, samples))
    rows = []
    for at in np.unique(places.clip(max=len(curve.accepted) - 1)):
        threshold, accepted, right = (column[at].item() for column in curve)
        low, high = interval(right / accepted, accepted)
        shares = {"coverage": accepted / samples, "precision": right / accepted}
        rows.append({"threshold": threshold, **shares, "low": low, "high": high})
    return rows


def draw_coverage(curve: Curve, samples: int) -> bytes:
    from matplotlib.figure import Figure  # slow to import

    coverage, precision = curve.accepted / samples, curve.right / curve.accepted
    low, high = np.transpose(list(map(interval, precision, curve.accepted)))
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(coverage, low, high, alpha=0.2, linewidth=0, label="95% interval")
    axes.plot(coverage, precision, marker="." if len(coverage) < 30 else None)
    axes.set_title(f"Precision against coverage: {samples:,} samples")
    axes.set(xlim=(0, 1), xlabel="share accepted, the most confident first")
    axes.set(ylim=(None, 1.01), ylabel="share of those that is right")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    return as_png(figure)
