"""From a picture to CAN's best reading of it.

Beam search proposes readings, from both ends if the decoder can. Each is then rescored against the
image at each size of the test-time augmentation, in each direction, and against the counting heads.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from hmer_pll.core.predictor import Portable
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.latex.syntax import leaves_ink
from hmer_pll.hmer.preprocessing.geometry import resized
from hmer_pll.hmer.preprocessing.picture import Pixels
from hmer_pll.hmer.reading.can.engine import CanEngine, FeatureMaps, batch_of
from hmer_pll.hmer.reading.can.search import PRUNING_MARGIN, Evidence, beam_search, teacher_force
from hmer_pll.hmer.reading.decoding import (
    CUT_SHORT,
    WIDE_MARGIN,
    Decoding,
    Floats,
    Located,
    Maps,
    Reader,
    sums_around,
)

Readings = list[list[int]]

_MISCOUNT_WEIGHT = 0.6
_RESCORING_MARGIN = 8.0  # a reading that has fallen so many nats behind is rescored no further


@dataclass(frozen=True, kw_only=True)
class CanReader(Reader):
    engine: CanEngine
    ink: int  # as in a `FormulaSpec`
    zooms: Sequence[float] = (1.0,)  # the test-time augmentation: factors on an image's size

    @property
    def needs_as_is(self) -> bool:
        # How large the symbols are at a common height, only the training images could tell.
        return self.height is not None and not self.statistics

    def view(self, pixels: Pixels, zoom: float = 1.0) -> FeatureMaps:
        scaled = resized(pixels, zoom * self.scale)
        return self.engine.encode(np.divide(scaled if self.ink else ~scaled, 255, dtype=np.float32))

    def rescore(self, pixels: Pixels, readings: Sequence[Sequence[int]]) -> list[Decoding]:
        views = [self.view(pixels, zoom) for zoom in self.zooms]
        return [self._choose(views, [list(ids)]) for ids in readings]

    def counted_at(self, pixels: Pixels, places: NDArray[np.float64]) -> Floats | None:
        maps, cells = self.view(pixels).counting, places * self.scale / self.engine.stride - 0.5
        return None if maps is None else sums_around(maps, cells)

    def maps(self, pixels: Pixels, tokens: Sequence[str]) -> Maps:
        encoded, ids = self.view(pixels), Vocabulary(self.vocabulary).encode(tokens)[:-1]
        (evidence,) = teacher_force(self.engine, encoded, [ids], self._counted)
        counting = {} if encoded.counting is None else self._shown(encoded.counting, tokens)
        attention = list(zip(tokens, evidence.attention, strict=True))
        return Maps(attention, counting, self.engine.stride / self.scale)

    def portable(self) -> Portable:
        network = {"stride": self.engine.stride, "backwards": self.engine.backwards}
        settings = self._settings(ink=self.ink, zooms=list(self.zooms), **network)
        return Portable("can", self.engine, settings)

    @property
    def _counted(self) -> NDArray[np.bool_]:
        return np.array(Vocabulary(self.vocabulary).counted())

    def _read_batch(self, images: Sequence[Pixels], beam: int, top: int) -> Iterator[Decoding]:
        searched = [1.0] if beam == 1 else sorted({min(self.zooms), max(self.zooms)})
        views = {z: [self.view(pixels, z) for pixels in images] for z in {*searched, *self.zooms}}
        ends = [views[zoom] for zoom in searched]
        proposed = self._propose(ends, beam, PRUNING_MARGIN)
        wider = self._propose(ends[:1], max(beam, top + 1), WIDE_MARGIN) if top > 1 else None
        for n, readings in enumerate(proposed):
            own = [views[zoom][n] for zoom in self.zooms]
            best = self._choose(own, readings)
            ranked = best.alternatives
            if wider and best.ids:
                more = [ids for ids in wider[n] if ids not in readings]
                ranked = self._choose(own, readings + more).alternatives
            others = {ids: chance for ids, chance in ranked.items() if list(ids) != best.ids}
            yield best._replace(alternatives=others)

    def _propose(
        self, views: Sequence[Sequence[FeatureMaps]], width: int, margin: float
    ) -> list[Readings]:
        """Search each view of each image. It has no readings if half of those find no end."""
        vocabulary, limit = Vocabulary(self.vocabulary), self.max_tokens
        searches = [
            beam_search(self.engine, batch, vocabulary, width, limit, backwards, margin)
            for batch in map(batch_of, views)
            for backwards in ((False, True) if self.engine.backwards and width > 1 else (False,))
        ]
        return [
            [list(ids) for ids in dict.fromkeys(tuple(ids) for found in ways for ids in found)]
            if 2 * ways.count([]) < len(ways)
            else []
            for ways in zip(*searches, strict=True)
        ]

    def _choose(self, views: Sequence[FeatureMaps], readings: Readings) -> Decoding:
        """Rescore an image's readings, and give the best. All of them are its `alternatives`."""
        if not readings:
            return CUT_SHORT
        evidence: list[list[Evidence]] = [[] for _ in readings]  # of each view that rescored it
        behind = np.zeros(len(readings))  # the leader, when last rescored
        kept = np.arange(len(readings))
        for count, view in enumerate(views, 1):
            found = teacher_force(self.engine, view, [readings[row] for row in kept], self._counted)
            for row, one in zip(kept, found, strict=True):
                evidence[row].append(one)
            merit = np.array([np.mean([_merit(one) for one in evidence[row]]) for row in kept])
            behind[kept] = merit.max() - merit
            kept = kept[behind[kept] < _RESCORING_MARGIN / count]
        best, *others = order = np.argsort(behind, kind="stable").tolist()
        scores = np.exp([one.log_probabilities.astype(float) for one in evidence[best]])
        probability = float(scores.prod(axis=1).mean())
        chances = (probability * np.exp(-behind)).tolist()
        return Decoding(
            ids=readings[best],
            probability=probability,
            miscount=float(np.mean([one.miscount for one in evidence[best]])),
            # With a bound, for where there is no alternative.
            lead=-float(logsumexp([*-behind[others], -_RESCORING_MARGIN])),
            log_probabilities=np.log(scores.mean(axis=0) + 1e-30).tolist(),
            symbols=self._located(readings[best], evidence[best][0].attention),
            alternatives={tuple(readings[n]): chances[n] for n in order},
            runners_up=evidence[best][0].runners_up,
        )

    def _located(self, ids: Sequence[int], attention: Floats) -> list[Located]:
        cell = self.engine.stride / (self.scale * self.zooms[0])
        inked = np.flatnonzero(leaves_ink([self.vocabulary[index] for index in ids])).tolist()
        places = [(cell * _centre(attention[position])).tolist() for position in inked]
        return [Located(n, x, y) for n, (x, y) in zip(inked, places, strict=True)]


def _merit(evidence: Evidence) -> float:
    return float(evidence.log_probabilities.sum()) - _MISCOUNT_WEIGHT * evidence.miscount


def _centre(attention: Floats) -> NDArray[np.float64]:
    """The mean column and row around a map's peak, from its corner. NaN for an empty map."""
    if not attention.any():
        return np.full(2, np.nan)
    cells = np.indices(attention.shape).reshape(2, -1).T
    near = (np.abs(cells - cells[attention.argmax()]) <= 1).all(axis=1)
    return np.average(cells[near], axis=0, weights=attention.ravel()[near])[::-1] + 0.5
