import numpy as np
import pytest
import torch

from hmer_pll.core.losses import BinaryCrossEntropy, binary_cross_entropy

_rng = np.random.RandomState(1107)
X = _rng.rand(4, 5).astype(np.float32)
Y = _rng.randint(2, size=(4, 5)).astype(np.float32)
WEIGHT = _rng.randint(2, 4, size=(5,)).astype(np.float32)
x, y, weight = map(torch.from_numpy, (X, Y, WEIGHT))
NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def test_the_worked_example():
    assert binary_cross_entropy(x, y, weight).item() == pytest.approx(2.270243, rel=1e-6)
    assert binary_cross_entropy(x, y, weight, "sum").item() == pytest.approx(45.40486, rel=1e-6)


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("weights", [None, WEIGHT, X + 1], ids=["none", "class", "element"])
@pytest.mark.parametrize("from_logits", [False, True])
def test_the_formula(reduction, weights, from_logits):
    each = -(1 if weights is None else weights) * (Y * np.log(X) + (1 - Y) * np.log(1 - X))
    expected = {"none": each, "mean": each.mean(), "sum": each.sum()}[reduction]
    settings = None if weights is None else torch.from_numpy(weights), reduction, from_logits
    given = x.logit() if from_logits else x
    for loss in (
        binary_cross_entropy(given, y, *settings),
        BinaryCrossEntropy(*settings)(given, y),
    ):
        np.testing.assert_allclose(loss, expected, rtol=1e-5)


def test_certainty_gives_a_finite_loss():
    target = torch.tensor([1, 0])
    assert binary_cross_entropy(torch.tensor([0.0, 1.0]), target).item() == 100
    assert binary_cross_entropy(torch.tensor([-1e4, 1e4]), target, from_logits=True).item() == 1e4


@pytest.mark.parametrize("value", [-0.1, 1.1, float("nan")])
def test_what_is_no_probability(value):
    with pytest.raises(ValueError, match="from_logits"):
        binary_cross_entropy(torch.tensor([value]), torch.ones(1))


def test_an_unknown_reduction():
    with pytest.raises(ValueError, match="'none', 'mean' or 'sum'"):
        binary_cross_entropy(x, y, reduction="batchmean")
    with pytest.raises(ValueError, match="'none', 'mean' or 'sum'"):
        BinaryCrossEntropy(reduction="avg")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NO_GPU)])
def test_pytorchs_loss_is_called_outside_autocast_in_fp32(device, monkeypatch):
    """CUDA's autocast refuses it and a CPU's does not, so look at the state that it meets."""
    real, seen = torch.nn.functional.binary_cross_entropy, []

    def spy(given, *arguments, **keywords):
        seen.append((torch.is_autocast_enabled(device), given.dtype))
        return real(given, *arguments, **keywords)

    monkeypatch.setattr(torch.nn.functional, "binary_cross_entropy", spy)
    with torch.autocast(device, torch.bfloat16):
        loss = BinaryCrossEntropy(weight).to(device)(x.to(device, torch.bfloat16), y.to(device))
    assert seen == [(False, torch.float32)]
    assert loss.item() == pytest.approx(2.270243, rel=0.02)
