"""A report's two tables: every metric for a spreadsheet, and the headline ones for a paper."""

import json
import re
from collections.abc import Sequence
from typing import Any

from hmer_pll.core.io.sheet_writing import Rows
from hmer_pll.runtime.report.groups import Group, Spread


def as_setting(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{','.join(map(as_setting, value))}]"
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)


def _cell(group: Group, key: str) -> Any:
    """Empty where the group has no such setting. A number stays one."""
    value = group.settings.get(key, "")
    return value if type(value) in (int, float) else as_setting(value)


def csv_rows(groups: Sequence[Group], settings: Sequence[str]) -> Rows:
    rows = []
    for group in groups:
        row = {key: _cell(group, key) for key in settings} | {"seeds": len(group.runs)}
        for name, spread in group.metrics.items():
            row |= {f"{name}_mean": spread.mean, f"{name}_std": spread.deviation}
        rows.append(row)
    return rows


def _percent(spread: Spread | None) -> str:
    if spread is None:
        return ""
    deviation = "" if spread.deviation is None else f" ± {100 * spread.deviation:.2f}"
    return f"{100 * spread.mean:.2f}{deviation}"


def _escaped(text: str) -> str:
    return re.sub(r"([\\|<>*`$])", r"\\\1", text)


def markdown(groups: Sequence[Group], settings: Sequence[str]) -> str:
    metrics = list(dict.fromkeys(name for group in groups for name in group.headlines))
    rows = [[*settings, "seeds", *metrics]]
    for group in groups:
        cells = [_escaped(str(_cell(group, key))) for key in settings]
        rows.append(
            [*cells, str(len(group.runs)), *(_percent(group.metrics.get(m)) for m in metrics)]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows]
    lines += ["", "In percent: the mean ± the sample standard deviation over seeds and folds."]
    notes = dict.fromkeys(
        f"- {run.settings['experiment']}: {_escaped(note)}"
        for group in groups
        for run in group.runs
        for note in run.results["notes"]
    )
    return "\n".join([*lines, *[""] * bool(notes), *notes]) + "\n"
