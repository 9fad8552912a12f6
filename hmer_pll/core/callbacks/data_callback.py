"""The base of each half's work that needs both the data and the model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from lightning import Callback, Trainer

from hmer_pll.core.callbacks.loss_means import log_figures
from hmer_pll.core.data.datamodule import ExperimentData
from hmer_pll.core.errors import InputError
from hmer_pll.core.io.sheet_writing import Rows
from hmer_pll.core.precision import true_fp32

if TYPE_CHECKING:
    from hmer_pll.core.method import Method

Data = TypeVar("Data", bound=ExperimentData)
Model = TypeVar("Model", bound="Method")

Reports = Mapping[str, Rows | str | bytes]  # by their paths in a run's folder

_CALIBRATED_ON = 1000


class DataCallback(Callback, ABC, Generic[Data, Model]):
    """Starts the soft targets, follows them, and in the end calibrates and resolves the labels."""

    def start(self, data: Data, method: Model) -> None:
        """Before the first step. Soft targets that have begun already must stay as they are."""

    def disambiguation(self, data: Data, method: Model) -> dict[str, float]:
        """Metrics of the soft targets, by a truth that the method may not see."""
        return {}

    def preprocessing(self, data: Data, method: Model) -> dict[str, Any]:
        """What a predictor needs to prepare images. Every checkpoint has it."""
        return {}

    @abstractmethod
    def calibrate(self, data: Data, method: Model, most: int) -> dict[str, Any]:
        """What a predictor needs for its confidence, from at most so many held-out samples."""

    def report(self, data: Data, method: Model) -> Reports:
        """What the candidate sets came to."""
        return {}

    def outcomes(self, data: Data, split: str, predictions: Mapping[str, str]) -> Rows:
        """For each predicted sample that has a label: `name`, `label`, `prediction` and `right`."""
        return []

    def scores(self, outcomes: Rows) -> dict[str, float]:
        """The metrics that follow from those alone."""
        return {}

    def analyse(self, data: Data, split: str, outcomes: Rows) -> Reports:
        """Where the errors are."""
        return {}

    def predict_together(
        self, data: Data, split: str, rows: slice, methods: Sequence[Model], beam: int | None
    ) -> dict[str, str]:
        """What an ensemble, or one model with this beam, makes of these samples of the split."""
        raise InputError("This model is scored alone, and with no beam.")

    def errors(self, data: Data, split: str, predictions: Mapping[str, str]) -> Reports:
        rows = self.outcomes(data, split, dict(sorted(predictions.items())))
        return {f"errors/{split}.csv": rows, **self.analyse(data, split, rows)} if rows else {}

    def setup(self, trainer: Any, pl_module: Any, stage: str) -> None:
        if stage != "fit":
            return
        if not isinstance(trainer.datamodule, ExperimentData):
            raise InputError(
                "Give fit the data itself, as in trainer.fit(model, data), and not its loaders: "
                "the soft targets and the calibration need it. docs/extending.md shows a dataset."
            )
        self.data = cast(Data, trainer.datamodule)
        self.data.require_spec(pl_module.spec)
        self.start(self.data, pl_module)

    def on_fit_start(self, trainer: Trainer, pl_module: Any) -> None:
        pl_module.trained_on = self.data.description()
        pl_module.notices = list(dict.fromkeys([*pl_module.notices, *self.data.notices]))
        pl_module.calibration = self.preprocessing(self.data, pl_module)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        log_figures(pl_module, self.disambiguation(self.data, pl_module))

    def on_fit_end(self, trainer: Trainer, pl_module: Any) -> None:
        if not trainer.is_global_zero:
            return
        # A trial that validates on a few batches calibrates on as few.
        limit = trainer.limit_val_batches
        most = limit * self.data.batch_size if isinstance(limit, int) else _CALIBRATED_ON
        pl_module.eval().to(trainer.strategy.root_device)  # Lightning has moved it to the CPU
        with true_fp32(pl_module.device):
            pl_module.calibration |= self.calibrate(self.data, pl_module, min(most, _CALIBRATED_ON))
            pl_module.reports = dict(self.report(self.data, pl_module))
        pl_module.train().cpu()

    def on_test_end(self, trainer: Any, pl_module: Any) -> None:
        data: Any = trainer.datamodule
        if isinstance(data, ExperimentData) and trainer.is_global_zero:
            for split in data.test_sets:
                predictions = pl_module.predictions.get(split, {})
                pl_module.reports |= self.errors(cast(Data, data), split, predictions)
