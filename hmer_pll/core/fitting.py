"""Fitting a few numbers, such as those that calibrate a confidence."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray


def minimise(loss: Callable[[NDArray[np.float64]], float], start: ArrayLike) -> NDArray[np.float64]:
    """Where a smooth loss is least."""
    from scipy.optimize import minimize  # slow to import, and predicting fits nothing

    return minimize(loss, np.asarray(start, np.float64), method="BFGS").x
