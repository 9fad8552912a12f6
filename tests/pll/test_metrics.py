import pytest
import torch

from hmer_pll.pll.metrics import SampleMeans, against_candidates, against_labels


def test_accuracy_is_over_samples_not_a_mean_of_batch_means():
    means = SampleMeans(["accuracy"])
    means.update({"accuracy": torch.tensor([True, True, True])})
    means.update({"accuracy": torch.tensor([False])})
    assert means.compute() == {"count": 4, "accuracy": 0.75}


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
