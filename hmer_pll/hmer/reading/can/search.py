"""Proposing readings by beam search, and scoring given ones by teacher forcing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from hmer_pll.hmer.data.vocabulary import EOS, SOS, Vocabulary
from hmer_pll.hmer.reading.can.engine import Batch, CanEngine, FeatureMaps, batch_of
from hmer_pll.hmer.reading.decoding import Floats, miscount, runner_up

# A hypothesis that is this much less likely than another, in nats, is dropped. A sure model
# therefore searches about as fast as it decodes greedily.
PRUNING_MARGIN = 7.0


def beam_search(
    engine: CanEngine,
    batch: Batch,
    vocabulary: Vocabulary,
    width: int,
    max_tokens: int,
    backwards: bool = False,
    margin: float = PRUNING_MARGIN,
) -> list[list[list[int]]]:
    """Find up to `width` readings of each image, the likeliest first, without `eos`.

    Each has a token that leaves ink. Its braces balance, unless `width` is 1, which is the greedy
    decoding that a run scores. An image has none where the likeliest goes on past `max_tokens`,
    since the others are then only parts of it. With `backwards` they are written from their ends,
    and then turned round.
    """
    images, size = len(batch.mask), len(vocabulary)
    opening = np.array([(token == "{") - (token == "}") for token in vocabulary.tokens])
    opening, shift = (-opening, engine.backwards) if backwards else (opening, 0)
    if width == 1 or not (opening < 0).any():
        opening = np.zeros_like(opening)
    is_eos, inked = np.arange(size) == EOS, np.array(vocabulary.counted())

    # One row for each hypothesis, in a slot of its image's beam.
    state = engine.start(batch)
    owner = parent = np.arange(images)
    slot, depth, score = np.zeros_like(owner), np.zeros_like(owner), np.zeros(images)
    written = np.full((images, 1), SOS)
    ended: list[list[tuple[float, list[int]]]] = [[] for _ in range(images)]
    best_ended = np.full(images, -np.inf)
    for _ in range(max_tokens + 1):
        logits, state = engine.step(state, parent, written[:, -1] + shift)
        deeper = depth[:, None] + opening
        allowed = np.where(is_eos, deeper == 0, deeper >= 0)
        allowed[:, EOS] &= inked[written].any(axis=1)
        allowed[:, SOS] = False

        table = np.full((images, width, size), -np.inf)
        table[owner, slot] = np.where(allowed, score[:, None] + log_softmax(logits, 1), -np.inf)
        row_of = np.zeros((images, width), np.int64)
        row_of[owner, slot] = np.arange(len(owner))
        places = np.argsort(-table.reshape(images, -1), axis=1, kind="stable")[:, :width]
        top = np.take_along_axis(table.reshape(images, -1), places, axis=1)
        kept = top > np.maximum(top[:, 0], best_ended)[:, None] - margin
        owner, slot = kept.nonzero()
        score, token = top[kept], places[kept] % size
        parent = row_of[owner, places[kept] // size]

        ends = token == EOS
        np.maximum.at(best_ended, owner[ends], score[ends])
        columns = owner[ends].tolist(), score[ends].tolist(), written[parent[ends], 1:].tolist()
        for image, value, ids in zip(*columns, strict=True):
            ended[image].append((value, ids[::-1] if backwards else ids))
        owner, slot, token, parent = (part[~ends] for part in (owner, slot, token, parent))
        if not len(score := score[~ends]):
            break
        depth = depth[parent] + opening[token]
        written = np.column_stack([written[parent], token])
    for image in owner[score > best_ended[owner]].tolist():
        ended[image].clear()
    return [[ids for _, ids in sorted(found, reverse=True)[:width]] for found in ended]


class Evidence(NamedTuple):
    """What the network says about one reading of an image."""

    # Of each token and last of `eos`: the mean over the directions in which the decoder writes.
    log_probabilities: Floats
    miscount: float  # how far the reading's symbols are from the counting heads'; 0 without them
    attention: Floats  # (tokens, rows, columns), as it writes forwards
    runners_up: list[int]  # the likeliest other token at each step, forwards too


def teacher_force(
    engine: CanEngine,
    encoded: FeatureMaps,
    readings: Sequence[Sequence[int]],
    counted: NDArray[np.bool_],
) -> list[Evidence]:
    """Score given readings of an image. `counted` is true for the tokens that leave ink."""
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
        scores, deviance = each[row, : len(ids) + 1], 0.0
        if engine.backwards:
            in_reading_order = [*reversed(range(len(ids))), len(ids)]
            scores = (scores + each[len(readings) + row, in_reading_order]) / 2
        if batch.counts is not None:
            deviance = miscount([index for index in ids if counted[index]], batch.counts[0] + 1e-4)
        others = list(map(runner_up, logits[row], [*ids, EOS]))
        found.append(Evidence(scores, deviance, attention[row, : len(ids)], others))
    return found
