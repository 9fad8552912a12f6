"""PRODEN (Lv and others, ICML 2020): the targets are the last belief among the candidates."""

import torch.nn.functional as F
from torch import Tensor

from hmer_pll.core.soft_targets import restricted_softmax
from hmer_pll.pll.data.batch import TrainingBatch
from hmer_pll.pll.module import PartialLabelMethod


class Proden(PartialLabelMethod):
    def losses(self, batch: TrainingBatch) -> dict[str, Tensor]:
        logits = self(batch.weak)
        loss = F.cross_entropy(logits, self.soft_targets(batch.index))
        self.soft_targets.update(batch.index, restricted_softmax(logits.detach(), batch.candidates))
        return {"loss": loss}
