"""Where the network looks for each token, and where it counts each symbol."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from hmer_pll.hmer.data.formats.picture import Pixels
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.reading.can.reader import Reader

Map = NDArray[np.float32]  # (rows, columns)


class Maps(NamedTuple):
    attention: list[tuple[str, Map]]  # for each token; a map sums to 1
    # For each symbol that was read or counted; a map sums to its count. Empty with no counting.
    counting: dict[str, Map]
    cell: float  # the side of a map's cell, in the image's pixels


@torch.no_grad()
def find_maps(reader: Reader, pixels: Pixels, tokens: Sequence[str]) -> Maps:
    network, vocabulary = reader.network, Vocabulary(reader.spec["vocabulary"])
    (image,) = reader.inputs([pixels])
    encoded = network.encode(image[None], torch.ones_like(image, dtype=torch.bool))
    ids = torch.tensor([vocabulary.encode(tokens)], device=reader.device)
    attention = network.force(encoded, ids, ids.new_tensor([ids.shape[1]])).attention[0, :-1]
    counting = {}
    if network.counting is not None:
        maps = network.counting(encoded.features, encoded.mask).mean(dim=0)[0].cpu().numpy()
        columns = vocabulary.tokens, vocabulary.counted(), maps
        inked = {token: of for token, counted, of in zip(*columns, strict=True) if counted}
        shown = [*tokens, *(token for token, of in inked.items() if of.sum() > 0.5)]
        counting = {token: inked[token] for token in shown if token in inked}
    cell = network.encoder.stride / reader.spec["scale"]
    return Maps(list(zip(tokens, attention.cpu().numpy(), strict=True)), counting, cell)
