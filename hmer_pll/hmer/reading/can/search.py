"""Beam search over a batch of images."""

import numpy as np
from scipy.special import log_softmax

from hmer_pll.hmer.data.vocabulary import EOS, SOS, Vocabulary
from hmer_pll.hmer.reading.can.engine import Batch, Engine

# A beginning that is this much less likely than another, in nats, is not followed. A sure model
# therefore searches about as fast as it decodes greedily.
HOPELESS = 7.0


def beam_search(
    engine: Engine,
    batch: Batch,
    vocabulary: Vocabulary,
    width: int,
    max_tokens: int,
    backwards: bool = False,
    hopeless: float = HOPELESS,
) -> list[list[list[int]]]:
    """For each image, up to `width` readings, the likeliest first, without `eos`.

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

    # One row for each beginning that is being followed, in a slot of its image's beam.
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
        hopeful = top > np.maximum(top[:, 0], best_ended)[:, None] - hopeless
        owner, slot = hopeful.nonzero()
        score, token = top[hopeful], places[hopeful] % size
        parent = row_of[owner, places[hopeful] // size]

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
