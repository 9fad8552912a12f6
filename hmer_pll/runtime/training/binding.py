"""From a configuration's `_target_` nodes to classes with their arguments bound.

Hydra's `instantiate` would resolve `${…}` a second time, in paths too, and would pass a misspelt or
mistyped setting on until something deep in training failed on it.
"""

import inspect
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from hydra.utils import get_object

from hmer_pll.core.errors import InputError, require, suggestion

_OWN = ("hmer_pll.", "torch.optim.")
_WORDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    Path: "a path",
    NoneType: "null",
}


def bind(node: Any, key: str) -> partial[Any]:
    """The node's class with the node's other keys bound. A node within it becomes a partial too."""
    require(is_node(node), key, node, "a choice from its group, or a node with a _target_")
    try:
        cls = get_object(node["_target_"])
    except (ImportError, ValueError) as error:
        raise InputError(
            f"Cannot import {key}._target_={node['_target_']}: {error.__cause__ or error}. "
            "Check the name, and install its package."
        ) from error
    arguments = {
        name: value for name, value in node.items() if name not in ("_target_", "_partial_")
    }
    check_arguments(cls, arguments, key)
    inner = {name: bind(v, f"{key}.{name}") for name, v in arguments.items() if is_node(v)}
    return partial(cls, **arguments | inner)


def is_node(value: Any) -> bool:
    return isinstance(value, Mapping) and "_target_" in value


def targets(config: Mapping[str, Any]) -> Iterator[str]:
    """Every class that a configuration names."""
    for key, value in config.items():
        if key == "_target_":
            yield str(value)
        elif isinstance(value, Mapping):
            yield from targets(value)


def is_own(target: str) -> bool:
    """A class of ours or one of PyTorch's optimisers, and not just something that they import."""
    if not target.startswith(_OWN):
        return False
    cls = bind({"_target_": target}, "config.yaml").func
    return isinstance(cls, type) and cls.__module__.startswith(_OWN)


def check_arguments(cls: Any, arguments: Mapping[str, Any], key: str) -> None:
    """Refuse an argument that the class does not take, or one that its annotation rules out."""
    parameters = inspect.signature(cls).parameters
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    for name, value in arguments.items():
        if name in parameters:
            check_type(f"{key}.{name}", value, parameters[name].annotation)
        elif not takes_any:
            raise InputError(
                f"{cls.__name__} has no setting {key}.{name}.{suggestion(name, parameters)}\n"
                f"It takes {', '.join(parameters)}."
            )


def check_type(setting: str, value: Any, annotation: Any) -> None:
    options = (
        get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    )
    if not any(_fits(value, option) for option in options):
        require(False, setting, value, " or ".join(map(_words, options)))


def _fits(value: Any, annotation: Any) -> bool:
    if get_origin(annotation) in (Sequence, list):
        return isinstance(value, list) and all(_fits(v, get_args(annotation)[0]) for v in value)
    if annotation is float:
        return type(value) in (int, float) and math.isfinite(value)
    if annotation in _WORDS:
        return type(value) is annotation
    # Any other class is for the callee to judge, but text is a typing slip for a tensor.
    return not (isinstance(value, str) and getattr(annotation, "__name__", "") == "Tensor")


def _words(annotation: Any) -> str:
    if get_origin(annotation) in (Sequence, list):
        return f"a [list], each entry {_words(get_args(annotation)[0])}"
    return _WORDS.get(annotation) or f"a {annotation.__name__}"
