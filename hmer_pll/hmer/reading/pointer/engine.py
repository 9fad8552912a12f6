"""What reading needs of the network, which PyTorch and ONNX Runtime can both give."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ids = NDArray[np.int64]


class Encoded(NamedTuple):
    """One image. Each but the last is (rows, columns, ...)."""

    symbols: Floats  # log-probabilities of the symbol that is centred here; id 0 stands for none
    writing: Floats  # the log of the digits' height over `SIZE_UNIT`, and the tilt
    cells: Floats  # (3, width): the features for the decoder, their keys and their values
    nothing: Floats  # (3, width): the same for the cell which means that nothing is left


class Engine(Protocol):
    def encode(self, image: Floats) -> Encoded:
        """From light ink on black, (height, width), in [0, 1]."""

    def step(
        self,
        memory: Floats,
        blocked: Floats,
        tokens: Ids,
        contexts: Ids,
        anchors: Floats,
        visited: Floats,
        past: Floats | None,
    ) -> tuple[Floats, Floats, Floats]:
        """The logits of the next token and of its cell, and the `past` for the next step.

        Args:
            memory: (3, views, width, cells + 1). In this order it splits into heads with no copy.
            blocked: (views, cells + 1)
            tokens: (views, readings), as `contexts` is.
            anchors: (views, readings, 2, 2)
            visited: (views, readings, rows, columns)
            past: Its third axis has views * readings entries.
        """
