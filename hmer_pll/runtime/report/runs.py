"""Finding finished runs, and reading what a report needs of each."""

import csv
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from hmer_pll.core.errors import InputError
from hmer_pll.core.tables.cells import unmarked
from hmer_pll.runtime.runs.run_folder import INCIDENTAL, RunFolder

log = logging.getLogger(__name__)

# These repeat a setting that stands elsewhere, or say what might have been run.
_REPEATED = ("recipe", "candidate_sets.partial_rate", "candidate_sets.trust")
_OFFERED = ("smaller_experiments", "fallback_data")
_NOT_SETTINGS = {"seed", "data.fold", *INCIDENTAL, *_REPEATED, *_OFFERED}


@dataclass(frozen=True)
class Run:
    folder: Path
    # Flat, by the names under which they are typed: `model` is papi, `model.mixup` is 8.0.
    settings: dict[str, Any]
    results: dict[str, Any]
    history: list[dict[str, float]]
    fold: int = 0

    @cached_property
    def outcomes(self) -> dict[str, list[dict[str, str]]]:
        """The rows of errors/SPLIT.csv, for each test split."""
        splits = (name.removesuffix("/count") for name in self.results["metrics"])
        files = {name: self.folder / "errors" / f"{name}.csv" for name in splits if "/" not in name}
        return {
            name: [{key: unmarked(cell) for key, cell in row.items()} for row in _rows(path)]
            for name, path in files.items()
            if path.exists()
        }


def find_runs(folders: Sequence[Path]) -> list[Run]:
    """Each run in or below the folders, once. A folder that has none gives its evaluations."""
    found: dict[Path, Path] = {}
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Name that of a run or of a sweep.")
        configs = sorted(folder.rglob("config.yaml"))
        markers = list(filter(_is_training, configs)) or list(filter(_is_evaluation, configs))
        if not markers:
            raise InputError(
                f"{folder} holds no training run. Name a folder that train or evaluate made."
            )
        found |= {path.parent.resolve(): path.parent for path in markers}
    runs = []
    for folder in found.values():
        if (folder / "results.json").exists():
            runs.append((_read if _is_training(folder / "config.yaml") else _evaluation)(folder))
        else:
            log.warning("Left out, because it has not finished: %s", folder)
    if not runs:
        raise InputError("No run has finished. train resume=RUN_DIR goes on with one.")
    return runs


def _is_training(config: Path) -> bool:
    """Whether `train` wrote this config.yaml. W&B and `evaluate` write one too."""
    return b"\nrun_id: " in config.read_bytes()


def _is_evaluation(config: Path) -> bool:
    return b"\nexact: " in config.read_bytes()


def _evaluation(folder: Path) -> Run:
    """The figures of `evaluate`, under the settings of the run that made its checkpoint."""
    results = RunFolder(folder).read_results()
    asked = yaml.safe_load((folder / "config.yaml").read_bytes())
    settings = dict(_flattened({"evaluate": {key: asked[key] for key in ("beam", "data")}}))
    trained = Path(str(results["checkpoint"])).parent.parent
    if (trained / "results.json").exists():
        run = _read(trained)
        settings, results = run.settings | settings, run.results | results
        return replace(run, folder=folder, settings=settings, results=results)
    settings |= {key: results.get(key) or "" for key in ("experiment", "model")}
    settings |= {"partial_rate": results.get("partial_rate"), "epochs": results.get("epoch", 0)}
    reads = any(name.endswith("/exprate") for name in results["metrics"])
    usual = {"seed": 0, "headline_metric": "exprate" if reads else "accuracy"}
    return Run(folder, settings | {"checkpoint": str(results["checkpoint"])}, usual | results, [])


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _read(folder: Path) -> Run:
    config, results = RunFolder(folder).read_config(), RunFolder(folder).read_results()
    try:
        rows = _rows(folder / "metrics.csv")
        history = [{name: float(cell) for name, cell in row.items() if cell} for row in rows]
        # What was used, where the configuration says `auto` or a time limit cut the run short.
        used = {"trainer.precision": results["precision"], "epochs": results["whole_epochs"]}
        del history[results["epochs"] :]  # of a resume that has no results yet
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"results.json or metrics.csv in {folder} cannot be read ({error}). This writes them "
            f"again: train resume={folder}"
        ) from error
    names = config.pop("names")
    settings = names | dict(_flattened(config)) | used
    return Run(folder, settings, results, history, config["data"].get("fold", 0))


def _flattened(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in config.items():
        if (key := f"{prefix}{name}") in _NOT_SETTINGS:
            continue
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{key}.")
        else:
            yield key, _hashable(value)


def _hashable(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return json.dumps(value) if isinstance(value, dict) else value
