"""PRODEN (Lv and others, ICML 2020): the targets are the last belief among the candidates."""

from collections.abc import Callable

import torch.nn.functional as F
from torch import Tensor

from hmer_pll.core.arguments import Share
from hmer_pll.core.soft_targets import restricted_softmax
from hmer_pll.pll.data.batch import TrainingBatch
from hmer_pll.pll.data.images import ImageSpec
from hmer_pll.pll.models.network import ImageNetwork
from hmer_pll.pll.module import PartialLabelMethod


class Proden(PartialLabelMethod):
    """PRODEN. A sample keeps `target_momentum` of its old target; in the paper it keeps none."""

    def __init__(
        self,
        spec: ImageSpec,
        network: Callable[..., ImageNetwork] = ImageNetwork,
        target_momentum: Share = 0.0,
    ) -> None:
        super().__init__(spec, network)
        self.target_momentum = target_momentum

    def losses(self, batch: TrainingBatch) -> dict[str, Tensor]:
        logits = self(batch.weak)
        loss = F.cross_entropy(logits, self.soft_targets(batch.index))
        beliefs = restricted_softmax(logits.detach(), batch.candidates)
        self.soft_targets.update(batch.index, beliefs, self.target_momentum)
        return {"loss": loss}
