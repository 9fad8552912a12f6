"""A dense block's features in one buffer, so that no layer copies or keeps its own input.

Features are a matrix, (positions, channels): the leading columns of the buffer. Their gradient
lives in one buffer too. Each matrix has one reader, so autograd hands that buffer from layer to
layer and never adds two copies of it.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from hmer_pll.core.compute.precision import full_precision


class Append(Function):
    """`torch.cat([features, new], dim=1)`, where `features` is in `buffer` already."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, new: Tensor, buffer: Tensor) -> Tensor:
        ctx.sizes = features.shape[1], new.shape[1]
        ctx.is_last = sum(ctx.sizes) == buffer.shape[1]
        # Through `data`, autograd does not take a write to new columns for a change of the old.
        wider = buffer.data[:, : sum(ctx.sizes)]
        wider[:, features.shape[1] :] = new
        return wider.data

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        if ctx.is_last:  # it comes from outside the block, where others may hold it
            gradient = gradient.clone(memory_format=torch.contiguous_format)
        earlier, new = gradient.split(ctx.sizes, dim=1)
        return earlier, new.contiguous(), None  # a few strided columns are slow to work on


class Project(Function):
    """A 1×1 convolution, `features @ weight.T`, and `features` again for the next reader."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(features, weight)
        with full_precision(features.device):  # both passes have the buffer's precision
            return features @ weight.T, features.data

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor, onward: Tensor) -> tuple[Tensor, Tensor]:
        features, weight = ctx.saved_tensors
        return onward.addmm_(gradient, weight), gradient.T @ features
