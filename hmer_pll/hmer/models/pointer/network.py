"""The encoder, what each of its cells says on its own, and the decoder."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from hmer_pll.core.compute.precision import widen
from hmer_pll.hmer.data.vocabulary import EOS
from hmer_pll.hmer.models.pointer.decoder import PointerDecoder
from hmer_pll.hmer.models.pointer.encoder import ContextEncoder

_PAPER_FIRST = 7.0  # the logit of no symbol, at the start


class Cells(NamedTuple):
    """What the encoder says at each cell. Each part is (batch, rows, columns, ...)."""

    features: Tensor
    symbols: Tensor  # log-probabilities of the symbol that is centred here; `eos` stands for none
    writing: Tensor  # the log of its digits' height over the usual one, and its tilt


class PointerNetwork(nn.Module):
    def __init__(
        self,
        vocabulary_size: int,
        encoder: Callable[..., ContextEncoder] = ContextEncoder,
        decoder: Callable[..., PointerDecoder] = PointerDecoder,
    ) -> None:
        super().__init__()
        self.encoder = encoder()
        channels = self.encoder.channels
        self.norm = nn.LayerNorm(channels)
        self.symbols, self.writing = nn.Linear(channels, vocabulary_size), nn.Linear(channels, 2)
        self.decoder = decoder(channels, vocabulary_size)
        with torch.no_grad():
            self.symbols.bias[EOS] = _PAPER_FIRST
            self.writing.weight.zero_()  # and so it stays, unless it is taught
        self.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Cells:
        """Encode images of light ink on black: (batch, 1, height, width)."""
        features = self.norm(self.encoder(images).permute(0, 2, 3, 1))
        symbols = widen(self.symbols(features)).log_softmax(dim=3)
        return Cells(features, symbols, widen(self.writing(features)))
