"""How well a given transcription fits a picture.

The chance of a match rests on the symbol that fits worst, and not on the whole's likelihood. A long
formula in a poor hand is unlikely although it is right, while a wrong answer has one symbol that
the network is sure is not there.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, logsumexp

from hmer_pll.core.fitting import fit_logistic
from hmer_pll.hmer.data.formats.picture import Pixels
from hmer_pll.hmer.data.vocabulary import SOS, Vocabulary
from hmer_pll.hmer.latex.near_misses import NearMisses
from hmer_pll.hmer.latex.oneof import Tokens
from hmer_pll.hmer.latex.printing import to_latex
from hmer_pll.hmer.reading.preprocessing.geometry import Box, Crop
from hmer_pll.hmer.reading.verdict import Reads, Verdict

# A wrong answer could have any of some 50 symbols in that place, so a chance of 1/50 is even odds.
UNFITTED = {"bias": math.log(50), "worst": 1.0, "rest": 0.0}
MOST_ANSWERS = 20
_IMPOSSIBLE = math.log(1e-30)


class ScoredSymbol(NamedTuple):
    token: str | None  # None for the end of the formula
    log_probability: float  # together with the inkless tokens that lead up to it
    at: tuple[float, float] | None  # x and y, in the pixels of the user's upright picture
    position: int  # among the transcription's tokens


@dataclass(frozen=True)
class Fit:
    tokens: list[str]
    log_probability: float  # the sum of its symbols'
    symbols: list[ScoredSymbol]  # the tokens that leave ink, and last the end
    match: float  # the chance that the picture says it

    @property
    def latex(self) -> str:
        return to_latex(self.tokens)

    @property
    def worst(self) -> ScoredSymbol:
        return min(self.symbols, key=lambda symbol: symbol.log_probability)

    def as_dict(self) -> dict[str, Any]:
        symbols = [symbol._asdict() for symbol in self.symbols]
        return vars(self) | {"latex": self.latex, "symbols": symbols}


def weigh(reader: Reads, pixels: Pixels, transcriptions: Sequence[Sequence[str]]) -> list[Verdict]:
    """A token that the model lacks is impossible: it can confirm no such symbol."""
    ids = list(map(Vocabulary(reader.vocabulary).as_written, transcriptions))
    return [
        verdict._replace(log_probabilities=np.where(unknown, _IMPOSSIBLE, scores).tolist())
        for verdict in reader.weigh(pixels, ids)
        for unknown, scores in [(np.equal([*verdict.ids, 0], SOS), verdict.log_probabilities)]
    ]


def _signals(verdicts: Sequence[Verdict]) -> NDArray[np.float64]:
    """(verdicts, those of `UNFITTED`). Where the rest is hard to read too, the worst says less."""
    scores = (verdict.log_probabilities for verdict in verdicts)
    rows = [(1, min(own), math.log1p(max(min(own) - sum(own), 0))) for own in scores]
    return np.reshape(rows, (-1, len(UNFITTED)))


def match_odds(verdicts: Sequence[Verdict], weights: Mapping[str, float]) -> NDArray[np.float64]:
    """As logarithms."""
    return _signals(verdicts) @ np.array([weights[name] for name in UNFITTED])


def any_matches(fits: Sequence[Fit]) -> float:
    """Each answer is as likely beforehand as a miss, so their odds add up."""
    distinct = {tuple(fit.tokens): fit.match for fit in fits}
    return float(expit(logsumexp(logit(np.clip([*distinct.values()], 1e-300, 1 - 1e-16)))))


def as_fit(
    tokens: Sequence[str], verdict: Verdict, weights: Mapping[str, float], crop: Crop, box: Box
) -> Fit:
    scores = verdict.log_probabilities
    ends = [0, *(symbol.position + 1 for symbol in verdict.symbols), len(scores)]
    *own, of_the_end = (sum(scores[slice(*span)]) for span in pairwise(ends))
    symbols = [
        ScoredSymbol(tokens[position], score, crop.place_within(box, x, y), position)
        for (position, x, y), score in zip(verdict.symbols, own, strict=True)
    ]
    symbols.append(ScoredSymbol(None, of_the_end, None, len(tokens)))
    match = float(expit(match_odds([verdict], weights)[0]))
    return Fit(list(tokens), sum(scores), symbols, match)


def fit_match(reader: Reads, samples: Sequence[tuple[Pixels, Tokens]]) -> dict[str, float]:
    """The weights that tell true transcriptions from as many near misses."""
    vocabulary = Vocabulary(reader.vocabulary)
    samples = [(pixels, tokens) for pixels, tokens in samples if not vocabulary.unknown(tokens)]
    near_miss = NearMisses(tokens for _, tokens in samples)
    verdicts = []
    for pixels, tokens in samples:
        if miss := near_miss(tokens):
            verdicts += weigh(reader, pixels, [tokens, miss])
    return fit_logistic(_signals(verdicts), [True, False] * (len(verdicts) // 2), UNFITTED)
