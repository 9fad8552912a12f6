"""What reading needs of CAN's network, which PyTorch and ONNX Runtime can both give."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ids = NDArray[np.int64]


class Encoded(NamedTuple):
    """One image."""

    features: Floats  # (channels, rows, columns)
    counting: Floats | None = None  # (vocabulary, rows, columns): the mean of the heads' maps


class Batch(NamedTuple):
    """What the decoder starts from."""

    features: Floats  # (batch, channels, rows, columns)
    mask: NDArray[np.bool_]  # (batch, rows, columns), true on each image's own area
    counts: Floats | None  # (batch, vocabulary)


class Engine(Protocol):
    @property
    def stride(self) -> int:
        """The side of a cell, in pixels."""

    @property
    def backwards(self) -> int:
        """What is added to each token that is fed, to write from the end. 0 if it cannot."""

    def encode(self, image: Floats) -> Encoded:
        """From (height, width), in [0, 1]."""

    def start(self, batch: Batch) -> Any:
        """The decoder's first state, which only the engine understands."""

    def step(self, state: Any, parents: Ids, tokens: Ids) -> tuple[Floats, Any]:
        """The rows `parents` of the state are fed a token each. Gives logits and the next state."""

    def force(self, batch: Batch, fed: Ids, lengths: Ids) -> tuple[Floats, Floats]:
        """Teacher forcing on the tokens `fed` (batch, steps), of which `lengths` are real.

        Gives logits (batch, steps, vocabulary) and attention (batch, steps, rows, columns). The
        attention is 0 where the engine cannot tell it.
        """


def batch_of(images: Sequence[Encoded]) -> Batch:
    """Each image was encoded alone, and the decoder masks padding, so a batch changes nothing."""
    channels, rows, columns = np.max([image.features.shape for image in images], axis=0)
    features = np.zeros((len(images), channels, rows, columns), np.float32)
    mask = np.zeros((len(images), rows, columns), bool)
    for n, image in enumerate(images):
        _, height, width = image.features.shape
        features[n, :, :height, :width], mask[n, :height, :width] = image.features, True
    counts = [image.counting.sum(axis=(1, 2)) for image in images if image.counting is not None]
    return Batch(features, mask, np.stack(counts) if counts else None)
