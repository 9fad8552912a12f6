import math

import pytest
import torch

from hmer_pll.core import muon
from hmer_pll.core.muon import Muon, orthogonalise
from hmer_pll.core.schedules import Cosine, Linear


def factors_of(kind, steps, epochs, **settings):
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=2)
    schedule, factors = kind(optimizer, **settings), []
    for done in range(epochs * steps):
        schedule.move_to(*divmod(done, steps), steps, epochs)
        factors.append(optimizer.param_groups[0]["lr"] / 2)
    return factors


def test_the_papers_schedule_warms_up_and_then_follows_one_cosine():
    factors = factors_of(Cosine, 4, 240, warmup_epochs=1)
    assert factors[:4] == [0.25, 0.5, 0.75, 1]
    assert factors[4:] == pytest.approx([(1 + math.cos(math.pi * n / 956)) / 2 for n in range(956)])


def test_a_schedule_by_the_epoch_with_a_floor():
    assert factors_of(Linear, 2, 2, floor=0.2, per_epoch=True) == pytest.approx([1, 1, 0.6, 0.6])


@pytest.mark.parametrize("shape", [(6, 10), (10, 6), (5, 3, 2, 2)])
def test_muons_steps_follow_the_plain_formula(monkeypatch, shape):
    """Newton and Schulz's iteration is a polynomial in each singular value."""
    monkeypatch.setattr(muon, "has_fast_bf16", lambda _: False)
    torch.manual_seed(0)
    weight = torch.nn.Parameter(torch.randn(shape, dtype=torch.float64))
    optimizer = Muon([weight], lr=0.1, momentum=0.8, weight_decay=0.5)
    expected, velocity = weight.detach().clone(), 0
    for _ in range(3):
        weight.grad = torch.randn_like(weight)
        velocity = 0.8 * velocity + weight.grad
        ahead = (weight.grad + 0.8 * velocity).flatten(1)
        left, values, right = torch.linalg.svd(ahead / ahead.norm(), full_matrices=False)
        for _ in range(5):
            values = 3.4445 * values - 4.7750 * values**3 + 2.0315 * values**5
        update = 0.2 * math.sqrt(max(ahead.shape)) * (left * values) @ right
        expected = (1 - 0.1 * 0.5) * expected - 0.1 * update.view(shape)
        optimizer.step()
        torch.testing.assert_close(weight.detach(), expected)


@pytest.mark.parametrize("shape", [(8, 40), (40, 8)])
def test_orthogonalise_keeps_the_singular_vectors(shape):
    torch.manual_seed(0)
    matrix = torch.randn(shape)
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    inner = left.T @ orthogonalise(matrix) @ right.T
    assert ((inner.diag() > 0.6) & (inner.diag() < 1.25)).all()
    assert (inner - inner.diag().diag()).abs().max() < 0.1


def test_muon_treats_vectors_as_adam_does():
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.ones(5)) for _ in range(2))
    optimizers = Muon([ours], 0.1, weight_decay=0.5), torch.optim.Adam([theirs], 0.1, (0.9, 0.99))
    for _ in range(4):
        ours.grad = theirs.grad = torch.randn(5)
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(ours, theirs)
