"""The table of results that a command prints."""

from collections.abc import Mapping
from typing import Any


def results_table(metrics: Mapping[str, float]) -> str:
    """`SET/NAME` -> a column a set and a row a name. Bare names make one column."""
    cells = {
        tuple(key.rpartition("/")[::2]): str(value) if isinstance(value, int) else f"{value:.4f}"
        for key, value in metrics.items()
    }
    sets, names = (list(dict.fromkeys(axis)) for axis in zip(*cells, strict=True))
    rows = [["", *sets]] if any(sets) else []
    rows += [[name, *(cells.get((column, name), "") for column in sets)] for name in names]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, values, widths)]) for name, *values in rows
    )


def print_results(results: Mapping[str, Any] | None) -> None:
    """The table, and under it what a reader of it must know. One process of a run has them."""
    if results is None:
        return
    if results["metrics"]:
        print(results_table(results["metrics"]))
    for note in results["notes"]:
        print(f"Note: {note}")
    for notice in results.get("notices", ()):
        print(f"Notice: {notice}")
