"""PiCO (Wang and others, ICLR 2022).

A contrastive loss draws together the images that the classifier gives one label. The nearest
prototype among an image's candidates then moves its soft target, so here the prototypes do choose.
"""

from collections.abc import Callable
from copy import deepcopy

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hmer_pll.core.arguments import Count, Momentum, NonNegative, Positive, Share, Whole
from hmer_pll.core.compute.distributed import gather
from hmer_pll.core.compute.precision import full_precision, widen
from hmer_pll.core.soft_targets import momentum_at, only_candidates
from hmer_pll.pll.data.batch import TrainingBatch
from hmer_pll.pll.data.images import ImageSpec
from hmer_pll.pll.methods.prototypical import PrototypeMethod
from hmer_pll.pll.models.network import ImageNetwork


class KeyQueue(nn.Module):
    """The latest keys with their pseudo-labels, oldest first. At first they belong to no class."""

    keys: Tensor
    labels: Tensor

    def __init__(self, length: int, size: int) -> None:
        super().__init__()
        self.register_buffer("keys", F.normalize(torch.randn(length, size), dim=1))
        self.register_buffer("labels", torch.full((length,), -1))

    def push(self, keys: Tensor, labels: Tensor) -> None:
        """Replace the oldest rows, in new tensors: the backward pass still needs the old ones."""
        self.keys = torch.cat([self.keys, *gather(keys)])[-len(self.keys) :].clone()
        self.labels = torch.cat([self.labels, *gather(labels)])[-len(self.labels) :].clone()


class PiCO(PrototypeMethod):
    """The settings are described in conf/model/pico.yaml. The defaults are the paper's."""

    def __init__(
        self,
        spec: ImageSpec,
        network: Callable[..., ImageNetwork] = ImageNetwork,
        projection_size: Count = 128,
        temperature: Positive = 0.07,
        contrast_weight: NonNegative = 0.5,
        queue_length: Count = 8192,
        warmup_epochs: Whole = 1,
        key_momentum: Share = 0.999,
        target_momentum: Momentum = (0.95, 0.8),
        prototype_momentum: Share = 0.99,
    ) -> None:
        super().__init__(spec, network, projection_size)
        self.temperature, self.contrast_weight = temperature, contrast_weight
        self.warmup_epochs, self.key_momentum = warmup_epochs, key_momentum
        self.target_momentum, self.prototype_momentum = target_momentum, prototype_momentum
        self.key_network = deepcopy(self._query_network()).requires_grad_(False)
        self.queue = KeyQueue(queue_length, projection_size)

    def _query_network(self) -> nn.Module:
        encoder: nn.Module = self.network.encoder  # type: ignore[assignment]
        return nn.Sequential(encoder, self.projector)

    def start(self, candidates: Tensor) -> None:
        super().start(candidates)
        self.key_network.load_state_dict(self._query_network().state_dict())  # of `init_from`

    @torch.no_grad()
    def keys(self, images: Tensor) -> Tensor:
        own, followed = (
            list[Tensor](net.parameters()) for net in (self.key_network, self._query_network())
        )
        torch._foreach_lerp_(own, followed, 1 - self.key_momentum)
        return F.normalize(widen(self.key_network(images)), dim=1)

    def momentum(self) -> float | None:
        """The soft targets' momentum, or None in the warm-up, when they stay as they are."""
        if self.current_epoch < self.warmup_epochs:
            return None
        return momentum_at(self.target_momentum, self.current_epoch, self.epochs)

    def losses(self, batch: TrainingBatch) -> dict[str, Tensor]:
        assert batch.strong is not None
        logits, queries = self.embed(self.normalise(batch.weak))
        keys = self.keys(self.normalise(batch.strong))
        labels = only_candidates(logits, batch.candidates).argmax(dim=1)
        if (momentum := self.momentum()) is not None:
            # The temperature changes no choice within a set. It puts votes on the same scale.
            similarity = self.prototypes(queries.detach()) / self.temperature
            nearest = only_candidates(similarity, batch.candidates).argmax(dim=1)
            self.soft_targets.update(batch.index, F.one_hot(nearest, logits.shape[1]), momentum)
        every = torch.cat(gather(queries)), torch.cat(gather(labels))
        self.prototypes.update(*every, self.prototype_momentum)

        classification = F.cross_entropy(logits, self.soft_targets(batch.index))
        with full_precision(self.device):
            contrast = self._contrast(queries, keys, None if momentum is None else labels)
        self.queue.push(keys, labels)
        return {
            "loss": classification + self.contrast_weight * contrast,
            "classification_loss": classification,
            "contrast_loss": contrast,
        }

    def _contrast(self, queries: Tensor, keys: Tensor, labels: Tensor | None) -> Tensor:
        """The contrastive loss. With no labels, a query's own key is its only positive."""
        scaled = queries / self.temperature
        if labels is None:
            own = (scaled * keys).sum(1, keepdim=True)
            scores = torch.cat([own, scaled @ self.queue.keys.T], 1)
            return -scores.log_softmax(dim=1)[:, 0].mean()
        # Apart, so that no gradient is computed for the many keys.
        scores = torch.cat([scaled @ queries.T, scaled @ torch.cat([keys, self.queue.keys]).T], 1)
        itself = torch.eye(*scores.shape, dtype=torch.bool, device=scores.device)
        positive = (labels[:, None] == torch.cat([labels, labels, self.queue.labels])) & ~itself
        total = scores.masked_fill(itself, -torch.inf).logsumexp(dim=1)
        return (total - (scores * positive).sum(dim=1) / positive.sum(dim=1)).mean()
