"""The chance that a reading, a rival of it or one of its symbols is right.

A reading's is a logistic regression on the evidence for it, which a run fits.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from hmer_pll.core.calibration.fitting import fit_logistic
from hmer_pll.hmer.data.formula import Formula
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.latex.normalising import respelt
from hmer_pll.hmer.latex.oneof import nearest
from hmer_pll.hmer.reading.matching import fit_match
from hmer_pll.hmer.reading.verdict import Reads, Verdict

# With these, the confidence is the network's own probability. Few examples stay near them.
UNCALIBRATED = {"bias": 0.0, "odds": 1.0, "miscount": 0.0, "lead": 0.0, "length": 0.0}
_MATCHED = 400  # formulas are enough for four weights
_BATCH = 8
_SUREST = 1 - 1e-6


def _signals(verdicts: Sequence[Verdict], names: Sequence[str]) -> NDArray[np.float64]:
    """(verdicts, names)"""
    rows = [(verdict.probability, verdict.miscount, verdict.lead) for verdict in verdicts]
    probability, miscount, lead = np.reshape(rows, (-1, 3)).T
    columns = {
        "bias": np.ones_like(probability),
        "odds": logit(probability.clip(1 - _SUREST, _SUREST)),
        "miscount": np.log1p(miscount.clip(0)),
        "lead": lead,
        # A network keeps back some probability at each symbol, so a long reading gets too little.
        "length": np.log1p([len(verdict.symbols) for verdict in verdicts]),
    }
    return np.column_stack([columns[name] for name in names])


def confidences(verdicts: Sequence[Verdict], weights: Mapping[str, float]) -> list[float]:
    return expit(_signals(verdicts, [*weights]) @ np.array([*weights.values()])).tolist()


def rival_confidences(verdict: Verdict, confidence: float) -> list[float]:
    """They share what the reading's confidence leaves, as they share the network's probability.

    None is above the reading's, since the reading was preferred.
    """
    chances = [rival.probability for rival in verdict.rivals]
    left = max(1 - verdict.probability, sum(chances), 1 - _SUREST)
    factor = min((1 - confidence) / left, confidence / max(verdict.probability, *chances, 1e-300))
    return [factor * chance for chance in chances]


def fit_weights(
    verdicts: Sequence[Verdict], right: Sequence[bool], names: Sequence[str] = tuple(UNCALIBRATED)
) -> dict[str, float]:
    start = {name: UNCALIBRATED[name] for name in names}
    return fit_logistic(_signals(verdicts, names), right, start)


def calibrate_on(formulas: Sequence[Formula], reader: Reads) -> dict[str, dict[str, float]]:
    """The weights for each search and for a match, from formulas that were not trained on."""
    formulas = sorted(formulas, key=lambda formula: math.prod(formula.image.shape))
    searches: dict[str, list[Verdict]] = {"beam": [], "greedy": []}
    for start in range(0, len(formulas), _BATCH):
        images = [formula.pixels for formula in formulas[start : start + _BATCH]]
        searches["beam"] += reader.read(images)
        searches["greedy"] += reader.read(images, beam=1)

    def fit(verdicts: list[Verdict], names: Sequence[str]) -> dict[str, float]:
        # A reading that was cut short is a fault, and gets no confidence.
        pairs = [pair for pair in zip(verdicts, formulas, strict=True) if pair[0].ids]
        decode = Vocabulary(reader.vocabulary).decode
        read = [(tuple(decode(verdict.ids)), formula.tokens) for verdict, formula in pairs]
        right = [nearest(label, tokens) in (tokens, respelt(tokens)) for tokens, label in read]
        return fit_weights([verdict for verdict, _ in pairs], right, names)

    answered = [pair for pair in zip(formulas, searches["beam"], strict=True) if pair[1].ids]
    matched = answered[:: math.ceil(len(formulas) / _MATCHED)]
    return {
        "beam": fit(searches["beam"], tuple(UNCALIBRATED)),
        # A greedy reading has no rivals to lead.
        "greedy": fit(searches["greedy"], [name for name in UNCALIBRATED if name != "lead"]),
        "match": fit_match(reader, [(f.pixels, f.tokens, verdict) for f, verdict in matched]),
    }
