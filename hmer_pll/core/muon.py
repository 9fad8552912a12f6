"""Muon (Jordan and others, 2024), the optimiser of the small recipes.

A weight matrix moves along its momentum with all singular values brought near 1, so that rare
directions learn as fast as common ones. `torch.optim.Muon` takes matrices only; this one flattens
convolution kernels and leaves vectors to Adam, so that one optimiser serves a whole network.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

from hmer_pll.core.arguments import NonNegative, ShareBelowOne, check_ranges
from hmer_pll.core.compute.precision import has_fast_bf16

# Jordan's quintic: steep at 0, and it keeps singular values within about [0.7, 1.2].
_QUINTIC = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 5
_ADAM_BETAS = (0.9, 0.99)
# An orthogonal update is scaled to this root mean square, which is about Adam's, so that one
# learning rate suits both.
_UPDATE_RMS = 0.2


def orthogonalise(matrix: Tensor) -> Tensor:
    """The matrix with its singular vectors kept and its singular values near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    result: Tensor = matrix / (matrix.norm() + 1e-12)
    if has_fast_bf16(matrix.device.type):
        result = result.bfloat16()
    for _ in range(_ITERATIONS):
        gram = result @ result.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        result = torch.addmm(result, polynomial, result, beta=linear)
    return result.to(matrix.dtype)


class Muon(torch.optim.Optimizer):
    """Muon with decoupled weight decay for matrices and kernels; Adam for the rest."""

    def __init__(
        self,
        params: ParamsT,
        lr: NonNegative = 3e-3,
        momentum: ShareBelowOne = 0.95,
        weight_decay: NonNegative = 0.0,
    ) -> None:
        check_ranges(Muon, locals())
        super().__init__(params, {"lr": lr, "momentum": momentum, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                if weight.ndim > 1 and len(weight) > 1:
                    update = self._orthogonal_update(weight, weight.grad, group["momentum"])
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                else:
                    update = self._adam_update(weight, weight.grad)
                weight.sub_(update, alpha=group["lr"])
        return loss

    def _orthogonal_update(self, weight: Tensor, gradient: Tensor, momentum: float) -> Tensor:
        state = self.state[weight]
        if not state:
            state["mean"] = torch.zeros_like(weight)
        nesterov = gradient.lerp(state["mean"].lerp_(gradient, 1 - momentum), momentum)
        # With the input channels last, a `channels_last` kernel flattens without a copy.
        kernel = nesterov.movedim(1, -1)
        matrix = orthogonalise(kernel.flatten(1))
        matrix *= _UPDATE_RMS * max(matrix.shape) ** 0.5
        return matrix.reshape(kernel.shape).movedim(-1, 1)

    def _adam_update(self, weight: Tensor, gradient: Tensor) -> Tensor:
        state = self.state[weight]
        if not state:
            state.update(steps=0, mean=torch.zeros_like(weight), square=torch.zeros_like(weight))
        state["steps"] += 1
        first, second = _ADAM_BETAS
        mean = state["mean"].lerp_(gradient, 1 - first) / (1 - first ** state["steps"])
        square = state["square"].lerp_(gradient**2, 1 - second) / (1 - second ** state["steps"])
        return mean / (square.sqrt() + 1e-8)
