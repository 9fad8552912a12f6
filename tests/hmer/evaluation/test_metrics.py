import pytest
import torch

from hmer_pll.hmer.evaluation.metrics import CountingMetrics, ReadingMetrics

READINGS = ["a b c", "a c", "x y c d", "", r"\alpha b b b b"]
LABELS = ["a b c", "a b c", "a b c d", "a b c", r"\beta"]


@pytest.mark.parametrize("batch_size", [1, 2, 5])
def test_reading_metrics_in_any_batches(batch_size):
    metrics = ReadingMetrics()
    for start in range(0, 5, batch_size):
        rows = slice(start, start + batch_size)
        metrics.update([r.split() for r in READINGS[rows]], [r.split() for r in LABELS[rows]])
    assert {name: value.item() for name, value in metrics.compute().items()} == {
        "count": 5,
        "exprate": 1 / 5,
        "structure_rate": 2 / 5,
        "exprate_le1": 2 / 5,
        "exprate_le2": 3 / 5,
        "exprate_le3": 4 / 5,
        "wer": (0 + 1 + 2 + 3 + 5) / 14,
    }


def test_counting_errors_are_per_image_and_then_averaged():
    metrics = CountingMetrics()
    metrics.update(torch.tensor([[3.0, 4.0], [1.0, 1.0]]), torch.tensor([[0, 0], [1, 1]]))
    metrics.update(torch.tensor([[0.0, 0.0]]), torch.tensor([[1, 1]]))
    scores = metrics.compute()
    assert scores["count_mae"].item() == pytest.approx((3.5 + 0 + 1) / 3)
    assert scores["count_rmse"].item() == pytest.approx((12.5**0.5 + 0 + 1) / 3)
