"""Greedy decoding as a run scores it: the same tokens for an image, whatever its batch.

Padding changes the features near an image's edge and the counting gate, so each image is encoded
at its own size. The decoder masks padding exactly, and runs on the whole batch, in fp32. Under
autocast the rest is in half precision, whose rounding can flip a close choice.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from hmer_pll.core.compute.precision import full_precision, widen
from hmer_pll.hmer.data.vocabulary import EOS, SOS
from hmer_pll.hmer.models.counting import MultiScaleCounting
from hmer_pll.hmer.models.network import Encoded, FormulaNetwork
from hmer_pll.hmer.models.padding import pad_together
from hmer_pll.hmer.reading.decoding import GreedyDecoding


def encode_each(network: FormulaNetwork, images: Sequence[Tensor]) -> Encoded:
    """Encode images (1, height, width) one by one, and pad their features into one batch."""
    counting = network.counting
    if isinstance(counting, MultiScaleCounting) and torch.is_autocast_enabled(
        images[0].device.type
    ):
        # Rounding may now depend on the batch, so the heads' large weights are prepared only once.
        features, mask = pad_together([network.encoder(image[None])[0] for image in images])
        return Encoded(features, mask, counting(features, mask, apart=True).sum(dim=(3, 4)))
    alone = [
        network.encode(image[None], torch.ones_like(image, dtype=torch.bool)) for image in images
    ]
    features, mask = pad_together([encoded.features[0] for encoded in alone])
    counts = [encoded.head_counts for encoded in alone if encoded.head_counts is not None]
    return Encoded(features, mask, torch.cat(counts, dim=1) if counts else None)


@torch.no_grad()
def greedy_decode(
    network: FormulaNetwork, images: Sequence[Tensor], max_tokens: int, stop_at_eos: bool = True
) -> list[GreedyDecoding]:
    """Write the likeliest token at each step, until `eos` or `max_tokens`. Needs `eval()`."""
    device = images[0].device
    # One step more than the limit, for the `eos` of a reading that just fits.
    written = torch.full((len(images), max_tokens + 1), EOS, device=device)
    encoded = encode_each(network, images)
    counts = encoded.counts
    with full_precision(device):
        state = network.decoder.start(widen(encoded.features), encoded.mask, counts)
        rows = torch.arange(len(images), device=device)
        previous = torch.full_like(rows, SOS)
        for step in range(max_tokens + 1):
            logits, state = network.decoder.step(previous, state)
            logits[:, SOS] = -torch.inf
            written[rows, step] = previous = logits.argmax(dim=1)
            running = previous != EOS
            if stop_at_eos and not running.all():
                if not running.any():
                    break
                rows, previous, state = rows[running], previous[running], state.select(running)

    readings = []
    for row, ids in enumerate(written.tolist()):
        ended = stop_at_eos and EOS in ids
        length = ids.index(EOS) if ended else max_tokens
        own_counts = None if counts is None else counts[row]
        readings.append(GreedyDecoding(ids[:length], not ended, own_counts))
    return readings
