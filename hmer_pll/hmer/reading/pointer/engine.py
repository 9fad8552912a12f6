"""What reading needs of the pointer network, which PyTorch and ONNX Runtime can both give."""

from typing import NamedTuple, Protocol

from hmer_pll.hmer.reading.decoding import Floats, Ids


class CellGrid(NamedTuple):
    """What the encoder makes of one image. Each but the last is (rows, columns, ...)."""

    symbols: Floats  # log-probabilities of the symbol that is centred here; id 0 stands for none
    writing: Floats  # the log of the digits' height over `SIZE_UNIT`, and the tilt
    cells: Floats  # (3, width): the features for the decoder, their keys and their values
    nothing: Floats  # (3, width): the same for the cell which means that nothing is left


class StepInputs(NamedTuple):
    """What the decoder is fed at one step, for each reading of each view."""

    memory: Floats  # (3, views, width, cells + 1): in this order it splits into heads with no copy
    blocked: Floats  # (views, cells + 1)
    tokens: Ids  # (views, readings)
    contexts: Ids  # (views, readings)
    anchors: Floats  # (views, readings, 2, 2)
    visited: Floats  # (views, readings, rows, columns)


class PointerEngine(Protocol):
    def encode(self, image: Floats) -> CellGrid:
        """Encode one image of light ink on black, (height, width), in [0, 1]."""

    def step(self, inputs: StepInputs, past: Floats | None) -> tuple[Floats, Floats, Floats]:
        """Give the logits of the next token and of its cell, and the `past` for the next step.

        The third axis of `past` has views * readings entries.
        """
