"""What a predictor and its engine tell `export`, which knows no model."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

if TYPE_CHECKING:
    from torch import Tensor, nn


class Graph(NamedTuple):
    """One call of an engine, as a module to trace."""

    module: "nn.Module"
    # In the order of its arguments: an example, and the axes that may have another length.
    inputs: Mapping[str, tuple["Tensor", Sequence[int]]]
    outputs: Sequence[str]
    may_fix: Sequence[int] = ()  # those axes on whose length a network is free to insist


@runtime_checkable
class Traceable(Protocol):
    """An engine that runs on PyTorch."""

    def graphs(self) -> dict[str, Graph]: ...


class Portable(NamedTuple):
    """All that it takes to make a predictor again around another engine."""

    kind: str
    engine: object
    settings: dict[str, Any]  # plain values
