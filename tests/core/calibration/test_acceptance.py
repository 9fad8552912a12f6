import re
from contextlib import suppress

import numpy as np
import pytest
from scipy.stats import binomtest

from hmer_pll.core.calibration.acceptance import curve_of, divide, find_threshold, require_enough
from hmer_pll.core.errors import InputError


def threshold_of(confidences, right, precision):
    return find_threshold(curve_of(confidences, right), precision, len(right))


@pytest.mark.parametrize("samples", [300, 3000])
def test_the_threshold_falls_short_in_under_a_twentieth_of_draws(samples):
    """Confidences are uniform and true, so a threshold t has the precision (1 + t) / 2."""
    rng, found = np.random.default_rng(0), []
    for _ in range(200):
        confidences = rng.random(samples)
        with suppress(InputError):
            found.append(threshold_of(confidences, rng.random(samples) < confidences, 0.7))
    precisions = (1 + np.array(found)) / 2
    assert len(found) > 180 and (precisions < 0.7).mean() <= 0.05
    assert precisions.mean() < 0.7 + 2 / samples**0.5  # and it is not needlessly high


def test_what_it_accepts_passes_an_exact_binomial_test():
    confidences, right = np.linspace(1, 0, 400), np.arange(400) % 40 != 39
    right[250:] = False
    accepted = right[confidences >= threshold_of(confidences, right, 0.9)]
    assert 250 <= len(accepted) < 270
    assert binomtest(accepted.sum(), len(accepted), 0.9, "greater").pvalue < 0.05


def test_eleven_right_at_the_top_show_nothing_and_so_many_more_as_it_says_do():
    confidences, right = np.linspace(1, 0, 400), np.arange(400) < 11
    with pytest.raises(InputError, match="too few") as refusal:
        threshold_of(confidences, right, 0.98)
    times = 1 + -(-int(re.search(r"about (\d+) more", str(refusal.value))[1]) // 400)
    assert threshold_of(confidences.repeat(times), right.repeat(times), 0.98) > confidences[11]


def test_equal_confidences_are_accepted_together_or_not_at_all():
    with pytest.raises(InputError, match=r"No threshold gives more than 0\.500"):
        threshold_of(np.ones(400), np.arange(400) < 200, 0.8)


@pytest.mark.parametrize(
    ("precision", "least"), [(0.8, 18), (0.9, 38), (0.98, 198), (0.9995, 6990)]
)
def test_the_least_number_of_samples_is_just_enough(precision, least):
    require_enough(least, precision)
    with pytest.raises(InputError, match="at least 1 more"):
        require_enough(least - 1, precision)
    fitted, tested = divide(range(least), for_a_threshold=True)
    assert sorted(fitted + tested) == list(range(least))
    assert threshold_of(np.ones(len(tested)), np.ones(len(tested)), precision) == 1
    with pytest.raises(InputError):
        threshold_of(np.ones(len(tested) - 1), np.ones(len(tested) - 1), precision)
