"""The configuration and the checkpoint with which a stopped run goes on."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hmer_pll.core.arguments import path_arguments
from hmer_pll.core.checkpoint import Checkpoint, load_checkpoint
from hmer_pll.core.errors import InputError
from hmer_pll.core.parts import require_trust
from hmer_pll.runtime.cli.config import Config
from hmer_pll.runtime.cli.shell import train_command
from hmer_pll.runtime.training.assembly import with_fallback_data
from hmer_pll.runtime.training.binding import bind, foreign_targets, with_absolute_paths
from hmer_pll.runtime.training.run_folder import INCIDENTAL, RunFolder, whole_epochs


def trainer_of(changes: Config) -> Config:
    """As far as this process can know. Only the first machine needs the run's folder."""
    with suppress(InputError):
        return RunFolder(Path(changes["resume"])).read_config()["trainer"] | changes["trainer"]
    return changes["trainer"]


def changed_config(stored: Config, changes: Config) -> Config:
    """With the settings of conf/resume.yaml."""
    for target in foreign_targets(stored):
        require_trust(target, changes["trust"])
    movable = {"num_workers", *path_arguments(bind(stored["data"], "data").func)}
    if fixed := sorted(changes["data"].keys() - movable):
        raise InputError(f"data.{fixed[0]} would make it another run. Start one with init_from=.")
    stored = stored | ({"logger": {}} if changes["new_logger"] else {})
    config = stored | {key: stored[key] | changes[key] for key in ("data", "trainer", "logger")}
    if changes["data_dir"] is not None and "data_dir" in config["data"]:
        config["data_dir"] = config["data"]["data_dir"] = changes["data_dir"]
    return with_absolute_paths(config)


def same_job(config: Config, folder: RunFolder) -> Config:
    """For a sweep's job that was begun before. One with other settings is refused."""
    stored = folder.read_config()
    if config["fallback_data"] and not stored["fallback_data"]:
        config = with_fallback_data(config)
    for key, old, new in _differences(stored, config):
        raise InputError(
            f"{folder.path} holds a run with {key}={old}, not {new}, and a run never overwrites "
            "another. Name another hydra.sweep.dir."
        )
    return config | {"run_id": stored["run_id"]}


def _differences(old: Any, new: Any, key: str = "") -> Iterator[tuple[str, Any, Any]]:
    if key in (*INCIDENTAL, "data_dir", "trainer.max_time") or old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    else:
        yield key, old, new


def has_finished(folder: RunFolder, epochs: int) -> bool:
    """A run that a time limit ended has results too."""
    results = folder.read_results() if folder.results.exists() else None
    return bool(results and (results.get("stopped_early") or whole_epochs(results) >= epochs))


def last_checkpoint(folder: RunFolder, trainer: Config) -> Checkpoint | None:
    """None for a run that is new, or that stopped before it had saved a step."""
    if not folder.last.exists():
        if folder.best.exists():
            raise InputError(
                f"{folder.last} is gone, and to begin again would overwrite the run. Start a new "
                f"one with init_from={folder.best}"
            )
        return None
    checkpoint = load_checkpoint(folder.last)
    if "progress" not in checkpoint:
        raise InputError(f"{folder.last} holds weights alone. Start a new run with init_from=.")
    if (done := len(checkpoint["progress"]["history"])) > trainer["max_epochs"]:
        raise InputError(f"The run has done {done} epochs. Set trainer.max_epochs to that or more.")
    steps, begun = checkpoint["global_step"], checkpoint["origin"]["epoch"]
    if begun > done and 0 <= trainer.get("max_steps", -1) <= steps:
        raise InputError(f"The run has done {steps} steps. Raise trainer.max_steps.")
    return checkpoint if steps else None


def resume_command(folder: RunFolder, config: Config) -> str:
    packages = sorted({target.partition(".")[0] for target in foreign_targets(config)})
    trust = [f"trust=[{','.join(packages)}]"] if packages else []
    return train_command([f"resume={folder.path.absolute()}", *trust])
