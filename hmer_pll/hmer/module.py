"""CAN, DWAP, BTTR and CoMER as a LightningModule: losses in training, free decoding in evaluation.

Where a transcription has a candidate set, a soft target takes the token's place, and follows the
decoder's belief among the candidates, as in PaPi. See docs/ambiguous.md.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from hmer_pll.core.arguments import Count, FirstAndLast, NonNegative, Share, ShareBelowOne
from hmer_pll.core.soft_targets import SoftTargets, momentum_at
from hmer_pll.hmer.callbacks import CanCallback
from hmer_pll.hmer.data.batch import FormulaBatch
from hmer_pll.hmer.data.candidate_sets import BatchSets
from hmer_pll.hmer.data.formula import FormulaSpec
from hmer_pll.hmer.losses import count_targets, counting_loss, poisson_counting_loss, token_loss
from hmer_pll.hmer.method import FormulaMethod, with_token_noise
from hmer_pll.hmer.models.network import (
    Decoder,
    Encoded,
    Forced,
    FormulaNetwork,
    both_ways,
    mirrored,
)
from hmer_pll.hmer.reading.can.greedy import encode_each, greedy_decode
from hmer_pll.hmer.reading.can.reader import CanReader
from hmer_pll.hmer.reading.can.torch_engine import TorchCanEngine
from hmer_pll.hmer.reading.decoding import MAX_TOKENS, GreedyDecoding

# The factors of test-time augmentation.
Zooms = Annotated[Sequence[Annotated[float, Field(ge=0.25, le=4)]], Field(min_length=1)]


class FormulaModule(FormulaMethod):
    """Trains a `FormulaNetwork`. The defaults are the paper's: see conf/model/can.yaml."""

    data_callback = CanCallback
    network: FormulaNetwork

    def __init__(
        self,
        spec: FormulaSpec,
        network: Callable[..., FormulaNetwork] = FormulaNetwork,
        counting: bool = True,
        counting_weight: NonNegative = 1.0,
        poisson_counts: bool = False,
        feed_counts: bool = True,
        position: bool = True,
        padded_loss: bool = False,
        token_noise: Share = 0.0,
        frozen_norm: ShareBelowOne = 0.0,
        max_tokens: Count = MAX_TOKENS,
        zooms: Zooms = (1.0,),
        target_momentum: FirstAndLast = (0.0, 0.6),
        guess: bool = False,
        decoder: Callable[..., Decoder] | None = None,
    ) -> None:
        super().__init__(spec, max_tokens)
        self.counting_weight = counting_weight
        self.counting_loss = poisson_counting_loss if poisson_counts else counting_loss
        self.padded_loss = padded_loss
        self.token_noise = token_noise
        self.frozen_norm = frozen_norm
        self.zooms = zooms
        self.target_momentum = target_momentum
        self.guess = guess
        if sets := spec.get("candidate_sets"):
            self.soft_targets = SoftTargets(sets["positions"], sets["slots"])
        replaced: dict[str, Any] = {} if counting else {"counting": None}
        replaced |= {"decoder": decoder} if decoder else {}
        self.network = network(
            len(self.vocabulary), position=position, feed_counts=feed_counts, **replaced
        )
        self.counted_ids = self.counted.nonzero()[:, 0]

    @property
    def counts_symbols(self) -> bool:
        return self.network.counting is not None

    def start(self, filled: Tensor) -> None:
        """Start the soft targets, from the slots that hold a candidate: (positions, slots)."""
        if self.guess:
            filled = F.one_hot(filled.float().multinomial(1)[:, 0], filled.shape[1])
        self.soft_targets.reset(filled)

    def on_train_epoch_start(self) -> None:
        """End training with the statistics that reading uses.

        A batch of similar sizes has statistics of its own, and a network learns to rely on them.
        """
        frozen = self.current_epoch >= (1 - self.frozen_norm) * self.epochs
        for layer in self.network.modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d | nn.SyncBatchNorm):
                layer.train(not frozen)

    on_train_start = on_train_epoch_start  # a resume within an epoch does not start it

    def losses(self, batch: FormulaBatch) -> dict[str, Tensor]:
        encoded = self.network.encode(batch.images, batch.mask)
        return self.losses_from(self.force(encoded, self.fed_tokens(batch), batch.lengths), batch)

    def losses_from(self, forced: Forced, batch: FormulaBatch) -> dict[str, Tensor]:
        """The losses of what `force` gave. A subclass adds a loss of its own here."""
        logits = forced.logits
        targets = self._targets(batch.tokens, batch.sets, logits) if batch.sets else batch.tokens
        lengths = None if self.padded_loss else batch.lengths
        tokens = torch.stack([token_loss(way, targets, lengths) for way in logits]).mean()
        if forced.head_counts is None:
            return {"loss": tokens, "token_loss": tokens}
        counting = self.counting_loss(forced.head_counts, self.counts_of(targets))
        loss = tokens + self.counting_weight * counting
        return {"loss": loss, "token_loss": tokens, "counting_loss": counting}

    def fed_tokens(self, batch: FormulaBatch) -> Tensor:
        if batch.sets is None:
            return batch.tokens
        return batch.sets.likeliest(batch.tokens, self.soft_targets(batch.sets.index))

    def counts_of(self, targets: Tensor) -> Tensor:
        return count_targets(targets, self.counted)

    def _targets(self, tokens: Tensor, sets: BatchSets, logits: Tensor) -> Tensor:
        """Moves the soft targets towards the decoder's belief, and gives each step's target."""
        if not self.guess:
            momentum = momentum_at(self.target_momentum, self.current_epoch, self.epochs)
            self.soft_targets.update(sets.index, sets.beliefs(logits.detach().mean(0)), momentum)
        return sets.distributions(tokens, self.soft_targets(sets.index), len(self.vocabulary))

    def force(self, encoded: Encoded, fed: Tensor, lengths: Tensor) -> Forced:
        """Teacher forcing in each direction that the decoder writes.

        The logits and the attention are in reading order, with a first axis for the direction.
        """
        backwards, steps, head_counts = None, lengths, encoded.head_counts
        if self.network.two_way:
            encoded, fed, steps, backwards = both_ways(encoded, fed, lengths)
        if self.padded_loss:
            steps = torch.full_like(steps, fed.shape[1])

        def by_direction(values: Tensor) -> Tensor:
            forwards, *others = values.split(len(lengths))
            return torch.stack([forwards, *(mirrored(way, lengths) for way in others)])

        if self.training and self.token_noise:
            fed = with_token_noise(fed, self.token_noise, self.counted_ids)
        forced = self.network.force(encoded, fed, steps, backwards)
        return Forced(by_direction(forced.logits), by_direction(forced.attention), head_counts)

    @torch.no_grad()
    def beliefs(self, batch: FormulaBatch) -> Tensor:
        """The decoder's belief in each candidate: (positions, slots). Needs evaluation mode."""
        assert batch.sets is not None
        encoded, fed = encode_each(self.network, batch.unpadded()), batch.tokens
        for _ in range(2):  # the second pass is fed the first one's choices
            shares = batch.sets.beliefs(self.force(encoded, fed, batch.lengths).logits.mean(0))
            fed = batch.sets.likeliest(fed, shares)
        return shares

    def read(self, batch: FormulaBatch) -> list[GreedyDecoding]:
        with self.scoring_precision():
            return greedy_decode(self.network, batch.unpadded(), self.max_tokens)

    def reader(self) -> CanReader:
        return CanReader(
            engine=TorchCanEngine(self.network),
            vocabulary=self.spec["vocabulary"],
            max_tokens=self.max_tokens,
            scale=self.spec["scale"],
            height=self.spec.get("height"),
            ink=self.spec["ink"],
            zooms=self.zooms,
        )
