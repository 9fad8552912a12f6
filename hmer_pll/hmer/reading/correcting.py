"""Judging a label that the model may have been trained on, and what it should perhaps have been.

A decoder learns a wrong label by heart, from the tokens around it. The counting maps see each
symbol alone, among thousands of its kind, and go on seeing what is there.
"""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from hmer_pll.core.errors import InputError
from hmer_pll.hmer.data.vocabulary import EOS
from hmer_pll.hmer.latex.normal_form.normalising import retokenised, tokenise
from hmer_pll.hmer.latex.oneof import Tokens
from hmer_pll.hmer.preprocessing.picture import Pixels
from hmer_pll.hmer.reading.decoding import Decoding, Reader, runner_up
from hmer_pll.hmer.reading.matching import rescore_tokens

_PLACES = 3
_LEAST = 1e-12  # so that a place with no count has no opinion
_WRONG = -6.0  # the log-probability of a symbol that is surely not there
_EXCUSE = 0.4


def examine(reader: Reader, pixels: Pixels, labels: Sequence[Sequence[str]]) -> list[Decoding]:
    """Rescore labels. Where the counting maps doubt a symbol more than the decoder, they decide."""
    decodings = rescore_tokens(reader, pixels, labels)
    places = np.reshape([(x, y) for one in decodings for _, x, y in one.symbols], (-1, 2))
    if (counts := reader.counted_at(pixels, places)) is None:
        return decodings
    shares = iter(np.log(counts + _LEAST) - np.log(counts.sum(axis=1, keepdims=True) + _LEAST))
    examined = []
    for decoding in decodings:
        scores, others = list(decoding.log_probabilities), list(decoding.runners_up)
        for (at, *_), seen in zip(decoding.symbols, shares, strict=False):
            if seen[token := decoding.ids[at]] < scores[at]:
                scores[at], others[at] = float(seen[token]), runner_up(seen, token)
        examined.append(decoding._replace(log_probabilities=scores, runners_up=others))
    return examined


def doubt_of(decoding: Decoding) -> float:
    """The surprise at a label's worst symbol, in nats, less where the rest is hard to read."""
    worst, *rest = sorted(decoding.log_probabilities)
    return -worst - _EXCUSE * math.log1p(max(-sum(rest), 0))


def suggest(reader: Reader, pixels: Pixels, label: Tokens) -> Tokens:
    """The label with the one edit that helps most. If two symbols stay wrong, the model's reading.

    The label is mostly better than the reading everywhere but at its mistake.
    """
    (decoding,) = examine(reader, pixels, [label])
    edits = _spelt_as(label, _edits(label, decoding, reader.vocabulary), reader.vocabulary)
    best = label
    if edits:
        decodings = examine(reader, pixels, edits)
        likeliest = int(np.argmax([sum(one.log_probabilities) for one in decodings]))
        best = edits[likeliest]
        if sorted(decodings[likeliest].log_probabilities)[1] > _WRONG:
            return best
    (read,) = reader.read([pixels])
    reading = tuple(reader.vocabulary[index] for index in read.ids)
    return reading if reading and reading != label else best


def _edits(label: Tokens, decoding: Decoding, vocabulary: Sequence[str]) -> Iterator[Tokens]:
    for at in np.argsort(decoding.log_probabilities)[:_PLACES].tolist():
        if (other := decoding.runners_up[at]) == EOS:
            yield label[:at]
        else:
            yield (*label[:at], vocabulary[other], *label[at + 1 :])
            yield (*label[:at], vocabulary[other], *label[at:])
        if at < len(label):
            yield (*label[:at], *label[at + 1 :])


def _spelt_as(label: Tokens, edits: Iterable[Tokens], vocabulary: Sequence[str]) -> list[Tokens]:
    """Keep the sound edits. In the normal form, a script's braces come and go with its sign."""
    sound = [edit for edit in edits if _is_sound(edit)]
    if retokenised(label) == label:
        sound = [edit for edit in map(retokenised, sound) if set(edit) <= set(vocabulary)]
    return [edit for edit in dict.fromkeys(sound) if edit != label]


def _is_sound(tokens: Tokens) -> bool:
    try:
        return bool(tokenise(" ".join(tokens)))
    except InputError:
        return False
