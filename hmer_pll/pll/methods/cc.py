"""CC (Feng and others, NeurIPS 2020): the likelihood of the candidate set as a whole."""

from torch import Tensor

from hmer_pll.core.soft_targets import only_candidates, restricted_softmax
from hmer_pll.pll.data.batch import TrainingBatch
from hmer_pll.pll.module import PartialLabelMethod


class ClassifierConsistent(PartialLabelMethod):
    """CC, whose loss has no state. The soft targets only record the last belief, for reports."""

    def losses(self, batch: TrainingBatch) -> dict[str, Tensor]:
        logits = self(batch.weak)
        inside = only_candidates(logits, batch.candidates).logsumexp(dim=1)
        if batch.candidates.is_floating_point():  # votes, of which the best class is to cost 0
            inside = inside - batch.candidates.amax(dim=1)
        self.soft_targets.update(batch.index, restricted_softmax(logits.detach(), batch.candidates))
        return {"loss": (logits.logsumexp(dim=1) - inside).mean()}
