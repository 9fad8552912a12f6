import numpy as np
import pytest

from hmer_pll.hmer.reading.confidence import UNCALIBRATED, confidences, fit_weights
from hmer_pll.hmer.reading.verdict import Verdict


def verdicts(chances):
    return [Verdict([2], chance, miscount=0.0, lead=0.0) for chance in chances]


def test_uncalibrated_it_is_the_networks_probability():
    assert confidences(verdicts([0.2, 0.9]), UNCALIBRATED) == pytest.approx([0.2, 0.9])


def test_fitting_corrects_a_network_that_is_too_sure():
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 2, 4000)
    true, claimed = 1 / (1 + np.exp(-odds)), 1 / (1 + np.exp(-2 * odds - 1))
    weights = fit_weights(verdicts(claimed), (rng.random(4000) < true).tolist())
    assert np.abs(confidences(verdicts(claimed), weights) - true).max() < 0.04


@pytest.mark.parametrize("right", [False, True])
def test_a_few_readings_of_one_kind_do_not_make_it_certain(right):
    few = verdicts([0.5] * 3)
    (confidence, *_) = confidences(few, fit_weights(few, [right] * 3))
    assert 0.5 < (confidence if right else 1 - confidence) < 0.99
