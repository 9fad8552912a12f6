"""The base of each half's judging of predictions against labels."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from lightning import Callback

from hmer_pll.core.data.datamodule import ExperimentData
from hmer_pll.core.tables.writing import Rows

Data = TypeVar("Data", bound=ExperimentData)
Reports = Mapping[str, Rows | str | bytes]  # by their paths in a run's folder


class Evaluator(Callback, ABC, Generic[Data]):
    """Tabulates a test's errors, and scores what an ensemble or a beam search predicts."""

    share_right: ClassVar[str]  # the metric's name

    @abstractmethod
    def outcomes(self, data: Data, split: str, predictions: Mapping[str, str]) -> Rows:
        """A row for each labelled sample, with `name`, `label`, `prediction` and `right`."""

    @abstractmethod
    def scores(self, outcomes: Rows) -> dict[str, float]:
        """The metrics that follow from the outcomes alone."""

    @abstractmethod
    def analyse(self, data: Data, split: str, outcomes: Rows) -> Reports:
        """Tables and pictures of where the errors are."""

    @abstractmethod
    def predict_together(
        self, data: Data, split: str, rows: slice, methods: Sequence[Any], beam: int | None
    ) -> dict[str, str]:
        """What an ensemble, or one model with this beam, makes of these samples of the split."""

    def hits(
        self, data: Data, split: str, predictions: Mapping[str, str]
    ) -> tuple[str, dict[str, int]]:
        """The name of a share, and whether each sample that can be judged counts for it."""
        rows = self.outcomes(data, split, predictions)
        return self.share_right, {row["name"]: row["right"] for row in rows}

    def errors(self, data: Data, split: str, predictions: Mapping[str, str]) -> Reports:
        rows = self.outcomes(data, split, dict(sorted(predictions.items())))
        return {f"errors/{split}.csv": rows, **self.analyse(data, split, rows)} if rows else {}

    def on_test_end(self, trainer: Any, pl_module: Any) -> None:
        data: Any = trainer.datamodule
        if trainer.is_global_zero and isinstance(trainer.datamodule, ExperimentData):
            for split in data.test_sets:
                pl_module.reports |= self.errors(data, split, pl_module.predictions.get(split, {}))
