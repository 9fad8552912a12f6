"""Other ways to learn from candidate sets, against which docs/ambiguous.md measures ours.

python -m hmer_pll.train experiment=can_demo_ambiguous model._target_=benchmarks.ambiguity.NAME

They are for a decoder that writes one way, in one process.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hmer_pll.hmer.data.batch import FormulaBatch
from hmer_pll.hmer.losses import count_targets
from hmer_pll.hmer.module import FormulaModule
from hmer_pll.pll.models.prototypes import Prototypes


def _distributions(method: FormulaModule, batch: FormulaBatch) -> Tensor:
    assert batch.sets is not None
    shares = method.soft_targets(batch.sets.index)
    return batch.sets.distributions(batch.tokens, shares, len(method.vocabulary))


class FeedSample(FormulaModule):
    """The decoder is fed a candidate that is drawn from the soft target."""

    def fed_tokens(self, batch: FormulaBatch) -> Tensor:
        assert batch.sets is not None
        shares = self.soft_targets(batch.sets.index)
        return batch.sets.likeliest(batch.tokens, shares / torch.empty_like(shares).exponential_())


class FeedMixture(FormulaModule):
    """The decoder is fed the candidates' embeddings, weighted by the soft target."""

    def losses(self, batch: FormulaBatch) -> dict[str, Tensor]:
        likeliest, weights = self.fed_tokens(batch)[:, :-1], _distributions(self, batch)[:, :-1]

        def mix(embedding: Any, fed: tuple[Tensor], embedded: Tensor) -> Tensor:
            unswapped = (fed[0][:, 1:] == likeliest)[..., None]  # by the token noise
            mixed = torch.where(unswapped, weights @ embedding.weight, embedded[:, 1:])
            return torch.cat([embedded[:, :1], mixed], dim=1)

        with self.network.decoder.embedding.register_forward_hook(mix):
            return super().losses(batch)


class CountLikeliest(FormulaModule):
    """A position counts wholly for its likeliest candidate."""

    def counts_of(self, targets: Tensor) -> Tensor:
        return count_targets(targets.argmax(dim=2), self.counted)


class WithPrototypes(FormulaModule):
    """PaPi's alignment: what the decoder attends to is drawn towards its symbol's prototype."""

    size, temperature, momentum, warmup_epochs = 128, 0.3, 0.9, 2

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        channels = self.network.encoder.channels
        self.projector = nn.Sequential(
            nn.Linear(channels, channels), nn.ReLU(), nn.Linear(channels, self.size)
        )
        self.prototypes = Prototypes(len(self.vocabulary), self.size)

    def losses(self, batch: FormulaBatch) -> dict[str, Tensor]:
        contexts = []

        def keep(decoder: nn.Module, given: tuple[Tensor, ...], made: tuple[Tensor, ...]) -> None:
            contexts.append(torch.einsum("bshw,bchw->bsc", made[1], given[0].float()))

        with self.network.decoder.register_forward_hook(keep):
            losses = super().losses(batch)
        inked = self.counted[batch.tokens]
        targets = _distributions(self, batch)[inked]
        projections = F.normalize(self.projector(contexts[0][inked]).float(), dim=1)
        similarity = (self.prototypes(projections) / self.temperature).log_softmax(dim=1)
        alignment = F.kl_div(similarity, targets, reduction="batchmean")
        self.prototypes.update(projections, targets.argmax(dim=1), self.momentum)
        weight = min(self.current_epoch / self.warmup_epochs, 1)
        return losses | {"loss": losses["loss"] + weight * alignment, "alignment_loss": alignment}
