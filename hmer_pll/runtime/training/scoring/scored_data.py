"""The data that `evaluate` scores: the test sets of a checkpoint's own run, or new images."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hmer_pll.core.arguments import check_settings, path_arguments
from hmer_pll.core.checkpoint import Checkpoint
from hmer_pll.core.data.datamodule import ExperimentData
from hmer_pll.core.errors import InputError
from hmer_pll.core.io.paths import WITHHELD
from hmer_pll.core.method import Method
from hmer_pll.hmer.data.files import FormulaFiles
from hmer_pll.pll.data.files import ImageFiles
from hmer_pll.runtime.cli.config import Config
from hmer_pll.runtime.runs.own_data import Arguments, own_data

_NAMING_NEW_IMAGES = {"root", "test_images", "test_labels", "test_candidates", "test_features"}
# They suited the run's own files. On others they would leave rows out, or misread them.
_LEAVING_OUT = {"scored_tokens", "test_size", "skip_invalid", "folds", "fold"}
_OF_THE_RUNS_FILES = _LEAVING_OUT | {"label_format", "ink"}
# Whoever sets these asks for the images as training makes them.
_AS_IN_TRAINING = {"height", "ink"}


def scored_data(
    checkpoint: Checkpoint, source: Path, method: Method, config: Config
) -> ExperimentData:
    """A checkpoint's data with the changes of conf/evaluate.yaml, not loaded yet."""
    if not checkpoint["data"]["name"]:
        raise InputError(f"{source} has never been fitted to any data. Name a trained model.")
    (make, arguments), changes = own_data(checkpoint, source, config["trust"]), config["data"]
    of_rows = "features" in _settings_of(make)
    if named := {key for key in changes.keys() & _NAMING_NEW_IMAGES if changes[key]}:
        arguments = {k: v for k, v in arguments.items() if k not in _OF_THE_RUNS_FILES}
        if not (named <= _settings_of(make) or of_rows):
            make, arguments = _reading_files(checkpoint["spec"], arguments)
    if unread := sorted(changes.keys() & make.training_only):
        raise InputError(
            f"evaluate reads no data.{unread[0]}. Name what it is to score with data.test_images "
            "and data.test_labels."
        )
    data_dir = config["data_dir"] if "data_dir" in _settings_of(make) else None
    if data_dir is not None or named & {"root", "test_images", "test_features"}:
        files = path_arguments(make) - {"data_dir"}
        arguments = {key: value for key, value in arguments.items() if key not in files}
    if data_dir is not None:
        arguments["data_dir"] = data_dir
    elif not Path(arguments.get("data_dir", "")).is_dir():  # trained on another machine
        del arguments["data_dir"]
    check_settings(make, changes, "data.")
    data = make(**_with_every_path(arguments | changes, source, bool(named) or bool(data_dir)))
    data.new_files = bool(named)
    as_they_are = changes.keys() & _AS_IN_TRAINING or of_rows or config["beam"]
    if data.framed or (named and not as_they_are):
        data.prepare_with(method.predictor(checkpoint.get("calibration")))
    return data


def _settings_of(make: Callable[..., Any]) -> set[str]:
    return set(inspect.signature(make).parameters)


def _reading_files(
    spec: dict[str, Any], arguments: Arguments
) -> tuple[Callable[..., ExperimentData], Arguments]:
    """The dataset and settings that stand in for one which takes no files, such as CIFAR."""
    make: Callable[..., ExperimentData] = FormulaFiles if "vocabulary" in spec else ImageFiles
    look: Arguments = {key: spec[key] for key in ("height", "scale") if key in spec}
    look |= {"size": spec["size"][0]} if "size" in spec else {}
    return make, {key: arguments[key] for key in arguments.keys() & {"batch_size"}} | look


def _with_every_path(arguments: Arguments, source: Path, replaced: bool) -> Arguments:
    """The arguments, unless a path is lost: a dataset might then fall back on other data."""
    missing = [key for key, value in arguments.items() if value == WITHHELD]
    if not replaced and set(missing) - {"vocabulary"}:
        raise InputError(
            f"{source} is not in its run's folder, which alone knows where the data is. Name the "
            "images with data.test_images=PATH, and their labels with data.test_labels= or "
            "data.test_candidates=."
        )
    return {key: value for key, value in arguments.items() if key not in missing}
