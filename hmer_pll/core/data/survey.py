"""What a dataset tells `check` of its samples."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Described = tuple[bytes, tuple[int, ...]]  # an image's digest and size


@dataclass(frozen=True, slots=True)
class Record:
    """A sample as it was read, before any scaling, splitting or drawing of candidates."""

    set_name: str
    name: str
    digest: bytes  # of its pixels
    size: tuple[int, ...]  # height, width
    label: str
    symbols: tuple[str, ...]  # the tokens or classes in the label
    length: int | None = None  # of the label, where that is not the number of its symbols
    hash: bytes = b""  # the perceptual one


@dataclass(frozen=True)
class Preview:
    """A sample as the network gets it."""

    picture: Image.Image
    name: str
    label: str


def describe_pixels(pixels: NDArray[np.uint8]) -> Described:
    return hashlib.sha256(f"{pixels.shape}".encode() + pixels.tobytes()).digest(), pixels.shape[:2]
