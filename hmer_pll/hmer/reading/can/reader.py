"""From images that have the training look to their best readings.

Beam search proposes readings, from both ends if the decoder can. Each is then weighed against the
image at each zoom, in each direction, and against the counting heads.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from hmer_pll.hmer.data.augmentation import Warp
from hmer_pll.hmer.data.batch import network_input
from hmer_pll.hmer.data.formats.picture import Pixels
from hmer_pll.hmer.data.formula import FormulaSpec
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.decoding import encode_each, greedy_decode
from hmer_pll.hmer.models.network import FormulaNetwork
from hmer_pll.hmer.reading.can.rescoring import rescore
from hmer_pll.hmer.reading.can.search import beam_search
from hmer_pll.hmer.reading.verdict import DEFAULT_BEAM, Verdict

_MISCOUNT_WEIGHT = 0.6
_OUTCLASSED = 8.0  # a reading that has fallen so many nats behind is weighed no further
_MOST_PADDED = 2_000_000  # pixels in a batch, when its images are padded to one size


@dataclass(frozen=True)
class Reader:
    network: FormulaNetwork  # in evaluation mode
    spec: FormulaSpec
    max_tokens: int
    zooms: Sequence[float] = (1.0,)  # the sizes at which an image is looked at

    @property
    def vocabulary(self) -> Sequence[str]:
        return self.spec["vocabulary"]

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def inputs(self, images: Sequence[Pixels], zoom: float = 1.0) -> list[Tensor]:
        scale = zoom * self.spec["scale"]
        scaled = (Warp.scaling(pixels.shape, scale)(pixels) for pixels in images)
        return [network_input(pixels, self.spec["ink"]).to(self.device) for pixels in scaled]

    @torch.no_grad()
    def read(self, images: Sequence[Pixels], beam: int = DEFAULT_BEAM) -> list[Verdict]:
        """A beam of 1 is greedy decoding."""
        search = self._greedy if beam == 1 else partial(self._propose, beam=beam)
        proposed = [readings for batch in self._batches(images) for readings in search(batch)]
        return [self._choose(*both) for both in zip(images, proposed, strict=True)]

    @property
    def _inked(self) -> Tensor:
        return torch.tensor(Vocabulary(self.spec["vocabulary"]).counted(), device=self.device)

    def _batches(self, images: Sequence[Pixels]) -> Iterator[Sequence[Pixels]]:
        """A wide image and a tall one would pad each other to far more than both."""
        start = 0
        for stop in range(2, len(images) + 1):
            padded = np.max([pixels.shape for pixels in images[start:stop]], axis=0).prod()
            if (stop - start) * padded * self.spec["scale"] ** 2 > _MOST_PADDED:
                yield images[start : stop - 1]
                start = stop - 1
        yield images[start:]

    def _greedy(self, images: Sequence[Pixels]) -> list[list[list[int]]]:
        found = greedy_decode(self.network, self.inputs(images), self.max_tokens, inked=self._inked)
        return [[] if reading.reached_limit else [reading.ids] for reading in found]

    def _choose(self, pixels: Pixels, readings: list[list[int]]) -> Verdict:
        """An image's readings are a batch of their own, with no padding."""
        if not readings:
            return Verdict([], probability=0.0, miscount=0.0, lead=0.0)
        shape = len(self.zooms), len(readings)
        likelihood, miscount = torch.zeros(2, *shape, device=self.device)
        behind = torch.zeros(len(readings), device=self.device)  # the leader, when last weighed
        kept = torch.arange(len(readings), device=self.device)
        for view, zoom in enumerate(self.zooms):
            encoded = encode_each(self.network, self.inputs([pixels], zoom))
            running = [readings[row] for row in kept.tolist()]
            evidence = rescore(self.network, encoded.select(0 * kept), running, self._inked)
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
        """At the smallest and the largest zoom. None where half of the searches find no end."""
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
            if 2 * ways.count([]) < len(ways)
            else []
            for ways in zip(*searches, strict=True)
        ]
