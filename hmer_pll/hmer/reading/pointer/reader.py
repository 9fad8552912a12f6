"""From a picture to its framed formula, and from that to a reading with its evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import logsumexp, softmax

from hmer_pll.core.predictor import Portable
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.latex.commands import PROSE
from hmer_pll.hmer.latex.syntax import Syntax
from hmer_pll.hmer.models.pointer.units import DIGIT_HEIGHT, STRIDE
from hmer_pll.hmer.preprocessing.background import reduction
from hmer_pll.hmer.preprocessing.geometry import (
    Crop,
    Frame,
    crop_and_deskew,
    network_view,
    scaled,
    stretched_over,
)
from hmer_pll.hmer.preprocessing.picture import Pixels
from hmer_pll.hmer.preprocessing.writing import LEAST_LIMIT, TOO_MUCH, ImageError, extract_ink
from hmer_pll.hmer.reading.decoding import (
    CUT_SHORT,
    WIDE_MARGIN,
    Decoding,
    Floats,
    Located,
    Maps,
    Reader,
    miscount,
    sums_around,
)
from hmer_pll.hmer.reading.pointer.engine import CellGrid, PointerEngine
from hmer_pll.hmer.reading.pointer.framing import count_symbols, find_formula
from hmer_pll.hmer.reading.pointer.prose import runs_of_prose
from hmer_pll.hmer.reading.pointer.search import PRUNING_MARGIN, Hypothesis, search

# Test-time augmentation: the factors on the width and on the height.
_VIEWS = ((1.0, 1.0), (1.2, 1.13))
_MOST_PIXELS = 500_000  # at the network's size: more than `LEAST_LIMIT` tokens take


def counting_maps(encoded: CellGrid) -> Floats:
    """Each symbol's map, which sums to its count: (vocabulary, rows, columns)."""
    maps = np.exp(encoded.symbols).transpose(2, 0, 1)
    maps[0] = 0
    return maps


@dataclass(frozen=True, kw_only=True)
class PointerReader(Reader):
    """A reader whose network finds a formula's place, size and tilt, unless it has `statistics`."""

    engine: PointerEngine
    syntax: Syntax

    def preprocess(self, picture: Image.Image, as_is: bool = False) -> Crop:
        if self.statistics:
            return super().preprocess(picture, as_is)
        limit = max(self.max_tokens, LEAST_LIMIT)
        ink, most = extract_ink(picture), _MOST_PIXELS * limit / LEAST_LIMIT
        if as_is:
            if picture.width * picture.height * self.scale**2 > most:
                raise ImageError(TOO_MUCH)
            return stretched_over(picture, np.asarray(ink.resize(picture.size)))
        frame, symbols, *_ = find_formula(ink, self.engine)
        left, top, right, bottom = frame.box
        area = (right - left) * (bottom - top) * (DIGIT_HEIGHT / frame.digit_height) ** 2
        if symbols > limit or area > most:
            raise ImageError(TOO_MUCH)
        pixels, to_ink = crop_and_deskew(ink, frame, DIGIT_HEIGHT / self.scale)
        return Crop(pixels, scaled(reduction(picture)) @ to_ink)

    def symbols_in(self, ink: Image.Image, frame: Frame) -> float | None:
        return None if self.statistics else count_symbols(ink, frame, self.engine)

    def view(self, pixels: Pixels, across: float = 1, down: float = 1) -> CellGrid:
        return self.engine.encode(network_view(pixels, across * self.scale, down * self.scale))

    def _read_batch(self, images: Sequence[Pixels], beam: int, top: int) -> list[Decoding]:
        factors = _VIEWS if beam > 1 else [(1, 1)]
        views = [[self.view(pixels, *both) for both in factors] for pixels in images]
        searching = partial(search, self.engine, views, self.syntax, max_tokens=self.max_tokens)
        searched = searching(beam)
        wider = searching(max(beam, top + 1), margin=WIDE_MARGIN) if top > 1 else searched
        return [self._decoding(*each) for each in zip(searched, wider, views, strict=True)]

    def rescore(self, pixels: Pixels, readings: Sequence[Sequence[int]]) -> list[Decoding]:
        views, longest = [self.view(pixels, *both) for both in _VIEWS], max(map(len, readings))
        forced = search(self.engine, [views] * len(readings), self.syntax, 1, longest, readings)
        return [self._decoding(found, found, views) for found in forced]

    def teacher_force(
        self, encoded: Sequence[CellGrid], given: Sequence[Sequence[int]]
    ) -> list[Hypothesis]:
        """Feed each image its given reading, to learn each token's place and probability."""
        views, longest = [[view] for view in encoded], max(map(len, given))
        return [found for (found,) in search(self.engine, views, self.syntax, 1, longest, given)]

    def counted_at(self, pixels: Pixels, places: NDArray[np.float64]) -> Floats:
        return sums_around(counting_maps(self.view(pixels)), (places * self.scale - 0.5) / STRIDE)

    def maps(self, pixels: Pixels, tokens: Sequence[str]) -> Maps:
        encoded = self.view(pixels)
        (forced,) = self.teacher_force([encoded], [Vocabulary(self.vocabulary).encode(tokens)[:-1]])
        attention = [_from_corners(softmax(pointer)) for pointer in forced.pointers]
        inked = [t for t, (x, _) in zip(tokens, forced.places, strict=True) if not np.isnan(x)]
        shown = self._shown(counting_maps(encoded), inked)
        counting = {token: _from_corners(cells) for token, cells in shown.items()}
        return Maps(list(zip(tokens, attention, strict=True)), counting, STRIDE / self.scale)

    def portable(self) -> Portable:
        return Portable("pointer", self.engine, self._settings(arguments=self.syntax.arguments))

    def _decoding(
        self, readings: Sequence[Hypothesis], wider: Sequence[Hypothesis], views: Sequence[CellGrid]
    ) -> Decoding:
        if not readings:
            return CUT_SHORT
        best, *others = readings
        inked = np.flatnonzero(~np.isnan(best.places[:, 0])).tolist()
        counts = np.mean([counting_maps(view).sum(axis=(1, 2)) for view in views], axis=0) + 1e-3
        runs: list[Floats] = []
        if starts := [n for n in inked if self.vocabulary[best.ids[n]] == PROSE]:
            prose = best.ids[starts[0]]
            runs = runs_of_prose(np.exp(views[0].symbols[..., prose]), best.places[starts])
            counts[prose] = len(runs)  # its map counts letters
        totals = [*(other.total for other in others), best.total - PRUNING_MARGIN]
        places = ((STRIDE * best.places[inked] + 0.5) / self.scale).tolist()
        return Decoding(
            ids=list(best.ids),
            probability=float(np.exp(best.total)),
            miscount=miscount([best.ids[n] for n in inked], counts),
            lead=float(best.total - logsumexp(totals)),
            log_probabilities=best.log_probabilities,
            symbols=[Located(n, x, y) for n, (x, y) in zip(inked, places, strict=True)],
            alternatives={r.ids: float(np.exp(r.total)) for r in wider if r.ids != best.ids},
            runners_up=best.runners_up,
            prose=[(STRIDE * run + 0.5) / self.scale for run in runs],
        )


def _from_corners(cells: Floats) -> Floats:
    """Move a map by half a cell, since the network's first cell is centred on the corner."""
    for axis in (0, 1):
        halves = np.moveaxis(cells, axis, 0) / 2
        moved = halves + np.concatenate([halves[1:], 0 * halves[:1]])
        moved[0] += halves[0]
        cells = np.moveaxis(moved, 0, axis)
    return cells
