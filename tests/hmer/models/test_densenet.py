"""The tuned dense block and dropout against their plain forms."""

import copy

import pytest
import torch
from torch import nn

from hmer_pll.hmer.models.densenet import DenseBlock
from hmer_pll.hmer.models.dropout import Dropout, ReluDropout


def outcome(module, forward, features, weights):
    features = features.clone().requires_grad_()
    torch.manual_seed(1)
    result = forward(module, features + 0)
    result.backward(weights)
    return result, features.grad, [p.grad for p in module.parameters()], module.state_dict()


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("size", [(3, 5, 7), (1, 1, 4), (2, 1, 1)])
def test_a_block_computes_what_its_layers_do_in_turn(size, training):
    torch.manual_seed(0)
    block = DenseBlock(6, layers=3, bottleneck=8, growth=4, dropout=0.2).double().train(training)
    features, weights = (torch.randn(*size, n).double().movedim(3, 1) for n in (6, 18))
    untouched = weights.clone()
    plain = outcome(copy.deepcopy(block), nn.Sequential.forward, features, weights)
    torch.testing.assert_close(outcome(block, DenseBlock.forward, features, weights), plain)
    assert torch.equal(weights, untouched)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.05)])
@torch.no_grad()
def test_a_block_reads_what_its_layers_do_in_turn(dtype, tolerance):
    torch.manual_seed(0)
    block = DenseBlock(6, layers=3, bottleneck=8, growth=4, dropout=0.2).eval()
    features = torch.randn(3, 6, 5, 7)  # 105 rows, and 7 to spare
    expected = nn.Sequential.forward(block, features)
    found = block.to(dtype)(features.to(dtype)).float()
    torch.testing.assert_close(found, expected, rtol=0, atol=tolerance)


def test_a_block_learns_with_some_layers_frozen():
    torch.manual_seed(0)
    block = DenseBlock(6, layers=3, bottleneck=8, growth=4, dropout=0).double()
    block[0].requires_grad_(False)
    plain, features = copy.deepcopy(block), torch.randn(2, 6, 3, 4).double()
    block(features).square().sum().backward()
    nn.Sequential.forward(plain, features).square().sum().backward()
    for ours, expected in zip(block.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, expected.grad)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_block_learns_under_autocast(dtype):
    torch.manual_seed(0)
    block = DenseBlock(6, layers=3, bottleneck=8, growth=4, dropout=0)
    features, gradients = torch.randn(4, 6, 9, 9), []
    for enabled in (False, True):
        with torch.autocast("cpu", torch.bfloat16, enabled=enabled):
            result = block(features.to(dtype) if enabled else features)
        (gradient,) = torch.autograd.grad(result.square().mean(), block[0].squeeze.conv.weight)
        gradients.append(gradient.flatten())
    assert torch.cosine_similarity(*gradients, dim=0) > 0.95


@pytest.mark.parametrize("rate", [0, 0.2, 0.5, 1])
def test_relu_dropout_is_the_two_in_turn(rate):
    torch.manual_seed(0)
    features, weights = torch.randn(2, 4, 5, 6, 7)
    plain = outcome(Dropout(rate), lambda dropout, x: dropout(x.relu()), features, weights)
    fused = outcome(ReluDropout(rate), ReluDropout.forward, features, weights)
    torch.testing.assert_close(fused, plain)


def test_dropout_follows_pytorchs_seed():
    dropout, ones = Dropout(0.5), torch.ones(100)
    torch.manual_seed(0)
    first, second = dropout(ones), dropout(ones)
    torch.manual_seed(0)
    assert torch.equal(dropout(ones), first)
    assert not torch.equal(first, second)
