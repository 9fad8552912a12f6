"""LWS (Wen and others, ICML 2021): push the candidates up and the other classes down."""

from collections.abc import Callable

import torch
from torch import Tensor

from hmer_pll.core.arguments import NonNegative
from hmer_pll.core.soft_targets import SoftTargets, restricted_softmax
from hmer_pll.pll.data.batch import TrainingBatch
from hmer_pll.pll.data.images import ImageSpec
from hmer_pll.pll.models.network import ImageNetwork
from hmer_pll.pll.module import PartialLabelMethod


class LeveragedWeighted(PartialLabelMethod):
    """LWS, which weights each class by the last belief in it: within the set, or among the others.

    Args:
        leverage: The paper's β, the weight of the classes outside the set.
    """

    needs = frozenset({"sets"})

    def __init__(
        self,
        spec: ImageSpec,
        network: Callable[..., ImageNetwork] = ImageNetwork,
        leverage: NonNegative = 1.0,
    ) -> None:
        super().__init__(spec, network)
        self.leverage = leverage
        self.outside = SoftTargets(*self.soft_targets.rows.shape)

    def start(self, candidates: Tensor) -> None:
        super().start(candidates)
        self.outside.reset(~candidates)

    def class_losses(self, logits: Tensor, candidates: Tensor, weights: Tensor) -> Tensor:
        """Each class's weighted loss. The arguments and the result are (batch, classes)."""
        return weights * torch.where(candidates, -logits, logits).sigmoid()

    def losses(self, batch: TrainingBatch) -> dict[str, Tensor]:
        logits, index, candidates = self(batch.weak), batch.index, batch.candidates
        weights = self.soft_targets(index) + self.leverage * self.outside(index)
        loss = self.class_losses(logits, candidates, weights).sum(dim=1).mean()
        self.soft_targets.update(index, restricted_softmax(logits.detach(), candidates))
        self.outside.update(index, restricted_softmax(logits.detach(), ~candidates))
        return {"loss": loss}
