"""From a training configuration to its data and its model. Nothing here writes a run's files."""

import inspect
import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

from hmer_pll.core.checkpoint import FORMAT_VERSION, Checkpoint, load_weights
from hmer_pll.core.data import ExperimentData
from hmer_pll.core.errors import DownloadError, InputError, require
from hmer_pll.core.method import Method
from hmer_pll.core.parts import describe
from hmer_pll.runtime.binding import bind
from hmer_pll.runtime.config import Config

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assembly:
    config: Config  # with the data that is really used
    data: ExperimentData
    method: Method
    monitor: str | None  # the metric that picks the best epoch
    blueprint: Checkpoint  # with no weights


def assemble(config: Config, start: tuple[Path, Checkpoint] | None = None) -> Assembly:
    """`start` gives the weights and the spec to begin with."""
    seed, select_on = config["seed"], config["select_on"]
    require(type(seed) is int and 0 <= seed < 2**63, "seed", seed, "a whole number, 0 or more")
    require(select_on in ("val", "last", "test"), "select_on", select_on, "val, last or test")
    if config.get("partial_rate") is not None:
        raise InputError("partial_rate has no effect on this experiment. Leave it out.")
    make_method = partial(
        bind(config["model"], "model"), network=bind(config["network"], "network")
    )
    make_optimizer = bind(config["optimizer"], "optimizer")
    schedule = bind(config["scheduler"], "scheduler")()

    config, data = _load_data(config, start[1]["spec"] if start else None)
    torch.manual_seed(seed)
    try:
        method: Method = make_method(data.spec)
        make_optimizer(method.parameters())
    except (ValueError, RuntimeError, TypeError, ZeroDivisionError) as error:
        raise InputError(
            f"A setting under model, network or optimizer is wrong: {error}"
        ) from error
    method.make_optimizer, method.schedule = make_optimizer, schedule
    if start:
        load_weights(method, start[1]["state_dict"], start[0])

    selecting = _selecting_set(config, data)
    if selecting and selecting not in data.watched:
        data.watched.append(selecting)
    blueprint: Checkpoint = {
        "format_version": FORMAT_VERSION,
        "spec": dict(data.spec),
        "method": describe(make_method),
        "data": describe(bind(config["data"], "data")),
        "state_dict": {},
        "origin": {**config["names"], "seed": seed, "selected_on": select_on},
    }
    monitor = selecting and f"{selecting}/{method.selection_metric}"
    return Assembly(config, data, method, monitor, blueprint)


def _load_data(config: Config, spec: dict[str, Any] | None) -> tuple[Config, ExperimentData]:
    # Absolute, so that the run resumes and evaluates from any folder.
    paths = {key: config["data"].get(key) for key in ("data_dir", "root")}
    absolute = {
        key: str(Path(path).absolute()) for key, path in paths.items() if isinstance(path, str)
    }
    config = config | {"data": config["data"] | absolute}
    augmentation = bind(config["augmentation"], "augmentation")()
    data: ExperimentData = bind(config["data"], "data")(augmentation=augmentation)
    data.seed = config["seed"]
    try:
        data.load(spec)
    except DownloadError as error:
        fallback = config["fallback_data"]
        if fallback is None:
            raise
        log.warning("%s\nGoing on with synthetic data instead.", error)
        taken = inspect.signature(bind(fallback, "fallback_data").func).parameters
        shared = {key: value for key, value in config["data"].items() if key in taken}
        return _load_data(config | {"data": fallback | shared, "fallback_data": None}, spec)
    return config, data


def _selecting_set(config: Config, data: ExperimentData) -> str | None:
    select_on = config["select_on"]
    if select_on == "last":
        return None
    sets = data.test_sets if select_on == "test" else data.watched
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
