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
_OTHER_ZOOMS = (0.85, 1.18)
_MISCOUNT_WEIGHT = 0.3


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
        views = [encode_each(self.network, inputs)]
        views += [encode_each(self.network, self.inputs(images, zoom)) for zoom in _OTHER_ZOOMS]
        if beam == 1:
            greedy = greedy_decode(self.network, inputs, self.max_tokens)
            proposed = [[found.ids] for found in greedy]
        else:
            proposed = self._propose(views[0], beam)
        readings = [ids for of_image in proposed for ids in of_image]
        sizes = [len(of_image) for of_image in proposed]
        owners = torch.repeat_interleave(torch.tensor(sizes, device=self.device))
        counted = owners.new_tensor(Vocabulary(self.spec["vocabulary"]).counted()).bool()
        each = [weigh(self.network, view.select(owners), readings, counted) for view in views]
        evidence = Evidence(*(torch.stack(of).mean(dim=0) for of in zip(*each, strict=True)))

        merit = evidence.log_probability - _MISCOUNT_WEIGHT * evidence.miscount
        rows = [int(merit.masked_fill(owners != n, -torch.inf).argmax()) for n in range(len(sizes))]
        return [Verdict(readings[row], *(float(part[row]) for part in evidence)) for row in rows]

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
