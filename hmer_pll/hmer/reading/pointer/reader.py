"""From a picture to its framed formula, and from that to a reading with its evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import logsumexp, softmax, xlogy

from hmer_pll.core.export import Portable
from hmer_pll.hmer.data.vocabulary import UNCOUNTED, Vocabulary
from hmer_pll.hmer.latex.syntax import Syntax
from hmer_pll.hmer.models.pointer.units import DIGIT_HEIGHT, STRIDE
from hmer_pll.hmer.preprocessing.background import reduction
from hmer_pll.hmer.preprocessing.frames import cut, lift, network_view
from hmer_pll.hmer.preprocessing.geometry import Crop, scaled, stretched_over
from hmer_pll.hmer.preprocessing.refusals import LEAST_LIMIT, TOO_MUCH, ImageError
from hmer_pll.hmer.preprocessing.rescaling import Statistics, crop_like_training
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.hmer.reading.pointer.engine import Encoded, Engine, Floats
from hmer_pll.hmer.reading.pointer.framing import find_formula
from hmer_pll.hmer.reading.pointer.search import HOPELESS, Reading, search
from hmer_pll.hmer.reading.verdict import (
    CUT_SHORT,
    DEFAULT_BEAM,
    Located,
    Maps,
    Rival,
    Verdict,
    sums_around,
)

KIND = "pointer"
# Test-time augmentation: the factors on the width and on the height.
_VIEWS = ((1.0, 1.0), (1.2, 1.13))
_MOST_PIXELS = 500_000  # at the network's size: more than `LEAST_LIMIT` tokens take
_PADDING = 1.6  # a batch that its padding would make so much larger is divided
_FAR_BEHIND = 12.0  # nats: how unlikely a rival may be, where rivals are asked for


def counting_maps(encoded: Encoded) -> Floats:
    """(vocabulary, rows, columns): each symbol's map sums to its count."""
    maps = np.exp(encoded.symbols).transpose(2, 0, 1)
    maps[0] = 0
    return maps


