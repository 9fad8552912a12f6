"""What a reader of either design makes of an image."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

DEFAULT_BEAM = 5
NO_INK = "has no ink"
TOO_MUCH = "has too much for one formula; crop it to one"


class ImageError(ValueError):
    """The image has no reading. The message goes on from its name."""


class Verdict(NamedTuple):
    ids: list[int]  # none where the reading was cut short
    probability: float  # the network's own
    miscount: float  # how far its symbols are from those that the network counts
    lead: float  # over all its rivals together, in nats


class Reads(Protocol):
    @property
    def vocabulary(self) -> Sequence[str]: ...

    @property
    def max_tokens(self) -> int: ...

    def read(self, images: Sequence[NDArray[np.uint8]], beam: int = ...) -> list[Verdict]:
        """From prepared images, with light ink."""


def cut_short(max_tokens: int) -> str:
    return f"was not read to its end in {max_tokens} tokens; crop it to one formula"
