import numpy as np
import pytest

from hmer_pll.hmer.reading.confidence import (
    UNCALIBRATED,
    alternative_confidences,
    confidences,
    fit_weights,
)
from hmer_pll.hmer.reading.decoding import Decoding, Located


def decodings(chances):
    return [Decoding([2], chance, miscount=0.0, lead=0.0) for chance in chances]


def test_uncalibrated_it_is_the_networks_probability():
    assert confidences(decodings([0.2, 0.9]), UNCALIBRATED) == pytest.approx([0.2, 0.9])


def test_fitting_corrects_a_network_that_is_too_sure():
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 2, 4000)
    true, claimed = 1 / (1 + np.exp(-odds)), 1 / (1 + np.exp(-2 * odds - 1))
    weights = fit_weights(decodings(claimed), (rng.random(4000) < true).tolist())
    assert np.abs(confidences(decodings(claimed), weights) - true).max() < 0.04


def test_a_long_reading_is_not_doubted_for_what_the_network_keeps_back_at_each_symbol():
    lengths = [1, 20] * 500
    read = [
        Decoding([2] * n, 0.97**n, 0.0, 0.0, symbols=[Located(0, 0.0, 0.0)] * n) for n in lengths
    ]
    # As probable as the long ones, but by a real doubt of its one symbol.
    doubtful = [read[0]._replace(probability=0.97**20)] * 500
    right = np.random.default_rng(0).random(1500) < [0.9] * 1000 + [0.5] * 500
    weights = fit_weights(read + doubtful, right.tolist())
    assert confidences([*read[:2], doubtful[0]], weights) == pytest.approx(
        [0.9, 0.9, 0.5], abs=0.05
    )


def test_a_papers_formula_is_trusted_as_a_short_one_is_but_not_a_reading_that_runs_on():
    def of(n, each=0.96):
        return Decoding([2] * n, each**n, 0.0, 0.0, symbols=[Located(0, 0.0, 0.0)] * n)

    clear = [of(n) for n in (15, 40, 110)]
    doubtful = [one._replace(probability=one.probability / 20) for one in clear]
    right = np.random.default_rng(0).random(3000) < ([0.9] * 3 + [0.3] * 3) * 500
    weights = fit_weights((clear + doubtful) * 500, right.tolist())
    assert confidences(clear, weights) == pytest.approx([0.9] * 3, abs=0.03)
    assert confidences([of(1000, 0.9)], weights)[0] < 0.01


@pytest.mark.parametrize("right", [False, True])
def test_a_few_readings_of_one_kind_do_not_make_it_certain(right):
    few = decodings([0.5] * 3)
    (confidence, *_) = confidences(few, fit_weights(few, [right] * 3))
    assert 0.5 < (confidence if right else 1 - confidence) < 0.99


def test_a_doubt_about_a_script_falls_on_its_symbol():
    """Of x ^ { 2 } y."""
    scores = np.log([0.9, 0.5, 1, 0.8, 1, 0.7, 0.1])
    symbols = [Located(position, 0, 0) for position in (0, 3, 5)]
    decoding = Decoding([2] * 6, 0.0252, 0, 0, scores, symbols)
    assert np.exp(decoding.by_symbol()) == pytest.approx([0.9, 0.4, 0.7, 0.1])


@pytest.mark.parametrize(("confidence", "expected"), [(0.8, [0.1, 0.05]), (0.06, [0.02, 0.01])])
def test_alternatives_share_what_is_left_and_stay_below_the_reading(confidence, expected):
    decoding = Decoding([2], 0.6, 0, 0, alternatives={(3,): 0.2, (4,): 0.1})
    assert alternative_confidences(decoding, confidence) == pytest.approx(expected)
