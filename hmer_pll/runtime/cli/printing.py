"""The tables of results that a command prints."""

from collections.abc import Mapping, Sequence
from typing import Any

_SYMBOLS_SHOWN = 10


def results_table(metrics: Mapping[str, float]) -> str:
    """A table of `SET/NAME`, with a column a set and a row a name. Bare names make one column."""
    cells = {tuple(key.rpartition("/")[::2]): as_text(value) for key, value in metrics.items()}
    sets, names = (list(dict.fromkeys(axis)) for axis in zip(*cells, strict=True))
    rows = [["", *sets]] if any(sets) else []
    rows += [[name, *(cells.get((column, name), "") for column in sets)] for name in names]
    return _aligned(rows)


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ([name.ljust(first), *map(str.rjust, values, widths)] for name, *values in rows)
    return "\n".join("  ".join(line).rstrip() for line in lines)


def as_text(value: Any) -> str:
    return f"{value:.4f}" if isinstance(value, float) else str(value)


def score_tables(scores: Mapping[str, float], analysis: Mapping[str, Any]) -> str:
    """The metrics with their intervals, and the tables of the errors."""
    figures = {**scores, **{k: analysis[k] for k in ("difference", "p_value") if k in analysis}}
    rows = []
    for name, value in figures.items():
        ends = analysis.get(f"{name}_interval")
        rows.append([name, as_text(value), f"95%: {ends[0]:.4f} to {ends[1]:.4f}" if ends else ""])
    tables = [rows]
    by_symbol = analysis["by_symbol"][:_SYMBOLS_SHOWN]
    for own in filter(None, (analysis["by_length"], by_symbol, analysis.get("by_coverage"))):
        tables.append([list(own[0]), *([*map(as_text, row.values())] for row in own)])
    return "\n\n".join(map(_aligned, tables))


def print_results(results: Mapping[str, Any] | None) -> None:
    """Print the table, and under it what its reader must know. One process of a run has them."""
    if results is None:
        return
    if results["metrics"]:
        print(results_table(results["metrics"]))
    for note in results["notes"]:
        print(f"Note: {note}")
    for notice in results.get("notices", ()):
        print(f"Notice: {notice}")