@dataclass(frozen=True)
class PointerReader:
    """With `statistics`, it matches pictures to its training images, and does not measure them."""

    engine: Engine
    syntax: Syntax
    scale: float  # from a framed image to the network's input
    max_tokens: int
    height: int | None = None
    statistics: Statistics | None = None

    @property
    def vocabulary(self) -> Sequence[str]:
        return self.syntax.tokens

    def crop(self, picture: Image.Image, as_is: bool = False) -> Crop:
        """Upright, and of the usual size."""
        if self.statistics:
            sizes = self.height, self.scale, self.max_tokens
            return crop_like_training(picture, self.statistics, *sizes, as_is)
        limit = max(self.max_tokens, LEAST_LIMIT)
        ink, most = lift(picture), _MOST_PIXELS * limit / LEAST_LIMIT
        if as_is:
            if picture.width * picture.height * self.scale**2 > most:
                raise ImageError(TOO_MUCH)
            return stretched_over(picture, np.asarray(ink.resize(picture.size)))
        frame, symbols, *_ = find_formula(ink, self.engine)
        left, top, right, bottom = frame.box
        area = (right - left) * (bottom - top) * (DIGIT_HEIGHT / frame.digit_height) ** 2
        if symbols > limit or area > most:
            raise ImageError(TOO_MUCH)
        pixels, to_ink = cut(ink, frame, DIGIT_HEIGHT / self.scale)
        return Crop(pixels, scaled(reduction(picture)) @ to_ink)

    def view(self, pixels: NDArray[np.uint8], across: float = 1, down: float = 1) -> Encoded:
        return self.engine.encode(network_view(pixels, across * self.scale, down * self.scale))

    def read(
        self, images: Sequence[NDArray[np.uint8]], beam: int = DEFAULT_BEAM, top: int = 1
    ) -> list[Verdict]:
        """With a beam of 1 it takes one view, and decodes greedily."""
        padded = len(images) * np.max([pixels.shape for pixels in images], axis=0).prod()
        if padded > _PADDING * sum(pixels.size for pixels in images):
            lower, higher = np.array_split(np.argsort([len(pixels) for pixels in images]), 2)
            parts = (self.read([images[n] for n in part], beam, top) for part in (lower, higher))
            found = dict(zip([*lower, *higher], chain(*parts), strict=True))
            return [found[n] for n in range(len(images))]
        factors = _VIEWS if beam > 1 else [(1, 1)]
        views = [[self.view(pixels, *both) for both in factors] for pixels in images]
        searching = partial(search, self.engine, views, self.syntax, max_tokens=self.max_tokens)
        searched = searching(beam)
        wider = searching(max(beam, top + 1), hopeless=_FAR_BEHIND) if top > 1 else searched
        return [self._verdict(*each) for each in zip(searched, wider, views, strict=True)]

    def weigh(self, pixels: NDArray[np.uint8], readings: Sequence[Sequence[int]]) -> list[Verdict]:
        views, longest = [self.view(pixels, *both) for both in _VIEWS], max(map(len, readings))
        followed = search(self.engine, [views] * len(readings), self.syntax, 1, longest, readings)
        return [self._verdict(found, found, views) for found in followed]

    def follow(self, encoded: Sequence[Encoded], given: Sequence[Sequence[int]]) -> list[Reading]:
        """Where it points, and how likely it finds each token, on reading what is given."""
        views, longest = [[view] for view in encoded], max(map(len, given))
        return [found for (found,) in search(self.engine, views, self.syntax, 1, longest, given)]

    def counted_at(self, pixels: NDArray[np.uint8], places: NDArray[np.float64]) -> Floats:
        return sums_around(counting_maps(self.view(pixels)), (places * self.scale - 0.5) / STRIDE)

    def maps(self, pixels: NDArray[np.uint8], tokens: Sequence[str]) -> Maps:
        encoded = self.view(pixels)
        (followed,) = self.follow([encoded], [Vocabulary(self.vocabulary).encode(tokens)[:-1]])
        attention = [_from_corners(softmax(pointer)) for pointer in followed.pointers]
        maps = dict(zip(self.vocabulary, counting_maps(encoded), strict=True))
        inked = zip(tokens, followed.places, strict=True)
        shown = [token for token, place in inked if not np.isnan(place[0])]
        shown += [token for token, of in maps.items() if of.sum() > 0.5 and token not in UNCOUNTED]
        counting = {token: _from_corners(maps[token]) for token in shown}
        return Maps(list(zip(tokens, attention, strict=True)), counting, STRIDE / self.scale)

    def portable(self) -> Portable:
        syntax = {"vocabulary": self.syntax.tokens, "arguments": self.syntax.arguments}
        limits = {"scale": self.scale, "max_tokens": self.max_tokens, "height": self.height}
        return Portable(KIND, self.engine, syntax | limits)

    def _verdict(
        self, readings: Sequence[Reading], wider: Sequence[Reading], views: Sequence[Encoded]
    ) -> Verdict:
        if not readings:
            return CUT_SHORT
        best, *others = readings
        inked = np.flatnonzero(~np.isnan(best.places[:, 0])).tolist()
        counts = np.mean([counting_maps(view).sum(axis=(1, 2)) for view in views], axis=0) + 1e-3
        written = np.bincount(np.array(best.ids)[inked], minlength=len(counts))
        miscount = (counts - written + xlogy(written, written / counts)).sum()  # half the deviance
        lead = best.total - logsumexp([*(other.total for other in others), best.total - HOPELESS])
        places = ((STRIDE * best.places[inked] + 0.5) / self.scale).tolist()
        return Verdict(
            ids=best.ids,
            probability=float(np.exp(best.total)),
            miscount=float(miscount),
            lead=float(lead),
            log_probabilities=best.log_probabilities,
            symbols=[Located(n, x, y) for n, (x, y) in zip(inked, places, strict=True)],
            rivals=[Rival(r.ids, float(np.exp(r.total))) for r in wider if r.ids != best.ids],
            runners_up=best.runners_up,
        )


def pointer_predictor(
    reader: PointerReader, calibration: Mapping[str, Any] | None = None
) -> FormulaPredictor:
    return FormulaPredictor(
        replace(reader, statistics=(calibration or {}).get("look")), calibration
    )


def _from_corners(cells: Floats) -> Floats:
    """A map's cells cover the image from its corner on, and the network's are centred on it."""
    for axis in (0, 1):
        halves = np.moveaxis(cells, axis, 0) / 2
        moved = halves + np.concatenate([halves[1:], 0 * halves[:1]])
        moved[0] += halves[0]
        cells = np.moveaxis(moved, 0, axis)
    return cells
