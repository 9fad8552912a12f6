import pytest
import torch

from hmer_pll.pll.metrics import ClassifierMetrics, against_candidates, against_labels, where_known


def test_accuracy_is_over_samples_and_balanced_accuracy_over_the_classes_that_occur():
    metrics = ClassifierMetrics(["accuracy"], classes=3)
    for labels in map(torch.tensor, ([0, 0, 0], [1], [-1])):  # it always says 0; -1 is unknown
        logits = torch.eye(3)[[0] * len(labels)]
        metrics.update(where_known(against_labels(logits, labels), labels >= 0), logits, labels)
    assert metrics.compute() == {
        "count": 5,
        "accuracy": 0.75,
        "accuracy_count": 4,
        "balanced_accuracy": 0.5,
    }


def test_top_5_with_many_classes_and_with_few():
    many = against_labels(-torch.arange(7.0).expand(3, 7), torch.tensor([0, 4, 5]))
    assert many["accuracy"].tolist() == [True, False, False]
    assert many["top5_accuracy"].tolist() == [True, True, False]
    assert against_labels(torch.tensor([[1.0, 0.0]]), torch.tensor([1]))["top5_accuracy"].all()


def test_the_measures_that_need_no_true_label():
    logits = torch.tensor([0.5, 0.3, 0.2]).log().expand(2, 3)
    scores = against_candidates(logits, torch.tensor([[True, False, True], [False, True, True]]))
    assert scores["covering_rate"].tolist() == [True, False]
    assert scores["approximated_accuracy"].tolist() == pytest.approx([0.5 / 0.7, 0])
