"""From a picture to its framed formula, and from that to a reading with its evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import logsumexp, softmax

from hmer_pll.core.predictor import Portable
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.latex.commands import PROSE
from hmer_pll.hmer.latex.syntax import Syntax
from hmer_pll.hmer.models.pointer.units import DIGIT_HEIGHT, STRIDE
from hmer_pll.hmer.preprocessing.background import without_margin
from hmer_pll.hmer.preprocessing.geometry import (
    Crop,
    Frame,
    network_view,
    stretched_over,
    turned_by,
)
from hmer_pll.hmer.preprocessing.picture import Pixels
from hmer_pll.hmer.preprocessing.writing import TOO_MUCH, ImageError, extract_ink, writing_of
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
from hmer_pll.hmer.reading.pointer.coverage import charged, left_out, search_without_gaps
from hmer_pll.hmer.reading.pointer.engine import CellGrid, PointerEngine
from hmer_pll.hmer.reading.pointer.framing import (
    Detection,
    count_symbols,
    cut_out,
    find_formula,
    plainer_turns,
)
from hmer_pll.hmer.reading.pointer.prose import runs_of_prose
from hmer_pll.hmer.reading.pointer.search import PRUNING_MARGIN, Hypothesis, search

# Test-time augmentation: the factors on the width and on the height.
_VIEWS = ((1.0, 1.0), (1.2, 1.13))
_ROOM = 1950  # pixels at the network's size: more than a token takes
_FEW = 2  # symbols
_LOST = 0.9  # symbols: a reading that leaves out more is searched for again
# Beside a reading's log-probability: for each symbol that is plain to read, for each nat of the
# prior, and against any turn.
_PLAIN, _USUAL, _TURNING = 0.8, 0.2, 1.8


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

    def preprocess(self, picture: Image.Image, as_is: bool = False, upright: bool = False) -> Crop:
        if self.statistics:
            return super().preprocess(picture, as_is)
        if as_is:
            ink = extract_ink(picture)
            if picture.width * picture.height * self.scale**2 > _ROOM * self.most_symbols:
                raise ImageError(TOO_MUCH)
            return stretched_over(picture, np.asarray(ink.resize(picture.size)))
        picture, to_picture = without_margin(picture)
        found = find_formula(ink := extract_ink(picture), self.engine)
        # What the network cannot make out may be no formula at all, or a whole page of print.
        illegible = found.clear < _FEW + found.symbols / 4
        marks = writing_of(picture, illegible).marks if illegible else 0
        if marks > self.most_symbols or not self._has_room_for(found):
            raise ImageError(TOO_MUCH)
        turns = {0: found}
        for degrees in [] if upright else plainer_turns(found, self.engine):
            if self._has_room_for(other := find_formula(turned_by(ink, degrees)[0], self.engine)):
                turns[degrees] = other
        pixels, to_part = self._likeliest_crop(picture, turns)
        return Crop(pixels, to_picture @ to_part)

    def _has_room_for(self, found: Detection) -> bool:
        (left, top, right, bottom), height, _ = found.frame
        area = (right - left) * (bottom - top) * (DIGIT_HEIGHT / height) ** 2
        return max(found.symbols, area / _ROOM) <= self.most_symbols

    def _likeliest_crop(self, picture: Image.Image, turns: Mapping[int, Detection]) -> Crop:
        """Crop the formula that was found after each turn, and choose the one that reads best."""
        crops = []
        for degrees, found in turns.items():
            turned, to_picture = turned_by(picture, degrees)
            pixels, to_turned = cut_out(turned, found.frame, DIGIT_HEIGHT / self.scale)
            crops.append(Crop(pixels, to_picture @ to_turned))
        if len(crops) == 1:
            return crops[0]
        read, merits = self.read([crop.pixels for crop in crops], beam=1), []
        for one, (degrees, found) in zip(read, turns.items(), strict=True):
            merit = _PLAIN * min(found.clear, len(one.symbols)) - (_TURNING if degrees else 0)
            merit += _USUAL * self.prior.usualness(one.ids) if self.prior else 0
            merits.append(merit + np.log(one.probability / (1 + one.miscount) + 1e-30))
        return crops[np.argmax(merits)]

    def symbols_in(self, ink: Image.Image, frame: Frame) -> float | None:
        return None if self.statistics else count_symbols(ink, frame, self.engine)

    def view(self, pixels: Pixels, across: float = 1, down: float = 1) -> CellGrid:
        return self.engine.encode(network_view(pixels, across * self.scale, down * self.scale))

    def _read_batch(self, images: Sequence[Pixels], beam: int, top: int) -> list[Decoding]:
        factors = _VIEWS if beam > 1 else [(1, 1)]
        views = [[self.view(pixels, *both) for both in factors] for pixels in images]
        searched = self._search(views, beam, PRUNING_MARGIN)
        wider = self._search(views, max(beam, top + 1), WIDE_MARGIN) if top > 1 else searched
        return [self._decoding(*each) for each in zip(searched, wider, views, strict=True)]

    def _search(
        self, images: Sequence[Sequence[CellGrid]], width: int, margin: float
    ) -> list[list[Hypothesis]]:
        """Each image's readings, once they have paid for the symbols that they leave out."""

        def searching(views: Sequence[Sequence[CellGrid]]) -> list[list[Hypothesis]]:
            return search(self.engine, views, self.syntax, width, self.max_tokens, margin=margin)

        # The map of prose has every letter, and a reading points only at the first.
        symbols = np.array([n > 0 and token != PROSE for n, token in enumerate(self.vocabulary)])
        ranked = []
        for views, found in zip(images, searching(images), strict=True):
            counted = np.exp(views[0].symbols) @ symbols
            if width > 1 and found and left_out(charged(found, counted)[0], counted) > _LOST:
                found += search_without_gaps(searching, views)
            ranked.append(self._by_prior(charged(found, counted)))
        return ranked

    def _by_prior(self, readings: list[Hypothesis]) -> list[Hypothesis]:
        if not (self.prior and readings[1:]):
            return readings
        totals = self.prior.shared_anew([r.ids for r in readings], [r.total for r in readings])
        anew = (one._replace(total=total) for one, total in zip(readings, totals, strict=True))
        return sorted(anew, key=lambda one: -one.total)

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
