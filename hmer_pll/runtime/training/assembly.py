"""From a training configuration to its data and its model. Nothing here writes a run's files."""

import inspect
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from hmer_pll.core.arguments import check_settings
from hmer_pll.core.callbacks.randomness import seed_all
from hmer_pll.core.checkpoint import Checkpoint, load_checkpoint, load_weights
from hmer_pll.core.compute.distributed import world_size
from hmer_pll.core.data.datamodule import PARTS, ExperimentData, Mode
from hmer_pll.core.errors import ChecksumError, DownloadError, InputError, require
from hmer_pll.core.method import Method, Provenance
from hmer_pll.runtime.cli.config import Config
from hmer_pll.runtime.cli.overrides import TopLevel
from hmer_pll.runtime.runs.own_data import seen_by
from hmer_pll.runtime.training.binding import bind, is_node
from hmer_pll.runtime.training.warm_start import initialise_parts, start_from

log = logging.getLogger(__name__)

_HALVES = {"hmer_pll.hmer.": "formulas", "hmer_pll.pll.": "partial labels"}
_FOR_LIGHTNING = ("interval", "frequency", "monitor", "strict")  # among a scheduler's keys
# For `trainer.max_epochs=auto`: the samples that a run sees, and its least and most epochs.
_SEEN, _SHORTEST, _LONGEST = 760_000, 16, 80


@dataclass(frozen=True)
class Start:
    """What a run starts from."""

    mode: Mode = Mode.NEW
    checkpoint: Checkpoint = field(default_factory=dict)
    source: Path = Path()

    @classmethod
    def of(cls, config: Config, last: Checkpoint | None = None) -> "Start":
        """The run's `last` checkpoint, or else that of `init_from`, or else new weights."""
        if last:
            return cls(Mode.RESUME, last, Path("last.ckpt"))
        if config["init_from"]:
            source = Path(config["init_from"])
            start = load_checkpoint(source)
            start["seen"] = seen_by(start, source, config.get("trust"))
            return cls(Mode.WARM_START, start, source)
        return cls()


@dataclass(frozen=True)
class Assembly:
    data: ExperimentData
    method: Method
    monitor: str | None  # the metric that picks the best epoch


def assemble(config: Config, start: Start | None = None) -> Assembly:
    """Build a run's data and its model. The settings are checked before any data is read."""
    start = start or Start.of(config)
    check_config(config)
    make_method = _method_factory(config)
    optimizer = bind(config["optimizer"], "optimizer")
    scheduler, scheduler_config = _scheduler(config.get("scheduler"))
    data = load_data(config, start)
    seed_all(config["seed"])
    try:
        method: Method = make_method(data.spec)
        method.optimise_with(optimizer, scheduler, **scheduler_config)
    except (ValueError, RuntimeError, TypeError, ZeroDivisionError) as error:
        raise InputError(
            f"A setting under model, network, optimizer or scheduler is wrong: {error}"
        ) from error
    method.provenance = Provenance(_origin(config))
    method.provenance.add_notices([*start.checkpoint.get("notices", ()), *data.notices])

    if start.mode is Mode.RESUME:
        load_weights(method, start.checkpoint["state_dict"], start.source)
    elif start.mode is Mode.WARM_START:
        start_from(start.checkpoint, start.source, method, make_method, data)
    else:
        initialise_parts(method, data)
    split = _selecting_split(config, data)
    metric = method.selection_metric if split == "val" else method.headline_metric
    return Assembly(data, method, split and f"{split}/{metric}")


def _origin(config: Config) -> dict[str, Any]:
    origin = {key: config["names"][key] for key in ("experiment", "model")}
    origin |= {key: config[key] for key in ("seed", "partial_rate")}
    return origin | {"selected_on": config["select_on"]}


def _method_factory(config: Config) -> partial[Method]:
    method, network = bind(config["model"], "model"), bind(config["network"], "network")
    usual = inspect.signature(method).parameters.get("network")
    kinds: tuple[Any, Any] = network.func, usual.default if usual else None
    ours = all(getattr(kind, "__module__", "").startswith("hmer_pll.") for kind in kinds)
    if ours and not issubclass(*kinds):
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
    """The half that a node's class belongs to. A user's own belongs to neither."""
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
    config: Config, start: Start, build: Callable[[Config], ExperimentData] = build_data
) -> ExperimentData:
    """The run's data, or where that cannot be downloaded, any that stands in for it."""
    seed_all(config["seed"])  # for a user's own `read`
    data = build(config)
    try:
        data.load(start.checkpoint.get("spec"), start.mode, start.checkpoint.get("seen"))
    except DownloadError as error:
        # A run that began on real data never goes on with a stand-in.
        may_stand_in = config["fallback_data"] and start.mode is not Mode.RESUME
        if not may_stand_in or isinstance(error, ChecksumError):
            raise
        log.warning("%s\nGoing on with synthetic data instead.", error)
        return load_data(with_fallback_data(config), start, build)
    if start.mode is Mode.RESUME:
        data.load_state_dict(start.checkpoint.get(type(data).__qualname__, {}))
        data.require_spec(start.checkpoint["spec"])
    return data


def as_run(config: Config, data: ExperimentData) -> Config:
    """The configuration with what only the data could tell: a stand-in, and the run's length."""
    if type(data) is not bind(config["data"], "data").func and config["fallback_data"]:
        config = with_fallback_data(config)
    return with_length(config, min(max(round(_SEEN / data.sizes["train"]), _SHORTEST), _LONGEST))


def with_length(config: Config, epochs: int) -> Config:
    """The configuration with so many epochs in the place of `auto`."""
    if config["trainer"]["max_epochs"] != "auto":
        return config
    return config | {"trainer": config["trainer"] | {"max_epochs": epochs}}


def with_fallback_data(config: Config) -> Config:
    fallback = config["fallback_data"]
    taken = inspect.signature(bind(fallback, "fallback_data").func).parameters
    shared = {k: v for k, v in config["data"].items() if k in taken and v is not None}
    return config | {"data": fallback | shared, "fallback_data": None}


def _selecting_split(config: Config, data: ExperimentData) -> str | None:
    select_on = config["select_on"]
    if select_on == "last":
        return None
    splits = data.test_sets if select_on == "test" else [s for s in data.sizes if s == "val"]
    if not splits or config["trainer"]["limit_val_batches"] == 0:
        remedy = "Add a test set" if select_on == "test" else "Set data.val_fraction above 0"
        if select_on == "val" and data.val_fraction and data.seen_before:
            remedy = "Add samples that init_from was not trained on"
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
