"""How good readings and counts are. Each metric sums over samples, so batching changes nothing."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor
from torchmetrics import Metric

from hmer_pll.core.compute.distributed import exact_sum
from hmer_pll.hmer.evaluation.error_analysis import as_ids
from hmer_pll.hmer.latex.syntax import leaves_ink

_RATES = ("exprate", "exprate_le1", "exprate_le2", "exprate_le3")
PLACEHOLDER = "x"


class ReadingMetrics(Metric):
    """ExpRate, also within 1, 2 and 3 token edits, the structure rate and the word error rate."""

    full_state_update = False
    expressions: Tensor
    within: Tensor  # how many readings are within 0, 1, 2 and 3 edits
    structures: Tensor
    edits: Tensor
    tokens: Tensor

    def __init__(self, sync_on_compute: bool = True) -> None:
        super().__init__(sync_on_compute=sync_on_compute)
        self.add_state("within", torch.zeros(len(_RATES), dtype=torch.long), dist_reduce_fx="sum")
        for name in ("expressions", "structures", "edits", "tokens"):
            self.add_state(name, torch.tensor(0), dist_reduce_fx="sum")

    def update(self, readings: Sequence[Sequence[str]], labels: Sequence[Sequence[str]]) -> None:
        for reading, label in zip(readings, labels, strict=True):
            distance = Levenshtein.distance(*as_ids(reading, label))
            self.within[distance:] += 1
            self.structures += structure(reading) == structure(label)
            self.edits += distance
            self.tokens += len(label)
            self.expressions += 1

    def compute(self) -> dict[str, Tensor]:
        rates = dict(zip(_RATES, self.within.double() / self.expressions, strict=True))
        rates["structure_rate"] = self.structures.double() / self.expressions
        return {"count": self.expressions, **rates, "wer": self.edits.double() / self.tokens}


class CountingMetrics(Metric):
    """Each image's mean absolute and root-mean-square error of its counts, averaged over images."""

    full_state_update = False
    errors: Tensor
    images: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.add_state("errors", torch.zeros(2, dtype=torch.float64), dist_reduce_fx="sum")
        self.add_state("images", torch.tensor(0), dist_reduce_fx="sum")

    def update(self, counts: Tensor, targets: Tensor) -> None:
        """Add a batch's counts and their targets, both (batch, vocabulary)."""
        error = counts.double() - targets
        each = torch.stack([error.abs().mean(dim=1), error.square().mean(dim=1).sqrt()])
        self.errors += exact_sum(each, dim=1)
        self.images += len(counts)

    def compute(self) -> dict[str, Tensor]:
        return dict(zip(("count_mae", "count_rmse"), self.errors / self.images, strict=True))


def structure(tokens: Sequence[str]) -> list[str]:
    """The tokens with a placeholder for each symbol. A command with an argument is no symbol."""
    pairs = zip(pairwise([*tokens, ""]), leaves_ink(tokens), strict=True)
    return [
        PLACEHOLDER if inked and not _takes_argument(token, following) else token
        for (token, following), inked in pairs
    ]


def _takes_argument(token: str, following: str) -> bool:
    return token == r"\sqrt" or (token.startswith("\\") and following == "{")
