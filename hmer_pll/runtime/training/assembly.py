"""From a training configuration to its data and its model. Nothing here writes a run's files."""

import inspect
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from hmer_pll.core.checkpoint import (
    FORMAT_VERSION,
    Checkpoint,
    load_checkpoint,
    load_weights,
    notices_of,
)
from hmer_pll.core.data.datamodule import ExperimentData
from hmer_pll.core.distributed import world_size
from hmer_pll.core.errors import ChecksumError, DownloadError, InputError, require
from hmer_pll.core.method import Method
from hmer_pll.core.notices import NON_COMMERCIAL
from hmer_pll.core.parts import Part, describe
from hmer_pll.runtime.cli.config import Config
from hmer_pll.runtime.cli.paths import without_paths
from hmer_pll.runtime.training.binding import bind, check_type, is_node
from hmer_pll.runtime.training.warm_start import initialise_parts, start_from

log = logging.getLogger(__name__)

# The groups whose choices are arguments of the data.
_DATA_PARTS = ("augmentation", "candidate_sets")
_HALVES = {"hmer_pll.hmer.": "formulas", "hmer_pll.pll.": "partial-label images"}


@dataclass(frozen=True)
class Assembly:
    config: Config  # with the data that is really used
    data: ExperimentData
    method: Method
    monitor: str | None  # the metric that picks the best epoch
    blueprint: Checkpoint  # with no weights


def assemble(config: Config) -> Assembly:
    """With new weights, or those of `init_from`."""
    source = config["init_from"] and Path(config["init_from"])
    start = load_checkpoint(source) if source else None
    assembly = _assemble(config, start and start["spec"], own_symbols=True)
    if start:
        start_from(start, source, assembly.method, _method_factory(config), assembly.data)
        _inherit(assembly, notices_of(start))
    else:
        initialise_parts(assembly.method, assembly.data)
    return assembly


def reassemble(config: Config, checkpoint: Checkpoint, source: Path) -> Assembly:
    """As it was when the run wrote this checkpoint."""
    # A run that began on real data never goes on with a stand-in.
    assembly = replace(
        _assemble(config | {"fallback_data": None}, checkpoint["spec"]), config=config
    )
    spec, stored = assembly.blueprint["spec"], checkpoint["spec"]
    # A key may be newer than the checkpoint. But one with no `candidate_sets` had none.
    if changed := [key for key in (*stored, "candidate_sets") if spec.get(key) != stored.get(key)]:
        raise InputError(
            f"The data is not what {source} was trained on: its {changed[0]} differs. Put the "
            "original back, or start a new run with init_from=."
        )
    load_weights(assembly.method, checkpoint["state_dict"], source)
    _inherit(assembly, notices_of(checkpoint))
    # Release 0.1.0 kept what a run had started from in its configuration alone.
    if "notices" not in checkpoint and Path(config["init_from"] or "").name == "can_bundled.ckpt":
        _inherit(assembly, [NON_COMMERCIAL])
    return assembly


def _inherit(assembly: Assembly, notices: list[str]) -> None:
    blueprint = assembly.blueprint
    blueprint["notices"] = list(dict.fromkeys([*notices, *blueprint["notices"]]))


def _method_factory(config: Config) -> partial[Method]:
    method, network = bind(config["model"], "model"), bind(config["network"], "network")
    usual = inspect.signature(method).parameters.get("network")
    kinds = network.func, usual.default if usual else None
    ours = [kind for kind in kinds if getattr(kind, "__module__", "").startswith("hmer_pll.")]
    if len(ours) == 2 and ours[0] is not ours[1]:
        names = config["names"]
        raise InputError(
            f"model={names['model']} does not go with network={names['network']}. "
            "docs/commands.md lists each model's networks."
        )
    return partial(method, network=network)


