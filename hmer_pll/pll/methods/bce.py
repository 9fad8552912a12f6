"""LWS with binary cross-entropy in place of the sigmoid loss."""

from torch import Tensor

from hmer_pll.core.losses import binary_cross_entropy
from hmer_pll.pll.methods.lws import LeveragedWeighted


class WeightedBce(LeveragedWeighted):
    def class_losses(self, logits: Tensor, candidates: Tensor, weights: Tensor) -> Tensor:
        return binary_cross_entropy(logits, candidates, weights, "none", from_logits=True)
