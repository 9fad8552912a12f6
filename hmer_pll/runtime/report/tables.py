"""A report's tables: every metric for a spreadsheet, and the headline ones for a paper."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from hmer_pll.core.tables.writing import Rows, latex_text, markdown_text
from hmer_pll.runtime.report.groups import Group, Spread


def as_setting(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{','.join(map(as_setting, value))}]"
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)


def _cell(group: Group, key: str) -> Any:
    """A setting's cell, which is empty where the group lacks it. A number stays one."""
    value = group.settings.get(key, "")
    return value if type(value) in (int, float) else as_setting(value)


def names_of(groups: Sequence[Group], settings: Sequence[str]) -> Rows:
    return [{key: _cell(group, key) for key in settings} for group in groups]


def csv_rows(groups: Sequence[Group], names: Rows, tests: Sequence[Mapping[str, float]]) -> Rows:
    rows = []
    for group, own, test in zip(groups, names, tests, strict=True):
        row = {**own, "seeds": len(group.runs)}
        for name, spread in group.metrics.items():
            row |= {f"{name}_mean": spread.mean, f"{name}_std": spread.deviation}
        rows.append({**row, **test, **group.cost})
    return rows


def _percent(spread: Spread | None) -> str:
    if spread is None:
        return ""
    deviation = "" if spread.deviation is None else f" ± {100 * spread.deviation:.2f}"
    return f"{100 * spread.mean:.2f}{deviation}"


def paper_rows(
    groups: Sequence[Group], names: Rows, tests: Sequence[Mapping[str, float]]
) -> list[list[str]]:
    """The headline table as plain text, titles first, without columns that are all empty."""
    metrics = list(dict.fromkeys(name for group in groups for name in group.headlines))
    rows = []
    for group, own, test in zip(groups, names, tests, strict=True):
        row = {key: str(cell) for key, cell in own.items()} | {"seeds": str(len(group.runs))}
        for metric in metrics:
            row[metric], split = _percent(group.metrics.get(metric)), metric.partition("/")[0]
            for near in (f"{metric}_le1", f"{metric}_le2"):  # ExpRates within so many edits
                row[near] = _percent(group.metrics.get(near))
            low, high, p = (test.get(f"{split}/{key}") for key in ("low", "high", "p_value"))
            ends = "" if high is None else f"{100 * (low or 0):.1f} to {100 * high:.1f}"
            row[f"{split} 95%"] = ends
            row[f"{split} p"] = "" if p is None else f"{p:.3f}" if p >= 0.001 else "< 0.001"
        rows.append(row)
    titles = [title for title in rows[0] if title in names[0] or any(row[title] for row in rows)]
    return [titles, *([row[title] for title in titles] for row in rows)]


def booktabs(table: list[list[str]], settings: int) -> str:
    """The `paper_rows` as LaTeX. So many columns come first, and are aligned to the left."""
    rows = [list(map(latex_text, row)) for row in table]
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    columns = "l" * settings + "r" * (len(rows[0]) - settings)
    lines = [r"% Needs \usepackage{booktabs}. results.md says what the figures are."]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def markdown(table: list[list[str]], groups: Sequence[Group], tested: bool) -> str:
    rows = [list(map(markdown_text, row)) for row in table]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows]
    lines += ["", "In percent: the mean ± the sample standard deviation over seeds and folds."]
    if any("_le1" in title for title in rows[0]):
        lines += ["exprate_le1 and exprate_le2 count the readings within one edit and within two."]
    if tested:
        lines += [
            "The interval is that of the samples, and p is of a paired test against the first row "
            "that has the same samples."
        ]
    notes = dict.fromkeys(
        f"- {run.settings['experiment']}: {markdown_text(note)}"
        for group in groups
        for run in group.runs
        for note in run.results["notes"]
    )
    if notes:
        lines += ["", *notes]
    return "\n".join(lines) + "\n"
