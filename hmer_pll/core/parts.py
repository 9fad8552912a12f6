"""Stable names for the classes that a checkpoint needs.

A checkpoint describes each part as a name, plain arguments and the parts that it is built from. Our
classes go by the names below, so their files can move. Any other class goes by its import path,
and is imported only when the user trusts its package: opening a checkpoint must not run code of its
author's choosing.
"""

import os
import pkgutil
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypedDict, TypeVar

import numpy as np

from hmer_pll.core.errors import InputError

Class = TypeVar("Class", bound=type)

# The packages whose classes may be imported: one, several or none.
Trust = str | list[str] | None

# A released name never changes.
_PATHS = {
    "crohme": "hmer_pll.hmer.data.crohme.Crohme",
    "drawn_formulas": "hmer_pll.hmer.data.drawn.DrawnFormulas",
    "formula_files": "hmer_pll.hmer.data.files.FormulaFiles",
    "reader_files": "hmer_pll.hmer.data.finetuning.ReaderFiles",
    "reader_photos": "hmer_pll.hmer.data.unlabelled.PartlyLabelledFiles",
    "hme100k": "hmer_pll.hmer.data.hme100k.Hme100k",
    "synthesis": "hmer_pll.hmer.data.synthesis.datamodule.Synthesis",
    "multi_scale_counting": "hmer_pll.hmer.models.counting.MultiScaleCounting",
    "coverage_decoder": "hmer_pll.hmer.models.decoder.CoverageDecoder",
    "densenet": "hmer_pll.hmer.models.densenet.DenseNet",
    "formula_network": "hmer_pll.hmer.models.network.FormulaNetwork",
    "pointer_decoder": "hmer_pll.hmer.models.pointer.decoder.PointerDecoder",
    "context_encoder": "hmer_pll.hmer.models.pointer.encoder.ContextEncoder",
    "pointer_network": "hmer_pll.hmer.models.pointer.network.PointerNetwork",
    "residual_encoder": "hmer_pll.hmer.models.residual.ResidualEncoder",
    "transformer_decoder": "hmer_pll.hmer.models.transformer.TransformerDecoder",
    "two_way_decoder": "hmer_pll.hmer.models.two_way.TwoWayDecoder",
    "formula_module": "hmer_pll.hmer.module.FormulaModule",
    "pointer_module": "hmer_pll.hmer.pointer_module.PointerModule",
    "cifar10": "hmer_pll.pll.data.cifar.Cifar10",
    "cifar100": "hmer_pll.pll.data.cifar.Cifar100",
    "drawn_letters": "hmer_pll.pll.data.drawn.DrawnLetters",
    "feature_files": "hmer_pll.pll.data.features.FeatureFiles",
    "fashion_mnist": "hmer_pll.pll.data.published.FashionMnist",
    "mini_imagenet": "hmer_pll.pll.data.published.MiniImageNet",
    "svhn": "hmer_pll.pll.data.published.Svhn",
    "image_files": "hmer_pll.pll.data.files.ImageFiles",
    "bce": "hmer_pll.pll.methods.bce.WeightedBce",
    "cavl": "hmer_pll.pll.methods.cavl.Cavl",
    "cc": "hmer_pll.pll.methods.cc.ClassifierConsistent",
    "lws": "hmer_pll.pll.methods.lws.LeveragedWeighted",
    "papi": "hmer_pll.pll.methods.papi.PaPi",
    "pico": "hmer_pll.pll.methods.pico.PiCO",
    "proden": "hmer_pll.pll.methods.proden.Proden",
    "supervised": "hmer_pll.pll.methods.supervised.Supervised",
    "image_network": "hmer_pll.pll.models.network.ImageNetwork",
    "plain_encoder": "hmer_pll.pll.models.plain.PlainEncoder",
    "resnet18": "hmer_pll.pll.models.resnet.ResNet18",
    "row_network": "hmer_pll.pll.models.rows.RowNetwork",
    "timm_encoder": "hmer_pll.pll.models.timm.TimmEncoder",
    "torchvision_encoder": "hmer_pll.pll.models.torchvision.TorchvisionEncoder",
}
_REGISTERED: dict[str, type] = {}
_NOT_STORED = "<an object>"


class Part(TypedDict):
    name: str
    args: dict[str, Any]
    parts: dict[str, "Part"]


def register(name: str) -> Callable[[Class], Class]:
    """Give a class of your own a name. Once it is imported, its checkpoints need no `trust`."""

    def decorate(cls: Class) -> Class:
        _REGISTERED[name] = cls
        return cls

    return decorate


def named_class(name: str) -> type | None:
    """The class of that name among ours and the registered ones, if there is one."""
    return pkgutil.resolve_name(_PATHS[name]) if name in _PATHS else _REGISTERED.get(name)


def describe(make: Any, arguments: Mapping[str, Any] | None = None) -> Part:
    """What a checkpoint stores for a class or a partial that is called with these arguments."""
    if isinstance(make, partial) and not make.args:
        return describe(make.func, make.keywords)
    path = f"{make.__module__}.{getattr(make, '__qualname__', _NOT_STORED)}"
    names = [name for name, known in (_PATHS | _REGISTERED).items() if known in (path, make)]
    part = Part(name=names[0] if names else path, args={}, parts={})
    for key, value in (arguments or {}).items():
        try:
            part["args"][key] = _plain(value)
        except TypeError:
            part["parts"][key] = describe(value if callable(value) else lambda: None)
    return part


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, Mapping):
        return {key: _plain(entry) for key, entry in value.items()}
    if value is None or type(value).__name__ in ("bool", "int", "float", "str", "Tensor"):
        return value
    raise TypeError(value)


def factory(part: Part, trust: Trust = None) -> partial[Any]:
    """A partial that builds the part: the inverse of `describe`."""
    return partial(_find(part["name"], trust), **arguments_of(part, trust))


def arguments_of(part: Part, trust: Trust = None, **replaced: Any) -> dict[str, Any]:
    parts = {key: inner for key, inner in part["parts"].items() if key not in replaced}
    if lost := [key for key, inner in parts.items() if "<" in inner["name"]]:  # as in <lambda>
        raise InputError(
            f"The model's {lost[0]} was a lambda or an object, which a checkpoint cannot hold. "
            "Build the model with classes and functools.partial, or give load_from_checkpoint "
            "that argument again."
        )
    return part["args"] | {key: factory(inner, trust) for key, inner in parts.items()} | replaced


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
    if known := named_class(name):
        return known
    if "." not in name:
        raise InputError(
            f"This release has no part named {name!r}. Upgrade hmer_pll, or import the module that "
            "registers it."
        )
    require_trust(name, trust)
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot import {name}: {error}. Install its package.") from error
