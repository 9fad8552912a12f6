import weakref

import pytest
import torch

from hmer_pll.core.compute.early_backward import with_known_gradients


@pytest.mark.parametrize("bf16", [False, True])
def test_the_gradients_are_the_same_and_the_activations_are_freed(bf16):
    torch.manual_seed(0)
    layer, inputs, found = torch.nn.Linear(4, 3), torch.randn(2, 5, 4), []
    for early in (lambda loss: loss, with_known_gradients):
        layer.zero_grad()
        with torch.autocast("cpu", enabled=bf16):
            hidden = [layer(rows).float() for rows in inputs]
            first, second = (early(values.square().mean()) for values in hidden)
        kept = weakref.ref(hidden[0].untyped_storage())
        del hidden
        assert (kept() is None) == (early is with_known_gradients)
        assert layer.weight.grad is None
        (first + 0.25 * second).backward()
        found.append([first.detach(), layer.weight.grad, layer.bias.grad])
    torch.testing.assert_close(*found, atol=0.01 if bf16 else 1e-6, rtol=0)


def test_in_fp16_they_wait_for_the_scaled_loss():
    loss = torch.ones(1, requires_grad=True).sum()
    with torch.autocast("cpu", torch.half):
        assert with_known_gradients(loss) is loss
