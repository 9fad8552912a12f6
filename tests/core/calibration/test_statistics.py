import numpy as np
import pytest
from scipy import stats

from hmer_pll.core.calibration.statistics import compare, interval, intervals


@pytest.mark.parametrize(("right", "samples"), [(0, 5), (3, 7), (574, 986), (40, 40)])
def test_the_interval_is_wilsons(right, samples):
    expected = stats.binomtest(right, samples).proportion_ci(method="wilson")
    assert interval(right / samples, samples) == pytest.approx(list(expected))


def test_a_rate_over_some_samples_has_their_interval():
    metrics = {"t/count": 100, "t/accuracy": 0.5, "t/accuracy_count": 4, "t/wer": 0.2}
    assert intervals(metrics) == {"t/accuracy": interval(0.5, 4)}


@pytest.mark.parametrize(("wins", "losses"), [(0, 1), (4, 4), (12, 3), (90, 140)])
def test_the_paired_test_is_mcnemars_exact_one(wins, losses):
    first, second = np.repeat([[1, 0], [0, 1], [1, 1], [0, 0]], [wins, losses, 30, 20], axis=0).T
    found = compare(first, second)
    assert found.p_value == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)
    assert found.difference == pytest.approx((wins - losses) / len(first))
    assert compare(first, first).p_value == 1


def test_the_differences_interval_holds_19_times_in_20():
    outcomes = np.array([[1, 0], [0, 1], [1, 1], [0, 0]])
    draws = np.random.default_rng(0).choice(4, (2000, 150), p=[0.15, 0.05, 0.5, 0.3])
    ends = np.array([compare(*outcomes[draw].T).difference_interval for draw in draws])
    assert np.mean((ends[:, 0] <= 0.1) & (ends[:, 1] >= 0.1)) == pytest.approx(0.95, abs=0.015)
