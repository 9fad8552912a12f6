"""Fitting a few numbers, such as those that calibrate a confidence."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray


def minimise(loss: Callable[[NDArray[np.float64]], float], start: ArrayLike) -> NDArray[np.float64]:
    """The point at which a smooth loss is least."""
    from scipy.optimize import minimize  # slow to import, and predicting fits nothing

    return minimize(loss, np.asarray(start, np.float64), method="BFGS").x


def fit_logistic(
    signals: NDArray[np.float64], right: ArrayLike, start: Mapping[str, float]
) -> dict[str, float]:
    """Fit a weight for each column of `signals`. With few examples they stay near `start`."""
    signs, first = np.where(right, 1.0, -1.0), np.array([*start.values()])

    def loss(weights: NDArray[np.float64]) -> float:
        log_loss = np.logaddexp(0, -signs * (signals @ weights)).sum()
        return float(log_loss + np.square(weights - first).sum() / 2)

    return dict(zip(start, minimise(loss, first).tolist(), strict=True))
