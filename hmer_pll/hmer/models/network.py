"""CAN: an encoder, a counting module and a decoder, each of which can be replaced."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, runtime_checkable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hmer_pll.core.compute.devices import beside
from hmer_pll.hmer.data.vocabulary import SOS
from hmer_pll.hmer.models.counting import MultiScaleCounting
from hmer_pll.hmer.models.decoder import CoverageDecoder
from hmer_pll.hmer.models.densenet import DenseNet


class Encoder(Protocol):
    channels: int
    stride: int  # the side of a cell, in pixels

    def __call__(self, images: Tensor, /) -> Tensor:
        """Images (batch, 1, height, width) -> features (batch, channels, rows, columns)."""


class Counting(Protocol):
    def __call__(self, features: Tensor, mask: Tensor, /) -> Tensor:
        """Counting maps: (heads, batch, vocabulary, rows, columns)."""


class Decoder(Protocol):
    """Writes tokens from features. Its state can `select` some of the batch's rows."""

    def __call__(
        self, features: Tensor, mask: Tensor, counts: Tensor | None, fed: Tensor, lengths: Tensor, /
    ) -> tuple[Tensor, Tensor]:
        """Teacher forcing on the tokens `fed` (batch, steps), of which `lengths` are real.

        Returns logits (batch, steps, vocabulary) and attention (batch, steps, rows, columns).
        Past a row's length the attention is 0 and the logits mean nothing.
        `lengths` is on the CPU.
        """

    def start(self, features: Tensor, mask: Tensor, counts: Tensor | None, /) -> Any:
        """The first state, from features (batch, channels, rows, columns) and their mask."""

    def step(self, previous: Tensor, state: Any, /) -> tuple[Tensor, Any]:
        """The previous tokens (batch) -> logits (batch, vocabulary), and the next state."""


@runtime_checkable
class TwoWay(Protocol):
    """A decoder that also writes from the last token to the first."""

    backwards: int  # added to each fed token's id when it does


class Encoded(NamedTuple):
    features: Tensor  # (batch, channels, rows, columns)
    mask: Tensor  # (batch, rows, columns), true on each image's own area
    head_counts: Tensor | None  # (heads, batch, vocabulary)

    @property
    def counts(self) -> Tensor | None:
        """The mean of the heads' counts: (batch, vocabulary)."""
        return None if self.head_counts is None else self.head_counts.mean(dim=0)

    def select(self, rows: Tensor) -> "Encoded":
        """Some of the batch's images, each as often as it is named."""
        counts = None if self.head_counts is None else self.head_counts[:, rows]
        return Encoded(self.features[rows], self.mask[rows], counts)


class Forced(NamedTuple):
    logits: Tensor  # (batch, steps, vocabulary)
    attention: Tensor  # (batch, steps, rows, columns)
    head_counts: Tensor | None  # (heads, batch, vocabulary)


def mirrored(values: Tensor, lengths: Tensor) -> Tensor:
    """Reverse each row of (batch, steps, ...) up to its `eos`. Doing it twice changes nothing."""
    rows, steps = (torch.arange(size, device=values.device) for size in values.shape[:2])
    opposite = beside(lengths, values)[:, None] - 2 - steps
    return values[rows[:, None], torch.where(opposite >= 0, opposite, steps)]


def both_ways(
    encoded: Encoded, tokens: Tensor, lengths: Tensor
) -> tuple[Encoded, Tensor, Tensor, Tensor]:
    """The arguments of `force` for each row as it is, and then for each reversed up to `eos`."""
    reversed_tokens = mirrored(tokens, lengths)
    rows = torch.arange(2 * len(tokens), device=tokens.device)
    twice = encoded.select(rows % len(tokens))
    return twice, torch.cat([tokens, reversed_tokens]), lengths.repeat(2), rows >= len(tokens)


class FormulaNetwork(nn.Module):
    """CAN as in its paper, by default. `counting=None, position=False` is DWAP.

    The parts come as factories, because their sizes depend on each other and on the vocabulary:
    `FormulaNetwork(111, encoder=partial(DenseNet, layers=4))`.
    """

    def __init__(
        self,
        vocabulary_size: int,
        encoder: Callable[..., Encoder] = DenseNet,
        counting: Callable[..., Counting] | None = MultiScaleCounting,
        decoder: Callable[..., Decoder] = CoverageDecoder,
        position: bool = True,
        feed_counts: bool = True,
    ) -> None:
        super().__init__()
        self.encoder: Any = encoder()
        sizes = {"channels": self.encoder.channels, "vocabulary_size": vocabulary_size}
        self.counting: Any = counting(**sizes) if counting else None
        feed_counts = feed_counts and counting is not None
        self.decoder: Any = decoder(**sizes, position=position, feed_counts=feed_counts)
        self.to(memory_format=torch.channels_last)

    @property
    def two_way(self) -> bool:
        return isinstance(self.decoder, TwoWay)

    def encode(self, images: Tensor, mask: Tensor) -> Encoded:
        """Encode and count images (batch, 1, height, width), masked by (batch, height, width)."""
        features = self.encoder(images)
        mask = mask[:, :: self.encoder.stride, :: self.encoder.stride]
        if self.counting is None:
            return Encoded(features, mask, None)
        return Encoded(features, mask, self.counting(features, mask).sum(dim=(3, 4)))

    def forward(
        self, images: Tensor, mask: Tensor, tokens: Tensor, lengths: Tensor | None = None
    ) -> Forced:
        """Teacher forcing: step `t` is fed `tokens[:, t - 1]`, and `sos` at first.

        With `lengths`, the steps past each row's end are skipped.
        """
        encoded = self.encode(images, mask)
        if lengths is None:
            lengths = torch.full((len(tokens),), tokens.shape[1])
        return self.force(encoded, tokens, lengths)

    def force(
        self, encoded: Encoded, tokens: Tensor, lengths: Tensor, backwards: Tensor | None = None
    ) -> Forced:
        """Teacher forcing on the encoder's output. The rows `backwards` hold reversed tokens."""
        fed = F.pad(tokens[:, :-1], [1, 0], value=SOS)
        if backwards is not None and isinstance(self.decoder, TwoWay):
            fed = fed + self.decoder.backwards * backwards[:, None]
        logits, attention = self.decoder(
            encoded.features, encoded.mask, encoded.counts, fed, lengths
        )
        return Forced(logits, attention, encoded.head_counts)
