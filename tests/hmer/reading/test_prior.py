"""The prior over what people write."""

import numpy as np
import pytest

from hmer_pll.hmer.reading.prior import Prior, count_ngrams

THREE, TIMES, SIX, X, B = range(2, 7)
PRODUCT, LETTERS = (THREE, TIMES, SIX), (THREE, X, B)
PRIOR = Prior(count_ngrams([PRODUCT] * 200 + [(X, B)] * 50))


def test_it_is_the_interpolated_share_of_each_continuation():
    prior = Prior(count_ngrams([(X,)] * 30 + [(B,)] * 10 + [(SIX,)]))
    first, end = (30 + 50 / 300) / (82 + 50), (41 + 50 / 300) / (82 + 50)
    for _ in range(3):
        first, end = (30 + 50 * first) / (41 + 50), (30 + 50 * end) / (30 + 50)
    assert prior.log_probability([X]) == pytest.approx(np.log(first * end))
    assert prior.log_probability([SIX]) == prior.log_probability([20_000])  # once is never


@pytest.mark.parametrize(("chances", "winner"), [((0.4, 0.3), 1), ((0.97, 0.02), 0)])
def test_it_decides_only_where_the_network_is_in_doubt(chances, winner):
    shared = np.exp(PRIOR.shared_anew([LETTERS, PRODUCT], np.log(chances).tolist()))
    assert shared.argmax() == winner and shared.sum() == pytest.approx(sum(chances))