def _assemble(config: Config, spec: dict[str, Any] | None, own_symbols: bool = False) -> Assembly:
    check_config(config)
    make_method = _method_factory(config)
    make_optimizer = bind(config["optimizer"], "optimizer")
    schedule = bind(config["scheduler"], "scheduler")()

    config, data = load_data(config, spec, own_symbols)
    torch.manual_seed(config["seed"])
    try:
        method: Method = make_method(data.spec)
        make_optimizer(method.parameters())
    except (ValueError, RuntimeError, TypeError, ZeroDivisionError) as error:
        raise InputError(
            f"A setting under model, network or optimizer is wrong: {error}"
        ) from error
    method.make_optimizer, method.schedule = make_optimizer, schedule
    data.attach(method)

    selecting = _selecting_set(config, data)
    if selecting and selecting not in data.watched:
        data.watched.append(selecting)
    metric = method.selection_metric if selecting == "val" else method.headline_metric
    blueprint: Checkpoint = {
        "format_version": FORMAT_VERSION,
        "spec": dict(data.spec),
        "method": describe(make_method),
        "data": _without_paths(describe(bind(config["data"], "data"))),
        "state_dict": {},
        "origin": {
            "experiment": config["names"]["experiment"],
            "model": config["names"]["model"],
            "seed": config["seed"],
            "partial_rate": config["partial_rate"],
            "selected_on": config["select_on"],
        },
        "notices": list(data.notices),
    }
    return Assembly(config, data, method, selecting and f"{selecting}/{metric}", blueprint)


def _without_paths(data: Part) -> Part:
    parts = {key: _without_paths(part) for key, part in data["parts"].items()}
    return {"name": data["name"], "args": without_paths(data["args"], "data"), "parts": parts}


def check_config(config: Config) -> None:
    seed, select_on, rate = config["seed"], config["select_on"], config["partial_rate"]
    require(type(seed) is int and 0 <= seed < 2**63, "seed", seed, "a whole number, 0 or more")
    require(select_on in ("val", "last", "test"), "select_on", select_on, "val, last or test")
    own = _half(config["data"])
    for group in ("model", "network", *_DATA_PARTS):
        if own and (half := _half(config.get(group))) not in (own, None):
            raise InputError(
                f"{group}={config['names'][group]} is for {half}, and data="
                f"{config['names']['data']} is {own}. Choose a {group} for {own}."
            )
    if "candidate_sets" in config:
        check_type("partial_rate", rate, float | None)
    elif rate is not None:
        raise InputError("partial_rate has no effect on this experiment. Leave it out.")


def _half(node: Any) -> str | None:
    """A user's own class belongs to neither."""
    target = node["_target_"] if is_node(node) else ""
    return next((half for prefix, half in _HALVES.items() if target.startswith(prefix)), None)


def build_data(config: Config) -> ExperimentData:
    parts = {key: bind(config[key], key)() for key in _DATA_PARTS if key in config}
    data: ExperimentData = bind(config["data"], "data")(**parts)
    data.seed = config["seed"]
    enough = f"at least {world_size()}, since that many processes share each batch"
    require(data.batch_size >= world_size(), "data.batch_size", data.batch_size, enough)
    return data


def load_data(
    config: Config,
    spec: dict[str, Any] | None = None,
    own_symbols: bool = False,
    build: Callable[[Config], ExperimentData] = build_data,
) -> tuple[Config, ExperimentData]:
    """With the configuration of the data that is really used."""
    data = build(config)
    try:
        data.load(spec, own_symbols=own_symbols)
    except DownloadError as error:
        if config["fallback_data"] is None or isinstance(error, ChecksumError):
            raise
        log.warning("%s\nGoing on with synthetic data instead.", error)
        return load_data(with_fallback_data(config), spec, own_symbols, build)
    return config, data


def with_fallback_data(config: Config) -> Config:
    fallback = config["fallback_data"]
    taken = inspect.signature(bind(fallback, "fallback_data").func).parameters
    shared = {key: value for key, value in config["data"].items() if key in taken}
    return config | {"data": fallback | shared, "fallback_data": None}


def _selecting_set(config: Config, data: ExperimentData) -> str | None:
    select_on = config["select_on"]
    if select_on == "last":
        return None
    sets = data.test_sets if select_on == "test" else [name for name in data.sizes if name == "val"]
    if not sets or config["trainer"]["limit_val_batches"] == 0:
        remedy = "Add a test set" if select_on == "test" else "Set data.val_fraction above 0"
        if sets:
            remedy = "Raise trainer.limit_val_batches"
        raise InputError(
            f"select_on={select_on} has nothing to pick a checkpoint by. {remedy}, or set "
            "select_on=last."
        )
    if select_on == "test":
        data.notes.append(f"The checkpoint is picked on {sets[0]}, so its figures are optimistic.")
    return sets[0]
