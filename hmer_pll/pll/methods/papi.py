"""PaPi (Xia and others, CVPR 2023).

The classifier teaches itself which candidate is right, through soft targets that follow its own
belief. Mixed images are then drawn towards the class prototypes that those targets name, which
shapes the representation. The prototypes never choose a label.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.distributions import Beta

from hmer_pll.core.arguments import Count, FirstAndLast, Momentum, NonNegative, Positive
from hmer_pll.core.compute.distributed import gather
from hmer_pll.core.compute.early_backward import with_known_gradients
from hmer_pll.core.soft_targets import momentum_at, only_candidates, restricted_softmax
from hmer_pll.pll.data.batch import TrainingBatch
from hmer_pll.pll.data.images import ImageSpec
from hmer_pll.pll.methods.prototypical import Output, PrototypeMethod
from hmer_pll.pll.models.network import ImageNetwork


class Mix(NamedTuple):
    share: float  # of the image itself
    partner: Tensor  # (batch): the row that gives the rest

    def __call__(self, rows: Tensor) -> Tensor:
        return self.share * rows + (1 - self.share) * rows[self.partner]


class Rates(NamedTuple):
    target_momentum: float
    prototype_momentum: float
    alignment_weight: float


class PaPi(PrototypeMethod):
    """The settings are described in conf/model/papi.yaml. The defaults are the paper's."""

    def __init__(
        self,
        spec: ImageSpec,
        network: Callable[..., ImageNetwork] = ImageNetwork,
        projection_size: Count = 128,
        temperature: Positive = 0.3,
        mixup: Positive | None = 8.0,
        alignment_weight: NonNegative = 1.0,
        alignment_warmup: NonNegative = 10.0,
        target_momentum: Momentum = (0.95, 0.8),
        prototype_momentum: FirstAndLast = (0.9, 0.5),
    ) -> None:
        super().__init__(spec, network, projection_size)
        self.temperature = temperature
        self.mixup = mixup
        self.alignment_weight = alignment_weight
        self.alignment_warmup = alignment_warmup
        self.momenta = target_momentum, prototype_momentum

    def rates(self, epoch: int, epochs: float) -> Rates:
        """The momenta and the alignment's weight in `epoch`, which is counted from 0."""
        targets, prototypes = (momentum_at(ends, epoch, epochs) for ends in self.momenta)
        warmed = min(epoch / self.alignment_warmup, 1) if self.alignment_warmup else 1
        return Rates(targets, prototypes, self.alignment_weight * warmed)

    def draw_mix(self, size: int) -> Mix:
        share = Beta(float(self.mixup), float(self.mixup)).sample().item() if self.mixup else 1.0
        return Mix(share, torch.randperm(size, device=self.device))

    def losses(self, batch: TrainingBatch) -> dict[str, Tensor]:
        assert batch.strong is not None
        mix = self.draw_mix(len(batch.index))
        rates = self.rates(self.current_epoch, self.epochs)
        views = self.normalise(batch.weak), self.normalise(batch.strong)
        # Four passes, not one on a joined batch: each has its own batch-norm statistics.
        weak = self.embed(views[0])
        with torch.no_grad():
            strong = self.embed(views[1])

        beliefs = restricted_softmax(weak.logits.detach(), batch.candidates)
        self.soft_targets.update(batch.index, beliefs, rates.target_momentum)
        targets = self.soft_targets(batch.index)
        classification = with_known_gradients(F.cross_entropy(weak.logits, targets))
        of_weak, of_strong = (
            with_known_gradients(self._alignment(mix(view), targets, mix)) for view in views
        )
        alignment = of_weak + of_strong

        self._move_prototypes([weak, strong], batch.candidates, rates.prototype_momentum)
        return {
            "loss": classification + rates.alignment_weight * alignment,
            "classification_loss": classification,
            "alignment_loss": alignment,
        }

    def _move_prototypes(self, views: list[Output], candidates: Tensor, momentum: float) -> None:
        """Move the prototypes by every process's rows of the first view, and then of the second."""
        projections, classes = [], []
        for view in views:
            projections += gather(view.projections)
            classes += gather(only_candidates(view.logits, candidates).argmax(dim=1))
        self.prototypes.update(torch.cat(projections), torch.cat(classes), momentum)

    def _alignment(self, images: Tensor, targets: Tensor, mix: Mix) -> Tensor:
        """A mixed image answers to both its images' targets, in their shares."""
        projections = self.embed(images).projections
        log_similarity = (self.prototypes(projections) / self.temperature).log_softmax(dim=1)
        own, partners = (
            F.kl_div(log_similarity, rows, reduction="batchmean")
            for rows in (targets, targets[mix.partner])
        )
        return mix.share * own + (1 - mix.share) * partners
