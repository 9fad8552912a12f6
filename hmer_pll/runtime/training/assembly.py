"""From a training configuration to its data and its model. Nothing here writes a run's files."""

import inspect
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hmer_pll.core.arguments import check_settings
from hmer_pll.core.callbacks.randomness import seed_all
from hmer_pll.core.checkpoint import Checkpoint, load_checkpoint, load_weights
from hmer_pll.core.data.datamodule import PARTS, ExperimentData
from hmer_pll.core.distributed import world_size
from hmer_pll.core.errors import ChecksumError, DownloadError, InputError, require
from hmer_pll.core.method import Method
from hmer_pll.core.notices import NON_COMMERCIAL
from hmer_pll.runtime.cli.config import Config
from hmer_pll.runtime.cli.overrides import TopLevel
from hmer_pll.runtime.training.binding import bind, is_node
from hmer_pll.runtime.training.warm_start import initialise_parts, start_from

log = logging.getLogger(__name__)

_HALVES = {"hmer_pll.hmer.": "formulas", "hmer_pll.pll.": "partial labels"}
_FOR_LIGHTNING = ("interval", "frequency", "monitor", "strict")  # among a scheduler's keys


@dataclass(frozen=True)
class Assembly:
    config: Config  # with the data that is really used
    data: ExperimentData
    method: Method
    monitor: str | None  # the metric that picks the best epoch


def assemble(config: Config, last: Checkpoint | None = None) -> Assembly:
    """With new weights, with those of `init_from`, or as it was in a run's `last` checkpoint."""
    check_config(config)
    make_method = _method_factory(config)
    make_optimizer = bind(config["optimizer"], "optimizer")
    make_scheduler, scheduler_config = _scheduler(config.get("scheduler"))
    source = Path(config["init_from"] or "")
    start = load_checkpoint(source) if config["init_from"] and not last else None

    if last:  # a run that began on real data never goes on with a stand-in
        _, data = load_data(config | {"fallback_data": None}, last["spec"])
        data.load_state_dict(last.get(type(data).__qualname__, {}))
        data.require_spec(last["spec"])
    else:
        config, data = load_data(config, start and start["spec"], own_symbols=True)
    seed_all(config["seed"])
    try:
        method: Method = make_method(data.spec)
        optimizer = make_optimizer(method.parameters())
        if make_scheduler:
            make_scheduler(optimizer)
    except (ValueError, RuntimeError, TypeError, ZeroDivisionError) as error:
        raise InputError(
            f"A setting under model, network, optimizer or scheduler is wrong: {error}"
        ) from error
    method.make_optimizer = make_optimizer
    method.make_scheduler, method.scheduler_config = make_scheduler, scheduler_config
    method.origin = {key: config["names"][key] for key in ("experiment", "model")}
    method.origin |= {key: config[key] for key in ("seed", "partial_rate")}
    method.origin["selected_on"] = config["select_on"]
    # Format 1 kept what a run had started from in its configuration alone.
    inherited = [NON_COMMERCIAL] * (source.name == "can_bundled.ckpt")
    inherited += (last or start or {}).get("notices", [])
    method.notices = list(dict.fromkeys(inherited + data.notices))

    if last:
        load_weights(method, last["state_dict"], Path("last.ckpt"))
    elif start:
        start_from(start, source, method, make_method, data)
    else:
        initialise_parts(method, data)
    split = _selecting_split(config, data)
    metric = method.selection_metric if split == "val" else method.headline_metric
    return Assembly(config, data, method, split and f"{split}/{metric}")


def _method_factory(config: Config) -> partial[Method]:
    method, network = bind(config["model"], "model"), bind(config["network"], "network")
    usual = inspect.signature(method).parameters.get("network")
    kinds = network.func, usual.default if usual else None
    ours: list[Any] = [
        kind for kind in kinds if getattr(kind, "__module__", "").startswith("hmer_pll.")
    ]
    if len(ours) == 2 and not issubclass(ours[0], ours[1]):
        names = config["names"]
        raise InputError(
            f"model={names['model']} does not go with network={names['network']}. "
            "docs/commands.md lists each model's networks."
        )
    return partial(method, network=network)


def _scheduler(node: Config | None) -> tuple[partial[Any] | None, Config]:
    if not node:
        return None, {}
    own = {key: value for key, value in node.items() if key not in _FOR_LIGHTNING}
    return bind(own, "scheduler"), {key: node[key] for key in node.keys() - own.keys()}


def check_config(config: Config) -> None:
    check_settings(TopLevel, {k: config[k] for k in TopLevel.__annotations__ if k in config}, "")
    own = _half(config["data"])
    for group in ("model", "network", *PARTS):
        if own and (half := _half(config.get(group))) not in (own, None):
            raise InputError(
                f"{group}={config['names'][group]} is for {half}, and data="
                f"{config['names']['data']} is {own}. Choose a {group} for {own}."
            )
    if "candidate_sets" not in config and config.get("partial_rate") is not None:
        raise InputError("partial_rate has no effect on this experiment. Leave it out.")


def _half(node: Any) -> str | None:
    """A user's own class belongs to neither."""
    target = node["_target_"] if is_node(node) else ""
    return next((half for prefix, half in _HALVES.items() if target.startswith(prefix)), None)


def build_data(config: Config) -> ExperimentData:
    make = bind(config["data"], "data")
    data: ExperimentData = make(**{key: bind(config[key], key)() for key in PARTS if key in config})
    data.seed, data.arguments = config["seed"], make.keywords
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
    seed_all(config["seed"])  # for a user's own `read`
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
    shared = {k: v for k, v in config["data"].items() if k in taken and v is not None}
    return config | {"data": fallback | shared, "fallback_data": None}


def _selecting_split(config: Config, data: ExperimentData) -> str | None:
    select_on = config["select_on"]
    if select_on == "last":
        return None
    splits = data.test_sets if select_on == "test" else ["val"] * ("val" in data.sizes)
    if not splits or config["trainer"]["limit_val_batches"] == 0:
        remedy = "Add a test set" if select_on == "test" else "Set data.val_fraction above 0"
        if splits:
            remedy = "Raise trainer.limit_val_batches"
        raise InputError(
            f"select_on={select_on} has nothing to pick a checkpoint by. {remedy}, or set "
            "select_on=last."
        )
    if select_on == "test":
        data.audit.notes.append(
            f"The checkpoint is picked on {splits[0]}, so its figures are optimistic."
        )
    if splits[0] not in data.watched:
        data.watched.append(splits[0])
    return splits[0]
