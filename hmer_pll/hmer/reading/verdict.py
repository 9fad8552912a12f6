"""What a reader of either design does, and what it makes of an image."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hmer_pll.core.export import Portable
from hmer_pll.hmer.data.vocabulary import SOS
from hmer_pll.hmer.preprocessing.geometry import Crop

Map = NDArray[np.float32]  # (rows, columns)

DEFAULT_BEAM = 5


class Located(NamedTuple):
    """A token that leaves ink."""

    position: int  # among the reading's tokens
    x: float  # in the pixels of the image that was read; NaN where the network does not say
    y: float


class Rival(NamedTuple):
    ids: list[int]
    probability: float


class Verdict(NamedTuple):
    ids: list[int]  # none where the reading was cut short
    probability: float  # the network's own
    miscount: float  # how far its symbols are from those that the network counts
    lead: float  # over all its rivals together, in nats
    log_probabilities: Sequence[float] = ()  # of each token, and last of the end
    symbols: Sequence[Located] = ()
    rivals: Sequence[Rival] = ()  # other readings, the best first
    runners_up: Sequence[int] = ()  # from `weigh`: the likeliest other token at each step

    def by_symbol(self) -> list[float]:
        """Each symbol's log-probability and last the end's, with the inkless tokens before it.

        A doubt whether a symbol is a superscript therefore falls on that symbol.
        """
        ends = [0, *(symbol.position + 1 for symbol in self.symbols), None]
        return [sum(self.log_probabilities[slice(*span)]) for span in pairwise(ends)]


CUT_SHORT = Verdict([], probability=0.0, miscount=0.0, lead=0.0)


def runner_up(scores: NDArray[np.float32], given: int) -> int:
    """The likeliest token but the given one. `sos`, the unknown symbol, is none."""
    others = scores.copy()
    others[[SOS, given]] = -np.inf
    return int(others.argmax())


def sums_around(maps: Map, cells: NDArray[np.float64]) -> Map:
    """(vocabulary, rows, columns) -> (cells, vocabulary), over 3 × 3 at each column and row."""
    nearest = np.nan_to_num(cells, nan=-2).round().astype(int).tolist()
    windows = (maps[:, max(r - 1, 0) : r + 2, max(c - 1, 0) : c + 2] for c, r in nearest)
    return np.reshape([window.sum(axis=(1, 2)) for window in windows], (-1, len(maps)))


class Maps(NamedTuple):
    attention: list[tuple[str, Map]]  # for each token; a map sums to 1
    # For each symbol that was read or counted; a map sums to its count. Empty with no counting.
    counting: dict[str, Map]
    cell: float  # the side of a map's cell, in the image's pixels


class Reads(Protocol):
    """Preprocessing and search, in NumPy, around an engine that runs the network."""

    @property
    def vocabulary(self) -> Sequence[str]: ...

    @property
    def max_tokens(self) -> int: ...

    def crop(self, picture: Image.Image, as_is: bool = False) -> Crop:
        """A grey picture's formula. Raises an `ImageError` where it has none, or too much."""

    def read(
        self, images: Sequence[NDArray[np.uint8]], beam: int = ..., top: int = ...
    ) -> list[Verdict]:
        """From crops. A `top` above 1 searches further for rivals, and changes nothing else."""

    def weigh(self, pixels: NDArray[np.uint8], readings: Sequence[Sequence[int]]) -> list[Verdict]:
        """The evidence for each of these readings of a crop, none of which is empty."""

    def counted_at(self, pixels: NDArray[np.uint8], places: NDArray[np.float64]) -> Map | None:
        """(places, vocabulary): each token's count around each x and y. None with no counting."""

    def maps(self, pixels: NDArray[np.uint8], tokens: Sequence[str]) -> Maps: ...

    def portable(self) -> Portable: ...
