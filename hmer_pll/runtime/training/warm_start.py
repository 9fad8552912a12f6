"""A new run's first weights: those of `init_from`, or what a part fetches for itself."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import torch
from torch import Tensor

from hmer_pll.core.checkpoint import Checkpoint, load_weights
from hmer_pll.core.data.datamodule import ExperimentData
from hmer_pll.core.errors import InputError
from hmer_pll.core.method import Method
from hmer_pll.core.parts import named_class
from hmer_pll.weights import BUNDLED

Weights = Mapping[str, Tensor]

_SYMBOLS_NAMED = 20


@runtime_checkable
class Initialised(Protocol):
    def initialise(self, spec: Any) -> None:
        """Fetch or check the part's weights, at the start of a run that has no others."""


def initialise_parts(method: Method, data: ExperimentData) -> None:
    for part in method.modules():
        if isinstance(part, Initialised):
            part.initialise(data.spec)


def start_from(
    start: Checkpoint,
    source: Path,
    method: Method,
    make_method: Callable[[Any], Method],
    data: ExperimentData,
) -> None:
    """Load the network alone: a method's beliefs about another run's samples do not carry over."""
    if source == BUNDLED and not isinstance(method, named_class(start["method"]["name"]) or ()):
        raise InputError(
            "The bundled reader has a network of its own. To teach it your formulas, use "
            "experiment=reader_finetune data.images=PATH data.labels=FILE."
        )
    stored = start["state_dict"]
    weights = {n.removeprefix("network."): stored[n] for n in stored if n.startswith("network.")}
    old, new = start["spec"][data.symbols], data.spec[data.symbols]
    if old != new:
        with torch.random.fork_rng(devices=[]):
            larger = make_method({**data.spec, data.symbols: [*new, "one more"]})
        axes = _symbol_axes(method.network.state_dict(), larger.network.state_dict())
        weights = _rearranged(weights, axes, old, new)
        added, dropped = [s for s in new if s not in old], [s for s in old if s not in new]
        data.audit.notes.append(
            f"init_from has other {'tokens' if data.symbols == 'vocabulary' else data.symbols}. "
            f"Kept, with their weights: {len(new) - len(added)}. New: {_named(added)}."
            + (f" Dropped: {_named(dropped)}." if dropped else "")
        )
    load_weights(method.network, weights, source)
    method.calibration = start.get("calibration", {})  # until `fit` changes the weights
    method.initialise_new_symbols([symbol for symbol in new if symbol not in old])


def _named(symbols: Sequence[str]) -> str:
    more = f" and {len(symbols) - _SYMBOLS_NAMED} more" if symbols[_SYMBOLS_NAMED:] else ""
    return " ".join(symbols[:_SYMBOLS_NAMED]) + more if symbols else "none"


def _symbol_axes(weights: Weights, with_one_more: Weights) -> dict[str, list[int]]:
    """The axes that have an entry for each symbol: those that grow when a symbol is added.

    Nothing need be known of the network, so this holds for users' own parts too.
    """
    return {
        name: [
            axis for axis, size in enumerate(with_one_more[name].shape) if size != own.shape[axis]
        ]
        for name, own in weights.items()
    }


def _rearranged(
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
