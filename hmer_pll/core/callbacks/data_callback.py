"""The base of each half's work that needs both the data and the model."""

import logging
from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar, cast

from lightning import Callback, Trainer
from torch import Tensor

from hmer_pll.core.callbacks.evaluator import Reports
from hmer_pll.core.callbacks.loss_means import log_figures
from hmer_pll.core.compute.precision import true_fp32
from hmer_pll.core.data.datamodule import ExperimentData
from hmer_pll.core.data.seen import TRAINED, Seen, merged, packed, unpacked, uses_of
from hmer_pll.core.errors import InputError

log = logging.getLogger(__name__)

Data = TypeVar("Data", bound=ExperimentData)
Model = TypeVar("Model")

_CALIBRATED_ON = 1000


class DataCallback(Callback, ABC, Generic[Data, Model]):
    """Starts the soft targets, follows them, and in the end calibrates and resolves the labels."""

    def start(self, data: Data, method: Model) -> None:
        """Start the soft targets. Those that have begun already must stay as they are."""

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
        """The files that tell what the candidate sets came to."""
        return {}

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
        pl_module.provenance.data = self.data.description()
        pl_module.provenance.add_notices(self.data.notices)
        pl_module.provenance.seen = self._seen_with(unpacked(pl_module.provenance.seen))
        pl_module.calibration = self.preprocessing(self.data, pl_module)

    def _seen_with(self, earlier: Seen) -> Tensor:
        """What a model will have seen. Refuses data that was split without regard to its past."""
        data, own = self.data, self.data.seen()
        others = {one: use for one, use in earlier.items() if own.get(one) != use}
        val = [one for one, use in own.items() if use != TRAINED and not data.seen_before]
        if TRAINED in uses_of(val, others):
            raise InputError(
                "The model was trained on some of the validation samples. To hold out others, call "
                "data.load(model.spec, Mode.WARM_START, model.provenance.seen)."
            )
        return packed(merged(earlier, data.seen_before, own), data.seen_before)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        log_figures(pl_module, self.disambiguation(self.data, pl_module))

    def on_fit_end(self, trainer: Trainer, pl_module: Any) -> None:
        if not trainer.is_global_zero:
            return
        if not trainer.barebones:
            log.info("Calibrating the confidence, and resolving any candidate sets.")
        # A trial that validates on a few batches calibrates on as few.
        limit = trainer.limit_val_batches
        most = limit * self.data.batch_size if isinstance(limit, int) else _CALIBRATED_ON
        pl_module.eval().to(trainer.strategy.root_device)  # Lightning has moved it to the CPU
        with true_fp32(pl_module.device):
            pl_module.calibration |= self.calibrate(self.data, pl_module, min(most, _CALIBRATED_ON))
            pl_module.reports = dict(self.report(self.data, pl_module))
        pl_module.train().cpu()
