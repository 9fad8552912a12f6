"""From a configuration's `_target_` nodes to classes with their arguments bound.

Hydra's `instantiate` would resolve `${…}` a second time, in paths too, and would pass a misspelt or
mistyped setting on until something deep in training failed on it.
"""

import inspect
import pkgutil
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from lightning.fabric.utilities.exceptions import MisconfigurationException

from hmer_pll.core.arguments import check_settings, path_arguments
from hmer_pll.core.errors import InputError, require
from hmer_pll.runtime.cli import command
from hmer_pll.runtime.cli.overrides import TopLevel
from hmer_pll.runtime.runs.naming import checkpoint_path

_LIGHTNINGS = (f"lightning.pytorch.{kind}." for kind in ("callbacks", "loggers", "profilers"))
_TRUSTED = ("hmer_pll.", "torch.optim.", *_LIGHTNINGS)


def is_node(value: Any) -> bool:
    return isinstance(value, Mapping) and "_target_" in value


def _class_of(node: Any, key: str) -> Any:
    require(is_node(node), key, node, "a choice from its group, or a node with a _target_")
    try:
        return pkgutil.resolve_name(node["_target_"])
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot import {key}._target_={node['_target_']}: {error}. Check the name, and "
            "install its package."
        ) from error


def bind(node: Any, key: str) -> partial[Any]:
    """The node's class with the node's other keys bound. A node within it becomes a partial too."""
    cls = _class_of(node, key)
    arguments = {name: v for name, v in node.items() if name not in ("_target_", "_partial_")}
    check_settings(cls, arguments, f"{key}.")
    inner = {name: bind(v, f"{key}.{name}") for name, v in arguments.items() if is_node(v)}
    return partial(cls, **arguments | inner)


def build(value: Any, key: str, **defaults: Any) -> Any:
    """Build an object for each node. `defaults` stand in for arguments it takes and lacks."""
    if isinstance(value, list):
        return [build(entry, f"{key}.{n}", **defaults) for n, entry in enumerate(value)]
    if not is_node(value):
        return value
    bound = bind(value, key)
    if value.get("_partial_"):
        return bound
    taken = inspect.signature(bound.func).parameters
    arguments = {name: build(value[name], f"{key}.{name}") for name in bound.keywords}
    arguments |= {name: v for name, v in defaults.items() if name in taken and not value.get(name)}
    try:
        return bound.func(**arguments)
    except (MisconfigurationException, ModuleNotFoundError, TypeError, ValueError) as error:
        raise InputError(f"{key} cannot be built: {error}") from error


def with_absolute_paths(node: Mapping[str, Any], key: str = "") -> dict[str, Any]:
    """The node with absolute paths, so that a run resumes and evaluates from any folder."""
    paths = path_arguments(TopLevel) if not key else set()
    if is_node(node):
        paths = path_arguments(_class_of(node, key))
    moved = dict(node)
    for name, value in node.items():
        if isinstance(value, Mapping):
            moved[name] = with_absolute_paths(value, f"{key}.{name}".lstrip("."))
        elif name in paths and isinstance(value, str):
            path = checkpoint_path(value) if name == "init_from" else command.path(value)
            moved[name] = str(path.absolute())
    return moved


def foreign_targets(value: Any) -> Iterator[str]:
    """The classes that a configuration names, but for ours and those of PyTorch and Lightning."""
    if is_node(value) and not _is_trusted(str(value["_target_"])):
        yield str(value["_target_"])
    for inner in value.values() if isinstance(value, Mapping) else value:
        if isinstance(inner, Mapping | list):
            yield from foreign_targets(inner)


def _is_trusted(target: str) -> bool:
    """Whether a trusted package defines this class, and does not just import it."""
    cls = target.startswith(_TRUSTED) and _class_of({"_target_": target}, "config.yaml")
    return isinstance(cls, type) and f"{cls.__module__}.".startswith(_TRUSTED)
