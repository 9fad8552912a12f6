"""From images that have the training look to their best readings.

Beam search proposes readings, from both ends if the decoder can. Each is then weighed against the
image at each zoom, in each direction, and against the counting heads.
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
from hmer_pll.hmer.models.network import FormulaNetwork
from hmer_pll.hmer.reading.evidence import weigh
from hmer_pll.hmer.reading.search import beam_search

DEFAULT_BEAM = 5
_MISCOUNT_WEIGHT = 0.6
_OUTCLASSED = 8.0  # a reading that has fallen so many nats behind is weighed no further


class Verdict(NamedTuple):
    ids: list[int]
    probability: float  # the network's own, as the mean over the zooms
    miscount: float
    lead: float  # over all its rivals together, in nats


@dataclass(frozen=True)
class Reader:
    network: FormulaNetwork  # in evaluation mode
    spec: FormulaSpec
    max_tokens: int
    zooms: Sequence[float] = (1.0,)  # the sizes at which an image is looked at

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
        if beam == 1:
            greedy = greedy_decode(self.network, self.inputs(images), self.max_tokens)
            proposed = [[found.ids] for found in greedy]
        else:
            proposed = self._propose(images, beam)
        return [self._choose(*both) for both in zip(images, proposed, strict=True)]

    def _choose(self, pixels: Pixels, readings: list[list[int]]) -> Verdict:
        """An image's readings are a batch of their own, with no padding."""
        counted = torch.tensor(Vocabulary(self.spec["vocabulary"]).counted(), device=self.device)
        shape = len(self.zooms), len(readings)
        likelihood, miscount = torch.zeros(2, *shape, device=self.device)
        behind = torch.zeros(len(readings), device=self.device)  # the leader, when last weighed
        kept = torch.arange(len(readings), device=self.device)
        for view, zoom in enumerate(self.zooms):
            encoded = encode_each(self.network, self.inputs([pixels], zoom))
            running = [readings[row] for row in kept.tolist()]
            evidence = weigh(self.network, encoded.select(0 * kept), running, counted)
            likelihood[view, kept], miscount[view, kept] = evidence
            merit = (likelihood - _MISCOUNT_WEIGHT * miscount)[: view + 1, kept].mean(dim=0)
            behind[kept] = merit.max() - merit
            kept = kept[behind[kept] < _OUTCLASSED / (view + 1)]
        best = int(behind.argmin())
        behind[best] = _OUTCLASSED  # so that the lead has a bound where there is no rival
        return Verdict(
            ids=readings[best],
            probability=float(likelihood[:, best].exp().mean()),
            miscount=float(miscount[:, best].mean()),
            lead=float(-(-behind).logsumexp(dim=0)),
        )

    def _propose(self, images: Sequence[Pixels], beam: int) -> list[list[list[int]]]:
        """At the smallest and the largest zoom."""
        extremes = sorted({min(self.zooms), max(self.zooms)})
        views = [encode_each(self.network, self.inputs(images, zoom)) for zoom in extremes]
        vocabulary = Vocabulary(self.spec["vocabulary"])
        searches = [
            beam_search(self.network, encoded, vocabulary, beam, self.max_tokens, backwards)
            for encoded in views
            for backwards in ((False, True) if self.network.two_way else (False,))
        ]
        return [
            [list(ids) for ids in dict.fromkeys(tuple(ids) for found in ways for ids in found)]
            for ways in zip(*searches, strict=True)
        ]
