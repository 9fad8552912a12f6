"""The confidence above which answers can be accepted at a stated precision.

This is "learn then test" (Angelopoulos and others). Each candidate threshold gets an exact binomial
test. From a few starting points the threshold is lowered for as long as the tests pass, and the
starting points share the 5% risk. A lucky run among the most confident answers passes no test.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import bdtr

from hmer_pll.core.errors import InputError

Sample = TypeVar("Sample")

RISK = 0.05
_MOST_FITTED = 1000
_FITTED_SHARE = 0.25
_BETWEEN_STARTS = 3  # the factor on the number of accepted samples
_GROWTHS = 1.05 ** np.arange(1, 140)  # up to about a thousandfold


class Curve(NamedTuple):
    """What a threshold accepts at each distinct confidence, the highest first."""

    confidences: NDArray[np.float64]
    accepted: NDArray[np.int64]
    right: NDArray[np.int64]


def curve_of(confidences: ArrayLike, right: ArrayLike) -> Curve:
    distinct, groups = np.unique(-np.asarray(confidences, float), return_inverse=True)
    counts = (np.bincount(groups, weights).cumsum().astype(np.int64) for weights in (None, right))
    return Curve(-distinct, *counts)


def divide(samples: Sequence[Sample], for_a_threshold: bool) -> tuple[list[Sample], list[Sample]]:
    """Split off the samples to fit the confidence on. A test needs some that no fit has seen."""
    shuffled = [samples[row] for row in np.random.default_rng(0).permutation(len(samples))]
    fitted = min(int(len(samples) * (_FITTED_SHARE if for_a_threshold else 1)), _MOST_FITTED)
    return shuffled[:fitted], shuffled[fitted:]


def _starts(samples: int, precision: float) -> list[int]:
    """The numbers of accepted samples at which testing begins. The first could just pass."""
    starts: list[int] = []
    while True:
        least = math.ceil(math.log(RISK / (len(starts) + 1), precision))
        more = [least * _BETWEEN_STARTS**n for n in range(len(starts) + 1)]
        if more[-1] > samples:
            return starts
        starts = more


def _lowest(curve: Curve, precision: float) -> int | None:
    """The place in the curve of the lowest threshold that passes."""
    starts = _starts(int(curve.accepted[-1]), precision)
    chances = bdtr(curve.accepted - curve.right, curve.accepted, 1 - precision)
    passed = np.append(chances * len(starts) <= RISK, False)
    firsts = np.searchsorted(curve.accepted, starts).tolist()
    return max((at + int(passed[at:].argmin()) - 1 for at in firsts if passed[at]), default=None)


def require_enough(given: int, precision: float) -> None:
    """Refuse so few samples that no answers to them could show the precision."""
    tested = math.ceil(math.log(RISK, precision))
    least = min(math.floor((tested - 1) / (1 - _FITTED_SHARE)) + 1, tested + _MOST_FITTED)
    if given < least:
        raise InputError(
            f"{given} samples are too few to show a precision of {precision}. It takes at least "
            f"{least - given} more, even if every answer is right."
        )


def find_threshold(curve: Curve, precision: float, given: int) -> float:
    """The lowest threshold that shows the precision. A refusal says how many samples it takes."""
    if (at := _lowest(curve, precision)) is not None:
        # Half way to the next, so that no rounding moves a sample to the other side.
        return float(curve.confidences[at : at + 2].mean())
    problem = f"{given} samples are too few to show a precision of {precision} with this model."
    counts = curve.accepted, curve.accepted - curve.right
    for growth in _GROWTHS:
        accepted, wrong = (np.ceil(growth * n).astype(np.int64) for n in counts)
        if _lowest(Curve(curve.confidences, accepted, accepted - wrong), precision) is not None:
            more = math.ceil((growth - 1) * given)
            raise InputError(f"{problem} If others are read as well, it takes about {more} more.")
    best = (curve.right / curve.accepted).max()
    raise InputError(
        f"{problem} No threshold gives more than {best:.3f} on them, so more are unlikely to help. "
        "Lower --precision, or train on images like these."
    )
