"""How well a given transcription fits a picture.

The chance of a match rests on the symbol that fits worst, and not on the whole's likelihood. A long
formula in a poor hand is unlikely although it is right, while a wrong answer has one symbol that
the network is sure is not there.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit, logsumexp

from hmer_pll.core.calibration.fitting import fit_logistic
from hmer_pll.hmer.data.vocabulary import EOS, SOS, Vocabulary
from hmer_pll.hmer.latex.comparing import writable
from hmer_pll.hmer.latex.near_misses import NearMisses
from hmer_pll.hmer.latex.oneof import Tokens, sets_in
from hmer_pll.hmer.latex.syntax import leaves_ink
from hmer_pll.hmer.preprocessing.geometry import Box, Crop
from hmer_pll.hmer.preprocessing.picture import Pixels
from hmer_pll.hmer.reading.decoding import MAX_TOKENS, Decoding, Located, Reader

# A wrong answer could have any of some 50 symbols in that place, so a chance of 1/50 is even odds.
UNFITTED = {"bias": math.log(50), "worst": 1.0, "second": 0.0, "illegibility": 0.0}
MOST_ANSWERS = 20
_ANOTHER_FORMULA = 4  # one in so many of the wrong answers that the weights are fitted on
_TOKENS_A_BATCH = 600  # which keeps rescoring within the memory of a reading
_IMPOSSIBLE = math.log(1e-30)


class ScoredSymbol(NamedTuple):
    token: str | None  # None for the end of the formula
    log_probability: float  # together with the inkless tokens that lead up to it
    at: tuple[float, float] | None  # x and y, in the pixels of the user's upright picture
    position: int  # among the transcription's tokens


def worst_of(symbols: Sequence[ScoredSymbol]) -> ScoredSymbol:
    return min(symbols, key=lambda symbol: symbol.log_probability)


@dataclass(frozen=True)
class Fit:
    tokens: list[str]  # as the model would write them
    latex: str  # with the styles and gaps that it was given with
    symbols: list[ScoredSymbol]  # the tokens that leave ink, and last the end
    match: float  # the chance that the picture says it

    @property
    def log_probability(self) -> float:
        return sum(symbol.log_probability for symbol in self.symbols)

    @property
    def worst(self) -> ScoredSymbol:
        return worst_of(self.symbols)

    def as_dict(self) -> dict[str, Any]:
        symbols = [symbol._asdict() for symbol in self.symbols]
        return vars(self) | {"log_probability": self.log_probability, "symbols": symbols}


def rescore_tokens(
    reader: Reader, pixels: Pixels, transcriptions: Sequence[Sequence[str]], most: int = 0
) -> list[Decoding]:
    """Rescore transcriptions of a crop. A token that the model lacks is impossible.

    So is each after the first `most`, by default as many as the model may write.
    """
    most = most or max(reader.max_tokens, MAX_TOKENS)
    ids = list(map(Vocabulary(reader.vocabulary).as_written, transcriptions))
    begun = [own[:most] for own in ids]
    size = max(_TOKENS_A_BATCH // max(map(len, begun)), 1)
    batches = (reader.rescore(pixels, begun[at : at + size]) for at in range(0, len(ids), size))
    decodings = []
    for found, own, tokens in zip(chain(*batches), ids, transcriptions, strict=True):
        scores = np.where(np.equal([*found.ids, 0], SOS), _IMPOSSIBLE, found.log_probabilities)
        decoding = found._replace(ids=own, log_probabilities=scores.tolist())
        if beyond := len(own[most:]):
            inked = np.flatnonzero(leaves_ink(tokens)[most:]) + most
            decoding = decoding._replace(
                log_probabilities=scores[:-1].tolist() + [_IMPOSSIBLE] * (beyond + 1),
                symbols=[*found.symbols, *(Located(n, math.nan, math.nan) for n in inked.tolist())],
                runners_up=[*found.runners_up, *[EOS] * beyond],
            )
        decodings.append(decoding)
    return decodings


def _signals(decoding: Decoding, reading: Decoding) -> list[float]:
    """The inputs of the regression for a match, in the order of `UNFITTED`.

    Where a second symbol is wrong too, it is another formula. Where even the model's own reading
    is unlikely, the hand is poor, and the worst symbol says less.
    """
    worst, second, *_ = sorted(decoding.log_probabilities)
    return [1, worst, second, math.log1p(max(-sum(reading.log_probabilities), 0))]


def match_of(decoding: Decoding, reading: Decoding, weights: Mapping[str, float]) -> float:
    return float(expit(np.dot(_signals(decoding, reading), [weights[name] for name in UNFITTED])))


def any_matches(fits: Sequence[Fit]) -> float:
    """The chance that one of the answers matches. Each starts at even odds, so the odds add up."""
    distinct = {tuple(fit.tokens): fit.match for fit in fits}
    return float(expit(logsumexp(logit(np.clip([*distinct.values()], 1e-300, 1 - 1e-16)))))


def scored_symbols(
    tokens: Sequence[str], decoding: Decoding, crop: Crop, box: Box
) -> list[ScoredSymbol]:
    *own, of_the_end = decoding.by_symbol()
    symbols = [
        ScoredSymbol(tokens[position], score, crop.place_within(box, x, y), position)
        for (position, x, y), score in zip(decoding.symbols, own, strict=True)
    ]
    return [*symbols, ScoredSymbol(None, of_the_end, None, len(tokens))]


def fit_match(
    reader: Reader, samples: Sequence[tuple[Pixels, Tokens, Decoding]]
) -> dict[str, float]:
    """Fit the weights that tell true transcriptions from as many wrong ones, mostly near misses.

    A sample is an image, its transcription and the model's reading.
    """
    vocabulary = Vocabulary(reader.vocabulary)
    samples = [(pixels, writable(label, vocabulary.known), read) for pixels, label, read in samples]
    samples = [one for one in samples if not (sets_in(one[1]) or vocabulary.unknown(one[1]))]
    near_miss, rows = NearMisses(tokens for _, tokens, _ in samples), []
    for number, (pixels, tokens, reading) in enumerate(samples, 1):
        other = near_miss.random.choice(samples)[1]
        if miss := near_miss(tokens) if number % _ANOTHER_FORMULA or other == tokens else other:
            both = rescore_tokens(reader, pixels, [tokens, miss])
            rows += [_signals(one, reading) for one in both]
    signals = np.reshape(rows, (-1, len(UNFITTED)))
    return fit_logistic(signals, [True, False] * (len(rows) // 2), UNFITTED)
