r"""What people write, as a 4-gram model of tokens.

The network trusts the ink too much where the ink is strange to it, so that `3 \times 6` becomes
`3 x b`. The prior therefore has a say in proportion to the network's doubt.
"""

import base64
import io
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import log_softmax, logsumexp

from hmer_pll.hmer.data.vocabulary import EOS, SOS

_ORDER, _BITS = 4, 15  # an n-gram's key has so many bits for each token, the last token lowest
_BORROWED = 50  # counts that a context takes from the next shorter one
_UNSEEN = 1 / 300
_USUAL = 1.5  # nats that a token costs on average, and gets back: a short reading is no likelier
_SAY, _MOST_SAY = 2.0, 0.4  # the prior's weight, for each nat a token of doubt and at the most


def _keys(ids: Sequence[int]) -> np.ndarray:
    """The n-grams that end at each token and at the end, and their contexts: (2, order, steps)."""
    digits = np.array([*[SOS] * (_ORDER - 1), *ids, EOS], np.int64) + 1
    windows = np.lib.stride_tricks.sliding_window_view(digits, _ORDER)[:, ::-1]
    grams = (windows << _BITS * np.arange(_ORDER)).cumsum(axis=1).T
    return np.stack([grams, grams - grams[0]])


def count_ngrams(transcriptions: Iterable[Sequence[int]]) -> str:
    """The counts of a `Prior`, as text that a checkpoint and an export can both hold."""
    every = np.concatenate([_keys(ids).ravel() for ids in transcriptions])
    keys, counts = np.unique(every, return_counts=True)
    np.savez_compressed(packed := io.BytesIO(), keys=keys[counts > 1], counts=counts[counts > 1])
    return base64.b64encode(packed.getvalue()).decode()


class Prior:
    def __init__(self, counted: str) -> None:
        arrays = np.load(io.BytesIO(base64.b64decode(counted)))
        self.keys, self.counts = arrays["keys"], arrays["counts"]

    def log_probability(self, ids: Sequence[int]) -> float:
        keys, chances = _keys(ids), np.array(_UNSEEN)
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        for gram, context in zip(*(self.counts[places] * (self.keys[places] == keys)), strict=True):
            chances = (gram + _BORROWED * chances) / (context + _BORROWED)
        return float(np.log(chances).sum())

    def usualness(self, ids: Sequence[int]) -> float:
        """By how many nats a reading is likelier than the usual one of its length."""
        return self.log_probability(ids) + _USUAL * len(ids)

    def shared_anew(
        self, readings: Sequence[Sequence[int]], totals: Sequence[float]
    ) -> list[float]:
        """The log-probabilities of rival readings, the likeliest first. Their sum stays."""
        say = min(-_SAY * totals[0] / (len(readings[0]) + 1), _MOST_SAY)
        usual = np.array(list(map(self.usualness, readings)))
        return (log_softmax(totals + say * usual) + logsumexp(totals)).tolist()
