"""Dropout that is cheap on a CPU."""

import torch
from torch import Tensor, nn

_LEVELS = 2**16


class Dropout(nn.Dropout):
    """`nn.Dropout` with four elements decided by each 64-bit random number.

    On a CPU PyTorch draws one number an element, on one thread, which takes a quarter of the
    DenseNet's training time. Here the rate is rounded to a multiple of 1 / 65,536.
    """

    def forward(self, input: Tensor) -> Tensor:
        dropped = round(self.p * _LEVELS)
        if not (self.training and input.is_cpu and 0 < dropped < _LEVELS):
            return super().forward(input)
        words = torch.empty((input.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        # The mask is laid out in memory as the input is, `channels_last` or not.
        keep = torch.empty_like(input)
        levels = words.view(torch.int16).as_strided(keep.shape, keep.stride())
        torch.ge(levels, dropped - _LEVELS // 2, out=keep)
        return input * keep.mul_(_LEVELS / (_LEVELS - dropped))
