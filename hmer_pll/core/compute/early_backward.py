"""Taking one term's gradients at once, so that the next term can have its activations' memory."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from hmer_pll.core.compute.precision import full_precision


class _Known(Function):
    @staticmethod
    def forward(ctx: Any, value: Tensor, gradients: Sequence[Tensor], *weights: Tensor) -> Tensor:
        ctx.save_for_backward(*gradients)
        return value.clone()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, factor: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *torch._foreach_mul(ctx.saved_tensors, factor)


def _leaves(loss: Tensor) -> list[Tensor]:
    """The weights on which the loss depends."""
    seen: dict[Any, None] = {}
    waiting: list[Any] = [loss.grad_fn]
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen[node] = None
            waiting += [source for source, _ in node.next_functions]
    return [node.variable for node in seen if node.name().endswith("AccumulateGrad")]


def with_known_gradients(loss: Tensor) -> Tensor:
    """The same loss, with the same gradients, and no graph to keep. No other term may share it.

    They reach the weights only in the real backward pass, so accumulation and DDP work as ever.
    """
    device = loss.device.type
    # In fp16 they would underflow, since the loss is not scaled yet.
    in_fp16 = torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device) == torch.half
    if in_fp16 or not (weights := _leaves(loss)):
        return loss
    with full_precision(loss.device):
        gradients = torch.autograd.grad(loss, weights)
    return _Known.apply(loss.detach(), gradients, *weights)
