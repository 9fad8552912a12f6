"""Stable names for the classes that a checkpoint needs.

A checkpoint describes each part as a name, plain arguments and the parts that it is built from. Our
classes go by a registered name, so their files can move. Any other class goes by its import path,
and is imported only when the user trusts its package: opening a checkpoint must not run code of its
author's choosing.
"""

import importlib
import pkgutil
from collections.abc import Callable
from functools import partial
from typing import Any, TypedDict, TypeVar

from hmer_pll.core.errors import InputError

Class = TypeVar("Class", bound=type)

# The packages whose classes may be imported: one, several or none.
Trust = str | list[str] | None

# The first needs no Lightning, which takes seconds to import.
_PACKAGES = ("hmer_pll.hmer.models", "hmer_pll.hmer", "hmer_pll.pll")
_REGISTERED: dict[str, type] = {}


class Part(TypedDict):
    name: str
    args: dict[str, Any]
    parts: dict[str, "Part"]


def register(name: str) -> Callable[[Class], Class]:
    """Give a class the name under which checkpoints store it. A released name never changes."""

    def decorate(cls: Class) -> Class:
        _REGISTERED[name] = cls
        return cls

    return decorate


def _registered(name: str) -> type | None:
    """Imports the modules that may register a class, until one has registered this one."""
    for package in _PACKAGES:
        path = importlib.import_module(package).__path__
        for module in pkgutil.walk_packages(path, f"{package}."):
            if name not in _REGISTERED:
                importlib.import_module(module.name)
    return _REGISTERED.get(name)


def describe(bound: partial[Any]) -> Part:
    """What a checkpoint stores for a class whose keywords are plain values or other partials."""
    cls, keywords = bound.func, bound.keywords
    names = [name for name, known in _REGISTERED.items() if known is cls]
    parts = {key: describe(value) for key, value in keywords.items() if isinstance(value, partial)}
    return {
        "name": names[0] if names else f"{cls.__module__}.{cls.__qualname__}",
        "args": {key: value for key, value in keywords.items() if key not in parts},
        "parts": parts,
    }


def factory(part: Part, trust: Trust = None) -> partial[Any]:
    """The inverse of `describe`."""
    parts = {key: factory(inner, trust) for key, inner in part["parts"].items()}
    return partial(_find(part["name"], trust), **part["args"], **parts)


def require_trust(path: str, trust: Trust) -> None:
    """Refuse an import path that is outside the trusted packages."""
    package = path.partition(".")[0]
    if package not in (trust if isinstance(trust, list) else [trust]):
        raise InputError(
            f"The class {path} is needed, and it is not one of hmer_pll's parts. Importing it runs "
            f"its code: if you trust that package, add trust={package} (as a flag, --trust "
            f"{package})."
        )


def _find(name: str, trust: Trust) -> type:
    if ours := _REGISTERED.get(name) or _registered(name):
        return ours
    module, _, attribute = name.rpartition(".")
    if not module:
        raise InputError(f"This release has no part named {name!r}. Upgrade hmer_pll.")
    require_trust(name, trust)
    try:
        cls: type = getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        raise InputError(f"Cannot import {name}: {error}. Install its package.") from error
    return cls
