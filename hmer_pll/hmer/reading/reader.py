"""From images that have the training look to their best readings.

Beam search proposes readings, from both ends if the decoder can. Each is then weighed against the
image at several sizes, in each direction, and against the counting heads.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from hmer_pll.hmer.data.augmentation import Warp
from hmer_pll.hmer.data.batch import network_input
from hmer_pll.hmer.data.formula import FormulaSpec
from hmer_pll.hmer.data.picture import Pixels
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.decoding import encode_each, greedy_decode
from hmer_pll.hmer.models.network import Encoded, FormulaNetwork
from hmer_pll.hmer.reading.evidence import Evidence, weigh
from hmer_pll.hmer.reading.search import beam_search

DEFAULT_BEAM = 5
_ZOOMS = (1.0, 1.18, 1.35)
_MISCOUNT_WEIGHT = 0.3
_OUTCLASSED = 8.0  # a reading that has fallen so many nats behind is weighed no further


class Verdict(NamedTuple):
    ids: list[int]
    log_probability: float
    weakest: float
    miscount: float


@dataclass(frozen=True)
class Reader:
    network: FormulaNetwork  # in evaluation mode
    spec: FormulaSpec
    max_tokens: int

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def inputs(self, images: Sequence[Pixels], zoom: float = 1.0) -> list[Tensor]:
        scale = zoom * self.spec["scale"]
        scaled = (Warp.scaling(pixels.shape, scale)(pixels) for pixels in images)
        return [network_input(pixels, self.spec["ink"]).to(self.device) for pixels in scaled]

    @torch.no_grad()
    def read(self, images: Sequence[Pixels], beam: int = DEFAULT_BEAM) -> list[Verdict]:
        """With a beam of 1, the greedy readings that `evaluate` scores."""
        inputs = self.inputs(images)
        if beam == 1:
            greedy = greedy_decode(self.network, inputs, self.max_tokens)
            proposed = [[found.ids] for found in greedy]
        else:
            proposed = self._propose(encode_each(self.network, inputs), beam)
        return [self._choose(*both) for both in zip(images, proposed, strict=True)]

    def _choose(self, pixels: Pixels, readings: list[list[int]]) -> Verdict:
        """An image's readings are a batch of their own, with no padding."""
        counted = torch.tensor(Vocabulary(self.spec["vocabulary"]).counted(), device=self.device)
        total = torch.zeros(len(Evidence._fields), len(readings), device=self.device)
        for views, zoom in enumerate(_ZOOMS, start=1):
            encoded = encode_each(self.network, self.inputs([pixels], zoom))
            copies = encoded.select(torch.zeros(len(readings), dtype=torch.long))
            total += torch.stack(weigh(self.network, copies, readings, counted))
            mean = Evidence(*total / views)
            merit = mean.log_probability - _MISCOUNT_WEIGHT * mean.miscount
            order = merit.argsort(descending=True, stable=True)
            kept = order[: max(int((merit > merit.max() - _OUTCLASSED / views).sum()), 1)]
            readings, total = [readings[row] for row in kept.tolist()], total[:, kept]
        return Verdict(readings[0], *(total[:, 0] / len(_ZOOMS)).tolist())

    def _propose(self, encoded: Encoded, beam: int) -> list[list[list[int]]]:
        vocabulary = Vocabulary(self.spec["vocabulary"])
        searches = [
            beam_search(self.network, encoded, vocabulary, beam, self.max_tokens, backwards)
            for backwards in ((False, True) if self.network.two_way else (False,))
        ]
        return [
            [list(ids) for ids in dict.fromkeys(tuple(ids) for found in ways for ids in found)]
            for ways in zip(*searches, strict=True)
        ]
