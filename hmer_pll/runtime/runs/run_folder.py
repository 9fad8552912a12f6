"""A run's folder, and the files in it. See docs/training.md."""

import json
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from hmer_pll.core.errors import InputError
from hmer_pll.core.io.files import write_bytes, write_text
from hmer_pll.core.stored.run_folders import FORMAT_VERSION, current_config, current_results
from hmer_pll.core.tables.writing import Rows, label_row, write_csv
from hmer_pll.core.version import __version__
from hmer_pll.runtime.runs.curves import draw_curves

# The keys of config.yaml that change no result.
INCIDENTAL = (
    *("format_version", "run_id", "run_dir", "sweep", "logger", "trust", "optimized_metric"),
    *("data.num_workers", "data.data_dir", "data.cache_dir", "encoder.cache_dir"),
)
_OURS = ("config.yaml", "results.json", "metrics.csv", "curves.png", "checkpoints", "predictions")

Results = dict[str, Any]


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def require_free(self) -> None:
        """Refuse a folder that holds anything of a run. It may hold other things, such as a log."""
        if taken := [name for name in _OURS if (self.path / name).exists()]:
            raise InputError(
                f"{self.path} has a {taken[0]} already, and a run never overwrites another. Name "
                f"another run_dir, or go on with that run: train resume={self.path}"
            )

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def results(self) -> Path:
        return self.path / "results.json"

    @property
    def best(self) -> Path:
        return self.path / "checkpoints" / "best.ckpt"

    @property
    def last(self) -> Path:
        return self.path / "checkpoints" / "last.ckpt"

    def write_config(self, config: Mapping[str, Any]) -> None:
        # With no run_dir, so that running it again makes a new folder.
        stored = {"format_version": FORMAT_VERSION, **config, "run_dir": None}
        write_text(self.config, yaml.safe_dump(stored, sort_keys=False, allow_unicode=True))

    def read_config(self) -> dict[str, Any]:
        """The configuration as plain values: nothing in it is interpolated."""
        path, remedy = self.config, "Name a folder that train made."
        try:
            config = yaml.safe_load(path.read_bytes())
        except (OSError, yaml.YAMLError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"Cannot read {path}: {cause}. {remedy}") from error
        if not isinstance(config, dict) or not {"format_version", "names"} <= config.keys():
            raise InputError(f"{path} is not that of a training run. {remedy}")
        if config["format_version"] not in (1, 2):
            raise InputError(f"{path} is from a newer release. Upgrade hmer_pll.")
        return current_config(config)

    def write_notices(self, notices: Sequence[str]) -> None:
        if notices:
            write_text(self.path / "NOTICE.md", "\n\n".join(["# Notices", *notices]) + "\n")

    def write_history(self, history: Sequence[Mapping[str, float]]) -> None:
        write_csv(self.path / "metrics.csv", history)

    def write_curves(self, history: Sequence[Mapping[str, float]], title: str) -> None:
        write_bytes(self.path / "curves.png", draw_curves(history, title))

    def write_predictions(self, sets: Mapping[str, Mapping[str, str]]) -> None:
        for name, predictions in sets.items():
            rows = (f"{label_row(sample, text)}\n" for sample, text in sorted(predictions.items()))
            write_text(self.path / "predictions" / f"{name}.tsv", "".join(rows))

    def write_reports(self, files: Mapping[str, Rows | str | bytes]) -> None:
        for name, content in files.items():
            if isinstance(content, str):
                write_text(self.path / name, content)
            elif isinstance(content, bytes):
                write_bytes(self.path / name, content)
            else:
                write_csv(self.path / name, content)

    def write_results(self, results: Mapping[str, Any]) -> None:
        libraries = ("torch", "torchvision", "lightning", "torchmetrics", "hydra-core")
        versions = {"hmer_pll": __version__, "python": platform.python_version()}
        versions |= {name: version(name) for name in libraries}
        stored = {"format_version": FORMAT_VERSION, **results, "versions": versions}
        write_text(self.results, json.dumps(stored, indent=2, ensure_ascii=False) + "\n")

    def read_results(self) -> Results:
        try:
            return current_results(json.loads(self.results.read_bytes()))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self.results} cannot be read: {error}. train resume={self.path} writes it again."
            ) from error
