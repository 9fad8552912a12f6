"""What the network has to say about given readings of an image."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, xlogy

from hmer_pll.hmer.data.vocabulary import EOS, SOS
from hmer_pll.hmer.reading.can.engine import Encoded, Engine, Floats, batch_of
from hmer_pll.hmer.reading.verdict import runner_up


class Evidence(NamedTuple):
    # Of each token and last of `eos`: the mean over the directions in which the decoder writes.
    log_probabilities: Floats
    miscount: float  # how far the reading's symbols are from the counting heads'; 0 without them
    attention: Floats  # (tokens, rows, columns), as it writes forwards
    runners_up: list[int]  # the likeliest other token at each step, forwards too


def rescore(
    engine: Engine, encoded: Encoded, readings: Sequence[Sequence[int]], counted: NDArray[np.bool_]
) -> list[Evidence]:
    """`counted` is true for the tokens that leave ink."""
    rows = [*readings, *(ids[::-1] for ids in readings if engine.backwards)]
    lengths = np.array([len(ids) + 1 for ids in rows])
    tokens = np.array([[*ids, *[EOS] * (lengths.max() - len(ids))] for ids in rows])
    fed = np.column_stack([np.full(len(rows), SOS), tokens[:, :-1]])
    fed[len(readings) :] += engine.backwards
    batch = batch_of([encoded] * len(rows))
    logits, attention = engine.force(batch, fed, lengths)
    each = np.take_along_axis(log_softmax(logits, axis=2), tokens[..., None], axis=2)[..., 0]

    found = []
    for row, ids in enumerate(readings):
        scores, miscount = each[row, : len(ids) + 1], 0.0
        if engine.backwards:
            in_reading_order = [*reversed(range(len(ids))), len(ids)]
            scores = (scores + each[len(readings) + row, in_reading_order]) / 2
        if batch.counts is not None:  # half the Poisson deviance
            written = np.bincount([*ids, EOS], minlength=len(counted)) * counted
            counts = batch.counts[0] + 1e-4
            miscount = float((counts - written + xlogy(written, written / counts)).sum())
        others = list(map(runner_up, logits[row], [*ids, EOS]))
        found.append(Evidence(scores, miscount, attention[row, : len(ids)], others))
    return found
