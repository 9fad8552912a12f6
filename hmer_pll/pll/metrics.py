"""A classifier's metrics. Each is made of sums over samples, so batching changes nothing."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torchmetrics import Metric

from hmer_pll.core.compute.distributed import exact_sum
from hmer_pll.core.soft_targets import restricted_softmax
from hmer_pll.pll.data.images import NO_LABEL


def against_labels(logits: Tensor, labels: Tensor) -> dict[str, Tensor]:
    """Each sample's top-1 and top-5 accuracy. Of fewer than five classes, all are in the top."""
    top = logits.topk(min(5, logits.shape[1])).indices
    return {
        "accuracy": logits.argmax(dim=1) == labels,
        "top5_accuracy": (top == labels[:, None]).any(dim=1),
    }


def against_candidates(logits: Tensor, candidates: Tensor) -> dict[str, Tensor]:
    """Each sample's values of PLENCH's two measures, which need no true label."""
    predicted = logits.argmax(dim=1, keepdim=True)
    return {
        "covering_rate": candidates.gather(1, predicted)[:, 0],
        "approximated_accuracy": restricted_softmax(logits, candidates).gather(1, predicted)[:, 0],
    }


def where_known(scores: Mapping[str, Tensor], known: Tensor) -> dict[str, Tensor]:
    return {name: score.double().where(known, torch.nan) for name, score in scores.items()}


class ClassifierMetrics(Metric):
    """The means of named values, and the mean accuracy of the classes that occur among the labels.

    Each value comes as one number a sample, or NaN where it has none.
    """

    full_state_update = False
    sums: Tensor
    known: Tensor
    samples: Tensor
    by_class: Tensor  # how many samples, and how many right; the last class has the foreign labels

    def __init__(self, names: list[str], classes: int) -> None:
        super().__init__()
        self.names = names
        self.add_state("sums", torch.zeros(len(names), dtype=torch.float64), dist_reduce_fx="sum")
        self.add_state("known", torch.zeros(len(names), dtype=torch.long), dist_reduce_fx="sum")
        self.add_state("samples", torch.tensor(0), dist_reduce_fx="sum")
        self.add_state("by_class", torch.zeros(2, classes + 1).long(), dist_reduce_fx="sum")

    def update(self, values: Mapping[str, Tensor], logits: Tensor, labels: Tensor) -> None:
        table = torch.stack([values[name].double() for name in self.names])
        self.sums += exact_sum(table.nan_to_num(0), dim=1)
        self.known += table.isfinite().sum(dim=1)
        self.samples += table.shape[1]
        counts = torch.stack([labels != NO_LABEL, logits.argmax(dim=1) == labels]).long()
        self.by_class.index_add_(1, labels.where(labels >= 0, logits.shape[1]), counts)

    def compute(self) -> dict[str, Tensor]:
        means = zip(self.names, self.sums / self.known, self.known, strict=True)
        found = {"count": self.samples} | {name: mean for name, mean, known in means if known}
        counts = zip(self.names, self.known, strict=True)
        found |= {f"{name}_count": known for name, known in counts if 0 < known < self.samples}
        samples, right = self.by_class.double()
        return found | ({"balanced_accuracy": (right / samples).nanmean()} if samples.any() else {})
