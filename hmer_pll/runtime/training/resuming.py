"""The configuration and the checkpoint with which a stopped run goes on."""

from collections.abc import Iterator
from typing import Any

from hmer_pll.core.checkpoint import Checkpoint, load_checkpoint
from hmer_pll.core.errors import InputError
from hmer_pll.core.parts import require_trust
from hmer_pll.runtime.cli.config import DATA_PATHS, Config, with_absolute_paths
from hmer_pll.runtime.cli.shell import train_command
from hmer_pll.runtime.training.assembly import with_fallback_data
from hmer_pll.runtime.training.binding import is_own, targets
from hmer_pll.runtime.training.run_folder import RunFolder, whole_epochs

_CHANGED_ON_RESUME = {"num_workers", *DATA_PATHS}
# What may differ when a sweep is started again.
_NO_PART_OF_A_JOB = {
    *("format_version", "run_id", "run_dir", "sweep", "logger", "trust", "data_dir"),
    *("data.data_dir", "data.num_workers", "trainer.max_time"),
}


def changed_config(stored: Config, changes: Config) -> Config:
    """With the settings of conf/resume.yaml."""
    for target in _foreign_targets(stored):
        require_trust(target, changes["trust"])
    if fixed := sorted(changes["data"].keys() - _CHANGED_ON_RESUME):
        raise InputError(f"data.{fixed[0]} would make it another run. Start one with init_from=.")
    config = stored | {group: stored[group] | changes[group] for group in ("data", "trainer")}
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
    if key in _NO_PART_OF_A_JOB or old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    else:
        yield key, old, new


def has_all_epochs(folder: RunFolder, epochs: int) -> bool:
    """A run that a time limit ended has results too."""
    return folder.results.exists() and whole_epochs(folder.read_results()) >= epochs


def last_checkpoint(folder: RunFolder, epochs: int) -> Checkpoint | None:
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
    if (done := len(checkpoint["progress"]["history"])) > epochs:
        raise InputError(f"The run has done {done} epochs. Set trainer.max_epochs to that or more.")
    return checkpoint if done or "cut" in checkpoint["progress"] else None


def resume_command(folder: RunFolder, config: Config) -> str:
    packages = sorted({target.partition(".")[0] for target in _foreign_targets(config)})
    trust = [f"trust=[{','.join(packages)}]"] if packages else []
    return train_command([f"resume={folder.path.absolute()}", *trust])


def _foreign_targets(config: Config) -> list[str]:
    return [target for target in targets(config) if not is_own(target)]
