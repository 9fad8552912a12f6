"""A sample, as every reader yields it, and what a model needs to know of its data."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class Formula:
    name: str
    tokens: tuple[str, ...]
    pixels: Pixels  # (height, width), light ink on black


class FormulaSpec(TypedDict):
    """Stored in the checkpoint, so that a checkpoint alone is enough to read an image."""

    vocabulary: list[str]
    scale: float  # from the dataset's bitmaps to the network's input
    ink: int  # the value of ink in the network's input: 1, or 0 for official weights
