"""Beam search over a batch of images, with braces that balance."""

import torch

from hmer_pll.hmer.data.vocabulary import EOS, SOS, Vocabulary
from hmer_pll.hmer.models.network import Encoded, FormulaNetwork

# A beginning that is this much less likely than another, in nats, is not followed. A sure model
# therefore searches about as fast as it decodes greedily.
_HOPELESS = 7.0


@torch.no_grad()
def beam_search(
    network: FormulaNetwork,
    encoded: Encoded,
    vocabulary: Vocabulary,
    width: int,
    max_tokens: int,
    backwards: bool = False,
) -> list[list[list[int]]]:
    """For each image, up to `width` readings, the likeliest first, without `eos`.

    Each has a token that leaves ink. An image has none where the likeliest goes on past
    `max_tokens`, since the others are then only parts of it. With `backwards` they are written
    from their ends, and then turned round.
    """
    device, images, size = encoded.mask.device, len(encoded.mask), len(vocabulary)
    opening = torch.tensor([(t == "{") - (t == "}") for t in vocabulary.tokens], device=device)
    opening, shift = (-opening, network.decoder.backwards) if backwards else (opening, 0)
    if not (opening < 0).any():
        opening = torch.zeros_like(opening)
    is_eos = torch.arange(size, device=device) == EOS
    inked = torch.tensor(vocabulary.counted(), device=device)

    # One row for each beginning that is being followed, in a slot of its image's beam.
    state = network.decoder.start(encoded.features, encoded.mask, encoded.counts)
    owner = torch.arange(images, device=device)
    slot, depth, score = torch.zeros_like(owner), torch.zeros_like(owner), 0.0 * owner
    written = torch.full_like(owner, SOS)[:, None]
    ended: list[list[tuple[float, list[int]]]] = [[] for _ in range(images)]
    best_ended = torch.full_like(score, -torch.inf)
    for _ in range(max_tokens + 1):
        logits, state = network.decoder.step(written[:, -1] + shift, state)
        scores = score[:, None] + logits.log_softmax(dim=1)
        deeper = depth[:, None] + opening
        allowed = torch.where(is_eos, deeper == 0, deeper >= 0)
        allowed[:, EOS] &= inked[written].any(dim=1)
        allowed[:, SOS] = False

        table = scores.new_full((images, width, size), -torch.inf)
        table[owner, slot] = scores.masked_fill(~allowed, -torch.inf)
        row_of = owner.new_zeros(images, width)
        row_of[owner, slot] = torch.arange(len(owner), device=device)
        top, places = table.flatten(1).topk(width, dim=1)
        hopeful = top > torch.maximum(top[:, 0], best_ended)[:, None] - _HOPELESS
        owner, slot = hopeful.nonzero(as_tuple=True)
        score, token = top[hopeful], places[hopeful] % size
        parent = row_of[owner, places[hopeful] // size]

        ends = token == EOS
        best_ended.scatter_reduce_(0, owner[ends], score[ends], "amax")
        columns = owner[ends].tolist(), score[ends].tolist(), written[parent[ends], 1:].tolist()
        for image, value, ids in zip(*columns, strict=True):
            ended[image].append((value, ids[::-1] if backwards else ids))
        owner, slot, score, token, parent = (x[~ends] for x in (owner, slot, score, token, parent))
        if not len(owner):
            break
        depth = depth[parent] + opening[token]
        written = torch.cat([written[parent], token[:, None]], dim=1)
        state = state.select(parent)
    for image in owner[score > best_ended[owner]].tolist():
        ended[image].clear()
    return [[ids for _, ids in sorted(found, reverse=True)[:width]] for found in ended]
