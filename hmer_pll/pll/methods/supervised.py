"""Training on the true labels: the ceiling for every partial-label method."""

import torch.nn.functional as F
from torch import Tensor

from hmer_pll.pll.data.batch import TrainingBatch
from hmer_pll.pll.module import PartialLabelMethod


class Supervised(PartialLabelMethod):
    """The one method that sees true labels, in its loss and in picking a checkpoint."""

    selection_metric = "accuracy"
    needs = frozenset({"labels"})

    def losses(self, batch: TrainingBatch) -> dict[str, Tensor]:
        assert batch.labels is not None
        logits = self(batch.weak)
        self.soft_targets.update(batch.index, F.one_hot(batch.labels, logits.shape[1]))
        return {"loss": F.cross_entropy(logits, batch.labels)}
