"""Perceptual hashes, by which a sample is known again after it was re-encoded or resized.

Each of 256 bits is the parity of a finely quantised random projection (Boufounos's "universal
quantisation"). Copies differ in few bits, and any other two samples in about half. So a hash cannot
be looked at, nor does it say whether a guess is coming closer. A digest of the exact values follows
the bits. Checkpoints store these hashes, so nothing here may change.
"""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet
from scipy.fft import dctn

from hmer_pll.core.io.images import Source

BYTES = 40
_BITS = 256
_STEP = 0.45  # with which pictures that differ by 14% of their contrast are `_COPY` bits apart
_COPY, _ALIKE = 64, 88  # in bits
_CROWD = 10


def picture_hash(source: Source) -> bytes:
    """The hash of a picture, in which its colours count and its proportions do not."""
    image = source.read("RGB", at_least=(128, 128))
    shades = np.asarray(image.resize((8, 8), Image.Resampling.LANCZOS).convert("YCbCr"), float)
    spread = shades.std(axis=(0, 1))
    # A plain picture has nothing but its colour, which must then be the very same.
    colours = np.append(shades.mean(axis=(0, 1)), spread) / (100 if spread.any() else 1)
    return _hash(np.append(_band(shades * [1, 0.3, 0.3], 4, 4), colours) / _STEP, image.tobytes())


def writing_hash(source: Source) -> bytes:
    """The hash of a formula's picture, whether its ink is dark or light."""
    image = source.read("L", at_least=(256, 256))
    shades = np.asarray(image.resize((64, 16), Image.Resampling.LANCZOS), float)[..., None]
    wide = (image.width / image.height) ** 0.5
    return _hash(_band(shades, 9 / wide, 9 * wide) / _STEP, image.tobytes())


def row_hash(row: NDArray[np.float32]) -> bytes:
    """The hash of a row of numbers, which may have been printed with six digits."""
    return _hash(250 * (_projections(16, len(row)) @ np.arcsinh(row, dtype=float)), row.tobytes())


def _band(shades: NDArray[Any], down: float, across: float) -> NDArray[Any]:
    """A unit vector of the frequencies near these. Lower ones are lighting; higher ones blur."""
    rows, columns = np.arange(len(shades)) / down, np.arange(shades.shape[1]) / across
    frequency = np.hypot.outer(rows, columns)[..., None]
    band = dctn(shades, axes=(0, 1), norm="ortho") * (frequency * np.exp(-(frequency**2)))
    return band.ravel() / (np.linalg.norm(band) + 1)  # a blank picture's noise stays small


@cache
def _projections(count: int, size: int) -> NDArray[Any]:
    """Uniform numbers of variance 1. NumPy's own may change with its version."""
    random = np.frombuffer(hashlib.shake_128(b"hmer_pll").digest(2 * count * size), "<i2")
    return random.reshape(count, size) / 2**15 * 3**0.5


def _hash(values: NDArray[Any], exact: bytes) -> bytes:
    bits = np.rint(_projections(_BITS, len(values)) @ values) % 2 == 1
    return (np.packbits(bits).tobytes() + hashlib.sha256(exact).digest())[:BYTES]


def find_copies(wanted: Sequence[bytes], known: Sequence[bytes]) -> Iterator[list[int]]:
    """For each wanted hash, the places of its copies among the known ones, which are distinct.

    Where a crowd looks alike, as from a fixed camera, that proves nothing: only equal values count.
    """
    words = np.frombuffer(b"".join(known), np.uint64).reshape(-1, BYTES // 8).T.copy()
    for own in (np.frombuffer(one, np.uint64)[:, None] for one in wanted):
        # For speed, the first word alone rules out 97 in 100.
        places = np.flatnonzero(np.bitwise_count(words[0] ^ own[0]) <= 24)
        differing = np.bitwise_count(words.take(places, axis=1) ^ own)
        bits = differing[:-1].sum(axis=0, dtype=np.uint16)
        crowded = np.count_nonzero(bits <= _ALIKE) > _CROWD
        yield places[differing[-1] == 0 if crowded else bits <= _COPY].tolist()


def originals(hashes: Sequence[bytes]) -> list[bytes]:
    """For each hash, one that stands for it and for all of its copies."""
    tied = DisjointSet(distinct := list(dict.fromkeys(hashes)))
    for own, places in zip(distinct, find_copies(distinct, distinct), strict=True):
        for place in places:
            tied.merge(own, distinct[place])
    return [tied[one] for one in hashes]
