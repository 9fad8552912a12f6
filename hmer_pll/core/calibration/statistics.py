"""How far a rate can be trusted, and whether two systems differ. All intervals are of 95%."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, ndtri

_Z = float(ndtri(0.975))
_RATES = ("exprate", "structure_rate", "accuracy", "top5_", "prototype_", "covering_rate")


class Comparison(NamedTuple):
    difference: float
    difference_interval: list[float]
    p_value: float


def interval(share: float, samples: float) -> list[float]:
    """Wilson's score interval, which stays within [0, 1] and holds for few samples."""
    pull = _Z**2 / samples
    half = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return [min(max((share + pull / 2 + side) / (1 + pull), 0.0), 1.0) for side in (-half, half)]


def intervals(metrics: Mapping[str, float]) -> dict[str, list[float]]:
    """An interval for each metric, `NAME` or `SPLIT/NAME`, that is a share of its samples."""
    found = {}
    for key, value in metrics.items():
        name = key.rpartition("/")[2]
        samples = metrics.get(f"{key}_count", metrics.get(key.removesuffix(name) + "count"))
        if samples and name.startswith(_RATES) and not name.endswith("_count"):
            found[key] = interval(value, samples)
    return found


def compare(first: ArrayLike, second: ArrayLike) -> Comparison:
    """Compare two systems by whether each got a sample right, or the share of its seeds that did.

    The test is the two-sided sign test, which for one seed is McNemar's exact test. The interval is
    Agresti and Min's: it adds half a sample to each of the four outcomes.
    """
    gains = np.asarray(first, float) - np.asarray(second, float)
    wins, losses, padded = int((gains > 0).sum()), int((gains < 0).sum()), len(gains) + 2
    middle = gains.sum() / padded
    half = _Z * math.sqrt(((np.square(gains).sum() + 1) / padded - middle**2) / padded)
    ends = np.clip([middle - half, middle + half], -1, 1).tolist()
    p_value = min(2 * float(bdtr(min(wins, losses), wins + losses, 0.5)), 1.0)
    return Comparison(float(gains.mean()), ends, p_value)
