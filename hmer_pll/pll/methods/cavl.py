"""CAVL (Zhang and others, ICLR 2022): the target is the candidate of largest activation value."""

import torch.nn.functional as F
from torch import Tensor

from hmer_pll.core.soft_targets import only_candidates
from hmer_pll.pll.data.batch import TrainingBatch
from hmer_pll.pll.module import PartialLabelMethod


class Cavl(PartialLabelMethod):
    needs = frozenset({"sets"})

    def losses(self, batch: TrainingBatch) -> dict[str, Tensor]:
        logits = self(batch.weak)
        loss = F.cross_entropy(logits, self.soft_targets(batch.index))
        activation = (logits * (1 - logits).abs()).detach()
        chosen = only_candidates(activation, batch.candidates).argmax(dim=1)
        self.soft_targets.update(batch.index, F.one_hot(chosen, logits.shape[1]))
        return {"loss": loss}
