"""A report's picture."""

from types import SimpleNamespace

import pytest

from hmer_pll.runtime.report import figure
from hmer_pll.runtime.report.groups import Spread


def group(**settings):
    return SimpleNamespace(
        settings={"partial_rate": None, "epochs": 1} | settings,
        headlines=["test/exprate"],
        metrics={"test/exprate": Spread.of([0.5])},
        curve=lambda _: {},
    )


@pytest.mark.parametrize(("rows", "letters"), [(12, 5), (2, 90)], ids=["many", "long"])
def test_the_whole_legend_is_shown_beside_panels_of_their_usual_width(monkeypatch, rows, letters):
    monkeypatch.setattr(figure, "as_png", lambda drawn: drawn)
    groups = [group(model="m" * letters + str(row), lr=row) for row in range(rows)]
    drawn = figure.draw_report(groups, ["model", "lr"])
    drawn.draw_without_rendering()
    legend, panel = (part.get_window_extent() for part in (*drawn.legends, *drawn.axes))
    assert all(drawn.bbox.contains(*corner) for corner in legend.corners())
    assert panel.x1 < legend.x0 and panel.width > 3 * drawn.dpi
