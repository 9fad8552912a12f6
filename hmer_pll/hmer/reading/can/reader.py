"""From a picture to CAN's best reading of it.

Beam search proposes readings, from both ends if the decoder can. Each is then rescored against the
image at each size of the test-time augmentation, in each direction, and against the counting heads.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import logsumexp

from hmer_pll.core.export import Portable
from hmer_pll.hmer.data.vocabulary import UNCOUNTED, Vocabulary
from hmer_pll.hmer.latex.syntax import leaves_ink
from hmer_pll.hmer.preprocessing.geometry import Crop, resized
from hmer_pll.hmer.preprocessing.picture import Pixels
from hmer_pll.hmer.preprocessing.rescaling import (
    CROHME_STATISTICS,
    Statistics,
    crop_like_training,
)
from hmer_pll.hmer.reading.can.engine import Encoded, Engine, Floats, batch_of
from hmer_pll.hmer.reading.can.rescoring import Evidence, rescore
from hmer_pll.hmer.reading.can.search import HOPELESS, beam_search
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.hmer.reading.verdict import (
    CUT_SHORT,
    DEFAULT_BEAM,
    Located,
    Maps,
    Rival,
    Verdict,
    sums_around,
)

Readings = list[list[int]]

KIND = "can"
_MISCOUNT_WEIGHT = 0.6
_OUTCLASSED = 8.0  # a reading that has fallen so many nats behind is rescored no further
_FAR_BEHIND = 12.0  # nats: how unlikely a rival may be, where rivals are asked for
_MOST_PADDED = 2_000_000  # pixels in a batch, when its images are padded to one size


@dataclass(frozen=True)
class CanReader:
    engine: Engine
    vocabulary: Sequence[str]
    max_tokens: int
    ink: int  # this and the next two are as in a `FormulaSpec`
    height: int | None
    scale: float
    zooms: Sequence[float] = (1.0,)  # the test-time augmentation: factors on an image's size
    statistics: Statistics = field(default_factory=CROHME_STATISTICS.copy)

    def crop(self, picture: Image.Image, as_is: bool = False) -> Crop:
        sizes = self.height, self.scale, self.max_tokens
        return crop_like_training(picture, self.statistics, *sizes, as_is)

    def view(self, pixels: Pixels, zoom: float = 1.0) -> Encoded:
        scaled = resized(pixels, zoom * self.scale)
        return self.engine.encode(np.divide(scaled if self.ink else ~scaled, 255, dtype=np.float32))

    def read(
        self, images: Sequence[Pixels], beam: int = DEFAULT_BEAM, top: int = 1
    ) -> list[Verdict]:
        """A beam of 1 is greedy decoding."""
        batches = (self._read_together(batch, beam, top) for batch in self._batches(images))
        return list(chain.from_iterable(batches))

    def weigh(self, pixels: Pixels, readings: Sequence[Sequence[int]]) -> list[Verdict]:
        views = [self.view(pixels, zoom) for zoom in self.zooms]
        return [self._choose(views, [list(ids)]) for ids in readings]

    def counted_at(self, pixels: Pixels, places: NDArray[np.float64]) -> Floats | None:
        maps, cells = self.view(pixels).counting, places * self.scale / self.engine.stride - 0.5
        return None if maps is None else sums_around(maps, cells)

    def maps(self, pixels: Pixels, tokens: Sequence[str]) -> Maps:
        encoded, ids = self.view(pixels), Vocabulary(self.vocabulary).encode(tokens)[:-1]
        (evidence,) = rescore(self.engine, encoded, [ids], self._counted)
        counting = {}
        if encoded.counting is not None:
            maps = dict(zip(self.vocabulary, encoded.counting, strict=True))
            shown = [*tokens, *(token for token, of in maps.items() if of.sum() > 0.5)]
            counting = {token: maps[token] for token in shown if token not in UNCOUNTED}
        attention = list(zip(tokens, evidence.attention, strict=True))
        return Maps(attention, counting, self.engine.stride / self.scale)

    def portable(self) -> Portable:
        own = {"vocabulary": list(self.vocabulary), "max_tokens": self.max_tokens, "ink": self.ink}
        sizes = {"height": self.height, "scale": self.scale, "zooms": list(self.zooms)}
        network = {"stride": self.engine.stride, "backwards": self.engine.backwards}
        return Portable(KIND, self.engine, own | sizes | network)

    @property
    def _counted(self) -> NDArray[np.bool_]:
        return np.array(Vocabulary(self.vocabulary).counted())

    def _batches(self, images: Sequence[Pixels]) -> Iterator[Sequence[Pixels]]:
        """A wide image and a tall one would pad each other to far more than both."""
        start = 0
        for stop in range(2, len(images) + 1):
            padded = np.max([pixels.shape for pixels in images[start:stop]], axis=0).prod()
            if (stop - start) * padded * self.scale**2 > _MOST_PADDED:
                yield images[start : stop - 1]
                start = stop - 1
        yield images[start:]

    def _read_together(self, images: Sequence[Pixels], beam: int, top: int) -> Iterator[Verdict]:
        searched = [1.0] if beam == 1 else sorted({min(self.zooms), max(self.zooms)})
        views = {z: [self.view(pixels, z) for pixels in images] for z in {*searched, *self.zooms}}
        ends = [views[zoom] for zoom in searched]
        proposed = self._propose(ends, beam, HOPELESS)
        wider = self._propose(ends[:1], max(beam, top + 1), _FAR_BEHIND) if top > 1 else None
        for n, readings in enumerate(proposed):
            own = [views[zoom][n] for zoom in self.zooms]
            verdict = self._choose(own, readings)
            if wider and verdict.ids:
                more = [ids for ids in wider[n] if ids not in readings]
                verdict = verdict._replace(rivals=self._choose(own, readings + more).rivals)
            yield verdict._replace(rivals=[r for r in verdict.rivals if r.ids != verdict.ids])

    def _propose(
        self, views: Sequence[Sequence[Encoded]], width: int, hopeless: float
    ) -> list[Readings]:
        """For each image, from each view. None where half of the searches find no end."""
        vocabulary, limit = Vocabulary(self.vocabulary), self.max_tokens
        searches = [
            beam_search(self.engine, batch, vocabulary, width, limit, backwards, hopeless)
            for batch in map(batch_of, views)
            for backwards in ((False, True) if self.engine.backwards and width > 1 else (False,))
        ]
        return [
            [list(ids) for ids in dict.fromkeys(tuple(ids) for found in ways for ids in found)]
            if 2 * ways.count([]) < len(ways)
            else []
            for ways in zip(*searches, strict=True)
        ]

    def _choose(self, views: Sequence[Encoded], readings: Readings) -> Verdict:
        """The best of an image's readings. All of them are its `rivals`, and it is the first."""
        if not readings:
            return CUT_SHORT
        evidence: list[list[Evidence]] = [[] for _ in readings]  # of each view that rescored it
        behind = np.zeros(len(readings))  # the leader, when last rescored
        kept = np.arange(len(readings))
        for count, view in enumerate(views, 1):
            found = rescore(self.engine, view, [readings[row] for row in kept], self._counted)
            for row, one in zip(kept, found, strict=True):
                evidence[row].append(one)
            merit = np.array([np.mean([_merit(one) for one in evidence[row]]) for row in kept])
            behind[kept] = merit.max() - merit
            kept = kept[behind[kept] < _OUTCLASSED / count]
        best, *others = order = np.argsort(behind, kind="stable").tolist()
        scores = np.exp([one.log_probabilities.astype(float) for one in evidence[best]])
        probability = float(scores.prod(axis=1).mean())
        return Verdict(
            ids=readings[best],
            probability=probability,
            miscount=float(np.mean([one.miscount for one in evidence[best]])),
            # With a bound, for where there is no rival.
            lead=-float(logsumexp([*-behind[others], -_OUTCLASSED])),
            log_probabilities=np.log(scores.mean(axis=0) + 1e-30).tolist(),
            symbols=self._located(readings[best], evidence[best][0].attention),
            rivals=[Rival(readings[n], probability * float(np.exp(-behind[n]))) for n in order],
            runners_up=evidence[best][0].runners_up,
        )

    def _located(self, ids: Sequence[int], attention: Floats) -> list[Located]:
        cell = self.engine.stride / (self.scale * self.zooms[0])
        inked = np.flatnonzero(leaves_ink([self.vocabulary[index] for index in ids])).tolist()
        places = [(cell * _centre(attention[position])).tolist() for position in inked]
        return [Located(n, x, y) for n, (x, y) in zip(inked, places, strict=True)]


def can_predictor(
    reader: CanReader, calibration: Mapping[str, Any] | None = None
) -> FormulaPredictor:
    """A predictor that matches each picture to the reader's training images."""
    if calibration and "look" in calibration:
        return FormulaPredictor(replace(reader, statistics=calibration["look"]), calibration)
    # How large the symbols are at a common height, only the training images could tell.
    return FormulaPredictor(reader, calibration, as_is=reader.height is not None)


def _merit(evidence: Evidence) -> float:
    return float(evidence.log_probabilities.sum()) - _MISCOUNT_WEIGHT * evidence.miscount


def _centre(attention: Floats) -> NDArray[np.float64]:
    """The mean column and row around its peak, from the map's corner. NaN for an empty map."""
    if not attention.any():
        return np.full(2, np.nan)
    cells = np.indices(attention.shape).reshape(2, -1).T
    near = (np.abs(cells - cells[attention.argmax()]) <= 1).all(axis=1)
    return np.average(cells[near], axis=0, weights=attention.ravel()[near])[::-1] + 0.5
