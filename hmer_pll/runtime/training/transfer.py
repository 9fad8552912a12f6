"""Starting a network from one that was trained on other tokens or classes."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

Weights = Mapping[str, Tensor]


def symbol_axes(weights: Weights, with_one_more: Weights) -> dict[str, list[int]]:
    """The axes that have an entry for each symbol: those that grow when a symbol is added.

    Nothing need be known of the network, so this holds for users' own parts too.
    """
    return {
        name: [
            axis for axis, size in enumerate(with_one_more[name].shape) if size != own.shape[axis]
        ]
        for name, own in weights.items()
    }


def rearranged(
    weights: Weights, axes: Mapping[str, list[int]], old: Sequence[str], new: Sequence[str]
) -> dict[str, Tensor]:
    """The weights for the `new` symbols. A shared one keeps its own; a new one gets the mean.

    Random weights beside trained ones would have a new symbol counted and guessed everywhere.
    """
    places = {symbol: index for index, symbol in enumerate(old)}
    order = torch.tensor([places.get(symbol, len(old)) for symbol in new])
    moved = dict(weights)
    for name, tensor in weights.items():
        for axis in axes.get(name, ()):
            if axis < tensor.ndim and tensor.shape[axis] % len(old) == 0:
                # An axis may list the symbols several times over, such as once a direction.
                lists = tensor.unflatten(axis, (-1, len(old)))
                mean = lists.double().mean(axis + 1, keepdim=True).to(tensor.dtype)
                lists = torch.cat([lists, mean], axis + 1).index_select(axis + 1, order)
                moved[name] = tensor = lists.flatten(axis, axis + 1)
    return moved
