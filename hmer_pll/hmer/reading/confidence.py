"""The chance that a reading, or an alternative to it, is right.

A reading's confidence is a logistic regression on the evidence for it, which a run fits.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from hmer_pll.core.calibration.fitting import fit_logistic, minimise
from hmer_pll.hmer.data.formula import Formula
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.latex.comparing import as_read
from hmer_pll.hmer.reading.decoding import Decoding, Reader
from hmer_pll.hmer.reading.matching import fit_match

# With these, the confidence is the network's own probability. Few examples stay near them.
UNCALIBRATED = {"bias": 0, "odds": 1.0, "miscount": 0, "lead": 0, "length": 0, "tokens": 0}
_MATCHED = 400  # formulas are enough for four weights
_SUREST = 1 - 1e-6
_USUAL, _LONG = 25, 125  # tokens: a reading that runs on gains no more by its length


def _signals(decodings: Sequence[Decoding], names: Sequence[str]) -> NDArray[np.float64]:
    """The regression's inputs: (decodings, names)."""
    rows = [(decoding.probability, decoding.miscount, decoding.lead) for decoding in decodings]
    probability, miscount, lead = np.reshape(rows, (-1, 3)).T
    columns = {
        "bias": np.ones_like(probability),
        "odds": logit(probability.clip(1 - _SUREST, _SUREST)),
        "miscount": np.log1p(miscount.clip(0)),
        "lead": lead,
        # A network keeps back some probability at each token, so a long reading gets too little.
        "length": np.log1p([len(decoding.symbols) for decoding in decodings]),
        "tokens": np.minimum([len(decoding.ids) for decoding in decodings], _LONG) / _USUAL,
    }
    return np.column_stack([columns[name] for name in names])


def _log_odds(decodings: Sequence[Decoding], weights: Mapping[str, float]) -> NDArray[np.float64]:
    return _signals(decodings, [*weights]) @ np.array([*weights.values()])


def confidences(decodings: Sequence[Decoding], weights: Mapping[str, float]) -> list[float]:
    return expit(_log_odds(decodings, weights)).tolist()


def alternative_confidences(decoding: Decoding, confidence: float) -> list[float]:
    """Share what a reading's confidence leaves among its alternatives, by their probabilities.

    None is above the reading's, since the reading was preferred.
    """
    chances = decoding.alternatives.values()
    left = max(1 - decoding.probability, sum(chances), 1 - _SUREST)
    factor = min((1 - confidence) / left, confidence / max(decoding.probability, *chances, 1e-300))
    return [factor * chance for chance in chances]


def fit_weights(
    decodings: Sequence[Decoding], right: Sequence[bool], names: Sequence[str] = tuple(UNCALIBRATED)
) -> dict[str, float]:
    start = {name: UNCALIBRATED[name] for name in names}
    return fit_logistic(_signals(decodings, names), right, start)


def shift_to_mean(
    decodings: Sequence[Decoding], weights: Mapping[str, float], mean: float
) -> float:
    """What must be added to the bias, for these readings' confidences to have this mean."""
    odds = _log_odds(decodings, weights)
    return minimise(lambda by: np.logaddexp(0, odds + by).mean() - mean * by[0], [0]).item()


def calibrate_on(formulas: Sequence[Formula], reader: Reader) -> dict[str, dict[str, float]]:
    """Fit the weights for each search and for a match, on formulas that were not trained on."""
    formulas = sorted(formulas, key=lambda formula: math.prod(formula.image.shape))
    images = [formula.pixels for formula in formulas]
    searched, greedy = reader.read(images), reader.read(images, beam=1)

    def fit(decodings: list[Decoding], names: Sequence[str]) -> dict[str, float]:
        # A reading that was cut short is a fault, and gets no confidence.
        pairs = [pair for pair in zip(decodings, formulas, strict=True) if pair[0].ids]
        decode, known = Vocabulary(reader.vocabulary).decode, frozenset(reader.vocabulary)
        read = [(tuple(decode(decoding.ids)), formula.tokens) for decoding, formula in pairs]
        right = [as_read(label, tokens, known) == tokens for tokens, label in read]
        return fit_weights([decoding for decoding, _ in pairs], right, names)

    answered = [pair for pair in zip(formulas, searched, strict=True) if pair[1].ids]
    matched = answered[:: math.ceil(len(formulas) / _MATCHED)]
    return {
        "beam": fit(searched, tuple(UNCALIBRATED)),
        # A greedy reading has no alternatives to lead.
        "greedy": fit(greedy, [name for name in UNCALIBRATED if name != "lead"]),
        "match": fit_match(reader, [(f.pixels, f.tokens, decoding) for f, decoding in matched]),
    }
