"""From a picture to its framed formula, and from that to a reading with its evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import logsumexp, xlogy

from hmer_pll.hmer.latex.syntax import Syntax
from hmer_pll.hmer.reading.pointer.engine import DIGIT_HEIGHT, Encoded, Engine, Floats
from hmer_pll.hmer.reading.pointer.framing import find_formula
from hmer_pll.hmer.reading.pointer.preprocessing import cut, lift, network_view
from hmer_pll.hmer.reading.pointer.search import HOPELESS, Reading, search
from hmer_pll.hmer.reading.preprocessing.cropping import find_writing
from hmer_pll.hmer.reading.verdict import DEFAULT_BEAM, NO_INK, TOO_MUCH, ImageError, Verdict

# Test-time augmentation: the factors on the width and on the height.
_VIEWS = ((1.0, 1.0), (1.2, 1.13))
_LEAST_LIMIT = 256  # tokens: a picture that so many could fill is never too much
_MOST_PIXELS = 500_000  # at the network's size: more than that many tokens take
_PADDING = 1.6  # a batch that its padding would make so much larger is divided


def counting_maps(encoded: Encoded) -> Floats:
    """(vocabulary, rows, columns): each symbol's map sums to its count."""
    maps = np.exp(encoded.symbols).transpose(2, 0, 1)
    maps[0] = 0
    return maps


@dataclass(frozen=True)
class PointerReader:
    engine: Engine
    syntax: Syntax
    scale: float  # from a framed image to the network's input
    max_tokens: int

    @property
    def vocabulary(self) -> Sequence[str]:
        return self.syntax.tokens

    def frame(self, image: Image.Image, as_is: bool = False) -> NDArray[np.uint8]:
        """A grey picture's formula in light ink: cropped, upright, and of the usual size."""
        limit = max(self.max_tokens, _LEAST_LIMIT)
        if find_writing(image) is None:
            raise ImageError(NO_INK)
        ink, most = lift(image), _MOST_PIXELS * limit / _LEAST_LIMIT
        if as_is:
            if image.width * image.height * self.scale**2 > most:
                raise ImageError(TOO_MUCH)
            return np.asarray(ink.resize(image.size))
        frame, symbols, *_ = find_formula(ink, self.engine)
        left, top, right, bottom = frame.box
        area = (right - left) * (bottom - top) * (DIGIT_HEIGHT / frame.digit_height) ** 2
        if symbols > limit or area > most:
            raise ImageError(TOO_MUCH)
        return cut(ink, frame, DIGIT_HEIGHT / self.scale)

    def view(self, pixels: NDArray[np.uint8], across: float = 1, down: float = 1) -> Encoded:
        return self.engine.encode(network_view(pixels, across * self.scale, down * self.scale))

    def read(self, images: Sequence[NDArray[np.uint8]], beam: int = DEFAULT_BEAM) -> list[Verdict]:
        """With a beam of 1 it looks once, and decodes greedily."""
        padded = len(images) * np.max([pixels.shape for pixels in images], axis=0).prod()
        if padded > _PADDING * sum(pixels.size for pixels in images):
            lower, higher = np.array_split(np.argsort([len(pixels) for pixels in images]), 2)
            parts = (self.read([images[n] for n in part], beam) for part in (lower, higher))
            found = dict(zip([*lower, *higher], chain(*parts), strict=True))
            return [found[n] for n in range(len(images))]
        factors = _VIEWS if beam > 1 else [(1, 1)]
        views = [[self.view(pixels, *both) for both in factors] for pixels in images]
        searched = search(self.engine, views, self.syntax, beam, self.max_tokens)
        return [_verdict(*both) for both in zip(searched, views, strict=True)]

    def follow(self, encoded: Sequence[Encoded], given: Sequence[Sequence[int]]) -> list[Reading]:
        """Where it points, and how likely it finds each token, on reading what is given."""
        views, longest = [[view] for view in encoded], max(map(len, given))
        return [found for (found,) in search(self.engine, views, self.syntax, 1, longest, given)]


def _verdict(readings: Sequence[Reading], views: Sequence[Encoded]) -> Verdict:
    if not readings:
        return Verdict([], 0.0, 0.0, 0.0)
    best, *others = (reading.total for reading in readings)
    counts = np.mean([counting_maps(view).sum(axis=(1, 2)) for view in views], axis=0) + 1e-3
    inked = np.array(readings[0].ids)[~np.isnan(readings[0].places[:, 0])]
    written = np.bincount(inked, minlength=len(counts))
    miscount = (counts - written + xlogy(written, written / counts)).sum()  # half the deviance
    lead = best - logsumexp([*others, best - HOPELESS])
    return Verdict(readings[0].ids, float(np.exp(best)), float(miscount), float(lead))
