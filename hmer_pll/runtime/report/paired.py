"""What runs got right sample by sample: each group's interval, and its test against the first."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from hmer_pll.core.calibration.statistics import compare, interval
from hmer_pll.core.tables.writing import Rows
from hmer_pll.hmer.evaluation.error_analysis import by_length, by_symbol
from hmer_pll.runtime.report.groups import Group


def _shares_right(outcomes: Rows) -> dict[str, float]:
    """Each sample's share of right answers, over the runs that scored it."""
    right = defaultdict(list)
    for row in outcomes:
        right[row["name"]].append(int(row["right"]))
    return {sample: fmean(own) for sample, own in right.items()}


def _same_samples(first: Mapping[str, str], second: Mapping[str, str]) -> bool:
    """Whether the names agree, and most labels: two datasets may number their samples alike."""
    # Not all labels, since one with a candidate set follows the reading.
    return first.keys() == second.keys() and 2 * len(first.items() & second.items()) > len(first)


def uncertainty(groups: Sequence[Group]) -> list[dict[str, float]]:
    """Each group's interval, and its test against the first group that has the same samples."""
    found: list[dict[str, float]] = [{} for _ in groups]
    for split in sorted({split for group in groups for split in group.outcomes}):
        outcomes = [group.outcomes.get(split, []) for group in groups]
        every = [({r["name"]: r["label"] for r in rows}, _shares_right(rows)) for rows in outcomes]
        for row, (labels, shares) in zip(found, every, strict=True):
            if not shares:
                continue
            ends = interval(fmean(shares.values()), len(shares))
            row[f"{split}/low"], row[f"{split}/high"] = ends
            first = next(own for theirs, own in every if _same_samples(labels, theirs))
            if shares is not first:
                test = compare([shares[sample] for sample in first], list(first.values()))
                row[f"{split}/difference"], row[f"{split}/p_value"] = test.difference, test.p_value
    return found


def error_tables(groups: Sequence[Group], names: Rows) -> dict[str, Rows]:
    """The formula groups' errors, with their seeds pooled. `names` has each group's settings."""
    tables: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    for group, name in zip(groups, names, strict=True):
        if group.runs[0].results["headline_metric"] != "exprate":
            continue
        for split, rows in sorted(group.outcomes.items()):
            pairs = [(row["label"].split(), row["prediction"].split()) for row in rows]
            for analyse in (by_length, by_symbol):
                for row in analyse(pairs):
                    # The seeds share their samples, so a pooled interval would be too narrow.
                    own = {key: row[key] for key in row if key not in ("low", "high")}
                    tables[f"{analyse.__name__}.csv"].append({**name, "split": split, **own})
    return dict(tables)
