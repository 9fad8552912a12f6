"""What a reader of either design does, and the result of decoding an image."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import xlogy

from hmer_pll.core.predictor import Portable
from hmer_pll.hmer.data.vocabulary import SOS, UNCOUNTED
from hmer_pll.hmer.preprocessing.batches import split_by_padding
from hmer_pll.hmer.preprocessing.geometry import Crop, Frame, stretched_over
from hmer_pll.hmer.preprocessing.picture import Pixels
from hmer_pll.hmer.preprocessing.rescaling import (
    CROHME_STATISTICS,
    MAX_PIXELS,
    Statistics,
    as_in_training,
    match_training,
)
from hmer_pll.hmer.preprocessing.writing import LEAST_LIMIT, TOO_MUCH, ImageError, writing_of
from hmer_pll.hmer.reading.prior import Prior

if TYPE_CHECKING:
    from torch import Tensor

Floats = NDArray[np.float32]
Ids = NDArray[np.int64]

MAX_TOKENS = 256
DEFAULT_BEAM = 5
WIDE_MARGIN = 12.0  # the beam's pruning margin, in nats, where alternatives are asked for
_MOST_PADDED = 2_000_000  # pixels in a batch, when its images are padded to one size


class Located(NamedTuple):
    """A token that leaves ink."""

    position: int  # among the reading's tokens
    x: float  # in the pixels of the image that was read; NaN where the network does not say
    y: float


class Decoding(NamedTuple):
    """The result of decoding an image: a reading, and the evidence for it."""

    ids: list[int]  # none where the reading was cut short
    probability: float  # the network's own
    miscount: float  # how far its symbols are from those that the network counts
    lead: float  # over all its alternatives together, in nats
    log_probabilities: Sequence[float] = ()  # of each token, and last of the end
    symbols: Sequence[Located] = ()
    alternatives: Mapping[tuple[int, ...], float] = {}  # their probabilities, the best first
    runners_up: Sequence[int] = ()  # from `rescore`: the likeliest other token at each step
    prose: Sequence[Floats] = ()  # for each `\text`, the x and y of its letters' corners

    def by_symbol(self) -> list[float]:
        """Each symbol's log-probability and last the end's, with the inkless tokens before it.

        A doubt whether a symbol is a superscript therefore falls on that symbol.
        """
        ends = [0, *(symbol.position + 1 for symbol in self.symbols), None]
        return [sum(self.log_probabilities[slice(*span)]) for span in pairwise(ends)]


CUT_SHORT = Decoding([], probability=0.0, miscount=0.0, lead=0.0)


class GreedyDecoding(NamedTuple):
    """What a run scores of an image."""

    ids: list[int]  # without `eos`
    reached_limit: bool
    counts: "Tensor | None"  # (vocabulary)


class Maps(NamedTuple):
    """Where a network looks and what it counts. A map is (rows, columns)."""

    attention: list[tuple[str, Floats]]  # for each token; a map sums to 1
    # For each symbol that was read or counted; a map sums to its count. Empty with no counting.
    counting: dict[str, Floats]
    cell: float  # the side of a map's cell, in the image's pixels


@dataclass(frozen=True, kw_only=True)
class Reader(ABC):
    """Preprocessing and search, in NumPy, around an engine that runs the network."""

    vocabulary: Sequence[str]
    max_tokens: int
    scale: float  # this and the next are as in a `FormulaSpec`
    height: int | None = None
    statistics: Statistics | None = None  # of its training images
    prior: Prior | None = None

    @property
    def needs_as_is(self) -> bool:
        """Whether it cannot tell to which size a picture should be brought."""
        return False

    @property
    def most_symbols(self) -> int:
        return max(self.max_tokens, LEAST_LIMIT)

    def preprocess(self, picture: Image.Image, as_is: bool = False, upright: bool = False) -> Crop:
        """Crop a grey picture's formula. Raises an `ImageError` if it has none, or too much.

        A reader may turn the picture, unless it is known to be `upright`.
        """
        if (writing := writing_of(picture)).exceeds(self.most_symbols):
            raise ImageError(TOO_MUCH)
        statistics, most = self.statistics or CROHME_STATISTICS, MAX_PIXELS / self.scale**2
        if as_is:
            return stretched_over(picture, as_in_training(picture, self.height, most))
        return match_training(picture, writing, statistics, self.height, most)

    def symbols_in(self, ink: Image.Image, frame: Frame) -> float | None:
        """How many symbols are plain to read in a part of some ink. None if it cannot tell."""
        return None

    def read(
        self, images: Sequence[Pixels], beam: int = DEFAULT_BEAM, top: int = 1, batch_size: int = 8
    ) -> list[Decoding]:
        """Decode crops, in batches of similar sizes. A `top` above 1 only adds alternatives."""
        by_area = iter(sorted(range(len(images)), key=lambda n: images[n].size))
        found: dict[int, Decoding] = {}
        while by_height := sorted(islice(by_area, batch_size), key=lambda n: len(images[n])):
            sized = [(n, images[n].shape) for n in by_height]
            for batch in split_by_padding(sized, _MOST_PADDED / self.scale**2):
                decodings = self._read_batch([images[n] for n in batch], beam, top)
                found.update(zip(batch, decodings, strict=True))
        return [found[n] for n in range(len(images))]

    @abstractmethod
    def _read_batch(self, images: Sequence[Pixels], beam: int, top: int) -> Iterable[Decoding]: ...

    @abstractmethod
    def rescore(self, pixels: Pixels, readings: Sequence[Sequence[int]]) -> list[Decoding]:
        """The evidence for each of these readings of a crop, none of which is empty."""

    @abstractmethod
    def counted_at(self, pixels: Pixels, places: NDArray[np.float64]) -> Floats | None:
        """Each token's count around each x and y: (places, vocabulary). None with no counting."""

    @abstractmethod
    def maps(self, pixels: Pixels, tokens: Sequence[str]) -> Maps: ...

    @abstractmethod
    def portable(self) -> Portable: ...

    def _settings(self, **own: Any) -> dict[str, Any]:
        """What an export's `model.json` holds of a reader."""
        shared = {"vocabulary": list(self.vocabulary), "max_tokens": self.max_tokens}
        return shared | {"scale": self.scale, "height": self.height} | own

    def _shown(self, counting: Floats, read: Iterable[str]) -> dict[str, Floats]:
        """The counting maps of the symbols that were read, and of any others that it counts."""
        maps = dict(zip(self.vocabulary, counting, strict=True))
        counted = (token for token, of in maps.items() if of.sum() > 0.5)
        return {token: maps[token] for token in (*read, *counted) if token not in UNCOUNTED}


def miscount(symbols: Sequence[int], counts: Floats) -> float:
    """Half the Poisson deviance of a reading's symbols from the network's counts, all above 0."""
    written = np.bincount(np.array(symbols, int), minlength=len(counts))
    return float((counts - written + xlogy(written, written / counts)).sum())


def runner_up(scores: Floats, given: int) -> int:
    """The likeliest token but the given one. `sos`, the unknown symbol, is none."""
    others = scores.copy()
    others[[SOS, given]] = -np.inf
    return int(others.argmax())


def sums_around(maps: Floats, cells: NDArray[np.float64]) -> Floats:
    """Sum 3 × 3 at each column and row: (vocabulary, rows, columns) -> (cells, vocabulary)."""
    nearest = np.nan_to_num(cells, nan=-2).round().astype(int).tolist()
    windows = (maps[:, max(r - 1, 0) : r + 2, max(c - 1, 0) : c + 2] for c, r in nearest)
    return np.reshape([window.sum(axis=(1, 2)) for window in windows], (-1, len(maps)))
