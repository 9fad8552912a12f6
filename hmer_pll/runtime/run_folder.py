"""A run's folder, and the files in it. See docs/runs.md."""

import itertools
import json
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from hmer_pll import __version__
from hmer_pll.core.errors import InputError
from hmer_pll.core.files import write_bytes, write_text
from hmer_pll.core.tables import write_csv
from hmer_pll.runtime.curves import draw_curves

FORMAT_VERSION = 1


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def create(cls, run_dir: str | None, name: str) -> "RunFolder":
        """An empty folder: `run_dir`, or else a new one under outputs/`name`."""
        try:
            if run_dir is None:
                return cls(
                    _new_folder(Path("outputs", name, f"{datetime.now():%Y-%m-%d_%H-%M-%S}"))
                )
            cls.require_free(run_dir)
            Path(run_dir).mkdir(parents=True, exist_ok=True)
            return cls(Path(run_dir))
        except OSError as error:
            raise InputError(
                f"Cannot make the folder {error.filename}: {error.strerror}. Name another run_dir."
            ) from error

    @classmethod
    def require_free(cls, run_dir: str | None) -> None:
        """A folder may hold other things, such as a log of the output, but nothing of a run."""
        if run_dir is None:
            return
        ours = (
            "config.yaml",
            "results.json",
            "metrics.csv",
            "curves.png",
            "checkpoints",
            "predictions",
        )
        if taken := [name for name in ours if Path(run_dir, name).exists()]:
            raise InputError(
                f"{run_dir} has a {taken[0]} already, and a run never overwrites another. Name "
                f"another run_dir, or go on with that run: train resume={run_dir}"
            )

    @property
    def best(self) -> Path:
        return self.path / "checkpoints" / "best.ckpt"

    @property
    def last(self) -> Path:
        return self.path / "checkpoints" / "last.ckpt"

    def write_config(self, config: Mapping[str, Any]) -> None:
        # With no run_dir, so that running it again makes a new folder.
        stored = {"format_version": FORMAT_VERSION, **config, "run_dir": None}
        write_text(
            self.path / "config.yaml", yaml.safe_dump(stored, sort_keys=False, allow_unicode=True)
        )

    def read_config(self) -> dict[str, Any]:
        """As plain values: nothing in it is interpolated."""
        path = self.path / "config.yaml"
        try:
            config = yaml.safe_load(path.read_bytes())
        except (OSError, yaml.YAMLError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(
                f"Cannot read {path}: {cause}. Name a folder that train made."
            ) from error
        if not isinstance(config, dict) or not {"format_version", "names"} <= config.keys():
            raise InputError(
                f"{path} is not that of a training run. Name a folder that train made."
            )
        if config["format_version"] != FORMAT_VERSION:
            raise InputError(f"{path} is from a newer release. Upgrade hmer_pll.")
        return config

    def write_history(self, history: Sequence[Mapping[str, float]], title: str) -> None:
        write_csv(self.path / "metrics.csv", history)
        write_bytes(self.path / "curves.png", draw_curves(history, title))

    def write_predictions(self, name: str, predictions: Mapping[str, str]) -> None:
        rows = (f"{sample}\t{text}\n" for sample, text in sorted(predictions.items()))
        write_text(self.path / "predictions" / f"{name}.tsv", "".join(rows))

    def write_results(self, results: Mapping[str, Any]) -> None:
        libraries = ("torch", "torchvision", "lightning", "torchmetrics", "hydra-core")
        versions = {"hmer_pll": __version__, "python": platform.python_version()}
        versions |= {name: version(name) for name in libraries}
        stored = {"format_version": FORMAT_VERSION, **results, "versions": versions}
        write_text(
            self.path / "results.json", json.dumps(stored, indent=2, ensure_ascii=False) + "\n"
        )


def _new_folder(path: Path) -> Path:
    """Runs that start in the same second get a number."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        candidate = path if number == 1 else path.with_name(f"{path.name}_{number}")
        try:
            candidate.mkdir()
            break
        except FileExistsError:
            continue
    return candidate
