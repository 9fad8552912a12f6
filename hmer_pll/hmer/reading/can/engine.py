"""What reading needs of CAN's network, which PyTorch and ONNX Runtime can both give."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hmer_pll.hmer.preprocessing.batches import pad_maps
from hmer_pll.hmer.reading.decoding import Floats, Ids


class FeatureMaps(NamedTuple):
    """What the encoder and the counting heads make of one image."""

    features: Floats  # (channels, rows, columns)
    counting: Floats | None = None  # (vocabulary, rows, columns): the mean of the heads' maps


class Batch(NamedTuple):
    """What the decoder starts from."""

    features: Floats  # (batch, channels, rows, columns)
    mask: NDArray[np.bool_]  # (batch, rows, columns), true on each image's own area
    counts: Floats | None  # (batch, vocabulary)


class CanEngine(Protocol):
    @property
    def stride(self) -> int:
        """The side of a cell, in pixels."""

    @property
    def backwards(self) -> int:
        """What is added to each token that is fed, to write from the end. 0 if it cannot."""

    def encode(self, image: Floats) -> FeatureMaps:
        """Encode one image, (height, width), in [0, 1]."""

    def start(self, batch: Batch) -> Any:
        """The decoder's first state, which only the engine understands."""

    def step(self, state: Any, parents: Ids, tokens: Ids) -> tuple[Floats, Any]:
        """Feed a token each to the state's rows `parents`. Gives logits and the next state."""

    def force(self, batch: Batch, fed: Ids, lengths: Ids) -> tuple[Floats, Floats]:
        """Teacher forcing on the tokens `fed` (batch, steps), of which `lengths` are real.

        Gives logits (batch, steps, vocabulary) and attention (batch, steps, rows, columns). The
        attention is 0 where the engine cannot tell it.
        """


def batch_of(images: Sequence[FeatureMaps]) -> Batch:
    """Pad encoded images into a batch. The decoder masks the padding, so nothing changes."""
    features, mask = pad_maps([image.features for image in images])
    counts = [image.counting.sum(axis=(1, 2)) for image in images if image.counting is not None]
    return Batch(features, mask, np.stack(counts) if counts else None)
