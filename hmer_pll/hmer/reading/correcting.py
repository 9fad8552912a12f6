"""What a doubtful transcription should perhaps have been."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy.special import logit

from hmer_pll.core.errors import InputError
from hmer_pll.hmer.data.formats.picture import Pixels
from hmer_pll.hmer.data.vocabulary import EOS
from hmer_pll.hmer.latex.normalising import tokenise
from hmer_pll.hmer.latex.oneof import Tokens
from hmer_pll.hmer.reading.matching import match_odds, weigh
from hmer_pll.hmer.reading.verdict import Reads, Verdict

_PLACES = 3
_BEYOND_REPAIR = logit(0.02)


def suggest(reader: Reads, pixels: Pixels, label: Tokens, weights: Mapping[str, float]) -> Tokens:
    """The label with the one edit that helps most. If that is not enough, the model's reading.

    The label is mostly better than the reading everywhere but at its mistake.
    """
    (verdict,) = weigh(reader, pixels, [label])
    edits = [e for e in dict.fromkeys(_edits(label, verdict, reader.vocabulary)) if _is_sound(e)]
    best = label
    if edits:
        verdicts = weigh(reader, pixels, edits)
        likeliest = int(np.argmax([sum(one.log_probabilities) for one in verdicts]))
        best = edits[likeliest]
        if match_odds(verdicts, weights)[likeliest] > _BEYOND_REPAIR:
            return best
    (read,) = reader.read([pixels])
    return tuple(reader.vocabulary[index] for index in read.ids) or best


def _edits(label: Tokens, verdict: Verdict, vocabulary: Sequence[str]) -> Iterator[Tokens]:
    for at in np.argsort(verdict.log_probabilities)[:_PLACES].tolist():
        if (other := verdict.runners_up[at]) == EOS:
            yield label[:at]
        else:
            yield (*label[:at], vocabulary[other], *label[at + 1 :])
            yield (*label[:at], vocabulary[other], *label[at:])
        if at < len(label):
            yield (*label[:at], *label[at + 1 :])


def _is_sound(tokens: Tokens) -> bool:
    try:
        return bool(tokenise(" ".join(tokens)))
    except InputError:
        return False
