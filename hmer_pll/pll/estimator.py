"""Any partial-label method as a scikit-learn classifier of rows of numbers."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, cast

import numpy as np
import torch
from lightning import Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.pytorch.utilities.seed import isolate_rng
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from hmer_pll.core.parts import named_class
from hmer_pll.core.schedules import Linear
from hmer_pll.pll.data.features import FeatureData
from hmer_pll.pll.data.images import NO_LABEL, ImageSet
from hmer_pll.pll.models.rows import RowNetwork
from hmer_pll.pll.module import PartialLabelMethod


@dataclass(kw_only=True, eq=False)
class _Arrays(FeatureData):
    rows: ImageSet
    classes: list[str]

    def read(self, training: bool) -> tuple[dict[str, ImageSet], list[str]]:
        return {"train": self.rows}, self.classes


def _as_sets(candidates: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The classes, and a row of booleans a sample."""
    if sparse.issparse(candidates):
        candidates = cast(Any, candidates).toarray()
    if not isinstance(candidates, list | tuple) and np.ndim(candidates) == 2:
        if not np.isin(matrix := np.asarray(candidates), (0, 1)).all():
            raise ValueError("A matrix of candidates must have a 0 or 1 for each class.")
        return np.asarray(getattr(candidates, "columns", range(matrix.shape[1]))), matrix == 1
    sets: list[Any] = [[own] if np.isscalar(own) else list(own) for own in candidates]
    if any(len(set(own)) < len(own) for own in sets):
        raise ValueError("A list of candidates names a class twice. Give marks as a NumPy matrix.")
    classes = np.array(sorted({name for own in sets for name in own}))
    return classes, np.array([np.isin(classes, own) for own in sets])


@dataclass(eq=False, repr=False)
class PartialLabelClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier of standardised features, with the network and optimiser of `pll_features`.

    Args:
        method: A choice of the group `model`, such as "cc" or "papi", or a class of your own.
        method_settings: That method's arguments.
        hidden: The width of each hidden layer. With none, it is a linear model.

    Attributes:
        resolved_: For each training row, the belief in each of `classes_`.
    """

    method: str | type[PartialLabelMethod] = "proden"
    method_settings: Mapping[str, Any] | None = None
    hidden: Sequence[int] = (256,)
    dropout: float = 0.3
    epochs: int = 100
    batch_size: int = 256
    learning_rate: float = 0.01
    weight_decay: float = 0.05
    random_state: Any = 0

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to the candidates `y`: a 0/1 matrix (samples, classes), or a set a sample."""
        rows = torch.tensor(validate_data(self, X, dtype=np.float32))
        classes, sets = _as_sets(y)
        if len(sets) != len(rows) or len(classes) < 2:
            raise ValueError(f"{len(rows)} rows need as many candidate sets, of 2 or more classes.")
        if not sets.any(axis=1).all():
            raise ValueError(f"Row {sets.any(axis=1).argmin()} has no candidates.")
        kind: Any = named_class(self.method) if isinstance(self.method, str) else self.method
        if not (kind and issubclass(kind, PartialLabelMethod)):
            raise ValueError(f"{self.method!r} is no partial-label method. One is 'proden'.")

        unknown, names = torch.full((len(rows),), NO_LABEL), list(map(str, range(len(rows))))
        samples = ImageSet.of_rows(names, rows, unknown, torch.from_numpy(sets).byte())
        titles = list(map(str, classes))
        data = _Arrays(rows=samples, classes=titles, batch_size=self.batch_size, val_fraction=0)
        data.seed = check_random_state(self.random_state).randint(2**31)
        data.load()
        with isolate_rng():
            torch.manual_seed(data.seed)
            network = partial(RowNetwork, hidden=self.hidden, dropout=self.dropout)
            model = kind(data.spec, network, **self.method_settings or {})
            rates: Any = {"lr": self.learning_rate, "weight_decay": self.weight_decay}
            model.make_optimizer, model.make_scheduler = partial(torch.optim.AdamW, **rates), Linear
            _fit_quietly(model, data, self.epochs)
        self.classes_, self.model_ = classes, model.eval()
        self.resolved_ = model.soft_targets.rows.numpy()
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        rows = torch.tensor(validate_data(self, X, dtype=np.float32, reset=False))
        return self.model_.classify(rows).double().softmax(dim=1).numpy()

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of predictions that lie in their candidate set. For true labels, accuracy."""
        classes, sets = _as_sets(y)
        covered = (sets & (self.predict(X)[:, None] == classes)).any(axis=1)
        return float(np.average(covered, weights=sample_weight))


def _fit_quietly(model: PartialLabelMethod, data: FeatureData, epochs: int) -> None:
    """Fit without printing or writing anything, since a search fits hundreds of models."""
    logger = logging.getLogger("lightning.pytorch")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning")
            alone = LightningEnvironment()  # whatever cluster it runs on
            trainer = Trainer(accelerator="cpu", max_epochs=epochs, barebones=True, plugins=alone)
            trainer.fit(model, datamodule=data)
    finally:
        logger.setLevel(level)
    model.trainer, model.reports = None, {}
