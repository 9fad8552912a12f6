import math

import pytest
import torch

from hmer_pll.core.muon import Muon, orthogonalise
from hmer_pll.core.schedules import Cosine, Linear


def test_the_papers_schedule_warms_up_and_then_follows_one_cosine():
    schedule = Cosine(warmup_epochs=1)
    factors = [schedule(epoch, step, 4, 240) for epoch in range(240) for step in range(4)]
    assert factors[:4] == [0.25, 0.5, 0.75, 1]
    assert factors[4:] == pytest.approx([(1 + math.cos(math.pi * n / 956)) / 2 for n in range(956)])


def test_a_schedule_by_the_epoch_with_a_floor():
    schedule = Linear(floor=0.2, per_epoch=True)
    factors = [schedule(epoch, step, 2, 2) for epoch in range(2) for step in range(2)]
    assert factors == pytest.approx([1, 1, 0.6, 0.6])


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
