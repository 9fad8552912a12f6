"""Binary cross-entropy that takes probabilities or logits, and is safe under autocast."""

import torch.nn.functional as F
from torch import Tensor, nn

from hmer_pll.core.compute.precision import full_precision, widen


def _check_reduction(reduction: str) -> None:
    if reduction not in ("none", "mean", "sum"):
        raise ValueError(f"reduction is {reduction!r}; it must be 'none', 'mean' or 'sum'.")


def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    from_logits: bool = False,
) -> Tensor:
    """`−weight · (target · log input + (1 − target) · log(1 − input))`, in at least fp32.

    Args:
        input: Probabilities, whose logarithms stop at −100; or logits, with `from_logits`.
        weight: Broadcasts: one a class, or one an element.
        reduction: `mean` is over all elements, not over the weights.
    """
    _check_reduction(reduction)
    # On CUDA, PyTorch's own check is an assertion that takes the process's context with it.
    if not from_logits and not ((input >= 0) & (input <= 1)).all():
        raise ValueError("Probabilities must lie in [0, 1]. For logits, pass from_logits=True.")
    loss = F.binary_cross_entropy_with_logits if from_logits else F.binary_cross_entropy
    input = widen(input)
    weight = None if weight is None else weight.to(input.dtype)
    with full_precision(input.device):
        return loss(input, target.to(input.dtype), weight, reduction=reduction)


class BinaryCrossEntropy(nn.Module):
    """`binary_cross_entropy` as a module. The weight moves to a device with it."""

    weight: Tensor | None

    def __init__(
        self, weight: Tensor | None = None, reduction: str = "mean", from_logits: bool = False
    ) -> None:
        super().__init__()
        _check_reduction(reduction)
        self.register_buffer("weight", weight)
        self.reduction = reduction
        self.from_logits = from_logits

    def forward(self, input: Tensor, target: Tensor) -> Tensor:
        return binary_cross_entropy(input, target, self.weight, self.reduction, self.from_logits)
