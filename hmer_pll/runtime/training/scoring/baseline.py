"""Whether a run has helped: its first weights against its best, on the same validation samples."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

from lightning import Callback

from hmer_pll.core.calibration.statistics import compare
from hmer_pll.core.data.datamodule import ExperimentData
from hmer_pll.core.method import Method
from hmer_pll.runtime.runs.run_folder import Results
from hmer_pll.runtime.training.trainer import trial_trainer

_LEVEL = 0.05
_NO_LABELS = (
    "No labelled sample validates, so nothing tells whether this run helped. Name some with "
    "data.val_images and data.val_labels, or score both models with evaluate."
)


class Baseline(Callback):
    """Keeps what the weights of `init_from` got right, by each sample's place and not its name."""

    def __init__(self, method: Method, data: ExperimentData, settings: Mapping[str, Any]) -> None:
        self.method, self.data, self.settings = method, data, settings
        self.state: dict[str, Any] = {}  # empty unless the run has started from weights

    def _hits(self) -> tuple[str, dict[int, int]]:
        """Validate the model as it is: a metric's name, and whether each sample counts for it."""
        method, data = self.method, self.data
        if "val" not in data.watched or self.settings["limit_val_batches"] == 0:
            return "", {}
        trial_trainer(self.settings).validate(method, datamodule=data, verbose=False)
        metric, hits = method.evaluator().hits(data, "val", method.predictions["val"])
        return metric, {n: hits[name] for n, name in enumerate(data.names("val")) if name in hits}

    def score_first_weights(self) -> None:
        self.state = {"before": self._hits()[1]}

    def verdict(self) -> Results:
        """Score the model again. Adds a note, and returns the figures for the run's results."""
        if not self.state:
            return {}
        (metric, after), before = self._hits(), self.state["before"]
        if not (pairs := [(before[n], after[n]) for n in before if n in after]):
            self.data.audit.notes.append(_NO_LABELS)
            return {}
        old, new = zip(*pairs, strict=True)
        test = compare(new, old)
        answer = "The run helped" if test.difference > 0 else "The run made the model worse"
        if test.p_value >= _LEVEL:
            answer = "They are too few to tell whether the run helped"
        self.data.audit.notes.append(
            f"On {len(pairs)} validation samples, {metric} was {fmean(old):.3f} before and is "
            f"{fmean(new):.3f} after. {answer} (paired test, p = {test.p_value:.2g})."
        )
        figures = {"metric": metric, "count": len(pairs), "before": fmean(old), "after": fmean(new)}
        return {"gain": figures | test._asdict()}

    def state_dict(self) -> dict[str, Any]:
        return self.state

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.state = state_dict
