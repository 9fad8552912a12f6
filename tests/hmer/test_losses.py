import math

import pytest
import torch

from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.losses import count_targets, counting_loss, poisson_counting_loss, token_loss


def test_each_head_is_scored_although_their_mean_is_right():
    heads = torch.tensor([[[5.0, 0.0]], [[1.0, 0.0]]])
    # Each head is 2 off in one of two counts: (2 − 0.5) / 2.
    assert counting_loss(heads, torch.tensor([[3, 0]])).item() == pytest.approx(0.75 + 0.75 + 0)


def test_small_errors_are_squared():
    heads = torch.full((2, 1, 1), 1.4)
    assert counting_loss(heads, torch.tensor([[1]])).item() == pytest.approx(3 * 0.5 * 0.4**2)


def test_the_poisson_loss_by_formula():
    heads = torch.tensor([[[2.0, 0.5]], [[4.0, 0.0]]])
    deviances = [
        c - 3 + 3 * math.log(3 / c) + absent for c, absent in ((2, 0.5), (4, 0), (3, 0.25))
    ]
    loss = poisson_counting_loss(heads, torch.tensor([[3, 0]]))
    assert loss.item() == pytest.approx(sum(deviances) / 2)


def test_the_poisson_loss_pulls_on_a_map_near_zero():
    logit = torch.tensor([[[-12.0]]], requires_grad=True)
    poisson_counting_loss(logit.sigmoid(), torch.tensor([[1]])).backward()
    assert logit.grad.item() == pytest.approx(-2, abs=0.01)  # the head, and the heads' mean


def test_exactly_the_six_tokens_without_ink_are_uncounted():
    vocabulary = Vocabulary(["eos", "sos", "^", "x", "{", r"\{", "}", r"\frac", "_", "["])
    tokens = torch.tensor([[*range(10), 3, 0]])
    targets = count_targets(tokens, torch.tensor(vocabulary.counted()))
    assert targets.tolist() == [[0, 0, 0, 2, 0, 1, 0, 1, 0, 1]]


def test_cross_entropy_over_real_tokens_or_over_the_padding_too():
    logits = torch.tensor([0.2, 0.8]).log().expand(2, 2, 2)
    tokens = torch.tensor([[1, 0], [0, 0]])
    real = token_loss(logits, tokens, torch.tensor([2, 1])).item()
    assert real == pytest.approx(-(math.log(0.8) + 2 * math.log(0.2)) / 3)
    padded = token_loss(logits, tokens).item()
    assert padded == pytest.approx(-(math.log(0.8) + 3 * math.log(0.2)) / 4)
