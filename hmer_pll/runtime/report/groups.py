"""Runs that differ in their seed and fold alone are one group. Nothing else is ever averaged."""

import logging
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from hmer_pll.core.tables.writing import columns_of
from hmer_pll.runtime.report.runs import Run

log = logging.getLogger(__name__)

_LEADING = ("experiment", "model", "partial_rate")
_COSTS = ("parameters", "flops_per_image", "train_images_per_second", "test_images_per_second")


class Spread(NamedTuple):
    mean: float
    deviation: float | None  # the sample's; one value has none

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(statistics.fmean(values), statistics.stdev(values) if values[1:] else None)


@dataclass(frozen=True)
class Group:
    runs: list[Run]

    @property
    def settings(self) -> dict[str, Any]:
        return self.runs[0].settings

    @property
    def metrics(self) -> dict[str, Spread]:
        each = [run.results["metrics"] for run in self.runs]
        return {name: Spread.of([m[name] for m in each if name in m]) for name in columns_of(each)}

    @property
    def cost(self) -> dict[str, float]:
        runs = [{k: run.results[k] for k in _COSTS if k in run.results} for run in self.runs]
        return {k: statistics.fmean(run[k] for run in runs if k in run) for k in columns_of(runs)}

    @property
    def headlines(self) -> list[str]:
        """What a paper shows: accuracy or ExpRate on each set, and the share of sets resolved."""
        headline = self.runs[0].results["headline_metric"]
        endings = (f"/{headline}", "/disambiguation_accuracy")
        return [name for name in self.metrics if name.endswith(endings)]

    @cached_property
    def outcomes(self) -> dict[str, list[dict[str, str]]]:
        """The rows of every run's errors/SPLIT.csv, for each test split."""
        each = [run.outcomes for run in self.runs]
        return {s: [row for own in each for row in own.get(s, ())] for s in columns_of(each)}

    def curve(self, metric: str) -> dict[float, Spread]:
        """The metric's spread over the runs, by epoch."""
        values = defaultdict(list)
        for row in (row for run in self.runs for row in run.history if metric in row):
            values[row["epoch"]].append(row[metric])
        return {epoch: Spread.of(of_epoch) for epoch, of_epoch in values.items()}


def group_runs(runs: Iterable[Run]) -> list[Group]:
    by_settings: dict[str, dict[tuple[int, int], Run]] = defaultdict(dict)
    for run in runs:
        # A setting that is null is one that an older run does not have.
        given = ((k, _number(v)) for k, v in run.settings.items() if v is not None)
        seeds = by_settings[repr(sorted(given))]
        if (first := seeds.setdefault((run.results["seed"], run.fold), run)) is not run:
            log.warning("Left out, because it repeats %s, seed too: %s", first.folder, run.folder)
    groups = [Group(list(seeds.values())) for seeds in by_settings.values()]
    return sorted(groups, key=lambda group: [group.settings[key] or 0 for key in _LEADING])


def _number(value: Any) -> Any:
    """An integer as a float, since 1 and 1.0 are one setting."""
    return float(value) if type(value) is int else value


def distinguishing_settings(groups: Sequence[Group]) -> list[str]:
    """The settings that tell the groups apart, without those that follow from a choice.

    `model.mixup` is shown where runs of one model differ in it, not because PRODEN has none.
    """
    every = [group.settings for group in groups]
    shown = [key for key in _LEADING if any(settings[key] is not None for settings in every)]
    for key in columns_of(every):
        choice = key.partition(".")[0] if "." in key else "experiment"
        if key == "epochs":
            choice = "trainer.max_epochs"
        values = defaultdict(set)
        for settings in every:
            value = repr(_number(settings.get(key)))
            values[settings["experiment"], settings.get(choice)].add(value)
        if key not in shown and any(len(distinct) > 1 for distinct in values.values()):
            shown.append(key)
    return shown
