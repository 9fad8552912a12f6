"""Dropout that is cheap on a CPU.

There PyTorch draws one number an element, on one thread, which takes a quarter of the DenseNet's
training time. Here each 64-bit number of a faster generator decides four elements, so the rate is
rounded to a multiple of 1 / 65,536. PyTorch's generator seeds it.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd import Function

_LEVELS = 2**16


def _mask(like: Tensor, dropped: int) -> Tensor:
    """Draw a mask that is 0 for `dropped` in 65,536 elements. It lies in memory as `like` does."""
    generator = np.random.SFC64(int(torch.randint(2**62, ())))
    levels = torch.from_numpy(generator.random_raw((like.numel() + 3) // 4).view(np.int16))
    mask = torch.empty_like(like)
    return mask.copy_(levels.ge_(dropped - _LEVELS // 2).as_strided(mask.shape, mask.stride()))


class Dropout(nn.Dropout):
    def dropped_levels(self, input: Tensor) -> int:
        """The rate in 65,536ths, or 0 where PyTorch's own dropout is to do the work."""
        own = self.training and input.is_cpu and not torch.compiler.is_compiling()
        return round(self.p * _LEVELS) % _LEVELS if own else 0

    def forward(self, input: Tensor) -> Tensor:
        if dropped := self.dropped_levels(input):
            return input * _mask(input, dropped).mul_(_LEVELS / (_LEVELS - dropped))
        return super().forward(input)


class _ReluDropout(Function):
    """ReLU and dropout that keep no mask: a gradient passes just where the output is above 0."""

    @staticmethod
    def forward(ctx: Any, input: Tensor, dropped: int) -> Tensor:
        ctx.scale = _LEVELS / (_LEVELS - dropped)
        ctx.mark_dirty(input)
        ctx.save_for_backward(input.relu_().mul_(_mask(input, dropped)).mul_(ctx.scale))
        return input

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (output,) = ctx.saved_tensors
        return torch.ops.aten.threshold_backward(gradient, output, 0).mul_(ctx.scale), None


class ReluDropout(Dropout):
    """ReLU and then dropout. It overwrites its input."""

    def forward(self, input: Tensor) -> Tensor:
        if dropped := self.dropped_levels(input):
            return _ReluDropout.apply(input, dropped)
        return super().forward(input.relu_())
