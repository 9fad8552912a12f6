"""The configuration and the checkpoint with which a stopped run goes on."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hmer_pll.core.arguments import path_arguments
from hmer_pll.core.checkpoint import Checkpoint, load_checkpoint
from hmer_pll.core.compute.distributed import rank
from hmer_pll.core.errors import InputError, RunError, WriteError
from hmer_pll.core.parts import require_trust
from hmer_pll.core.stored.run_folders import with_notices_of_run
from hmer_pll.runtime.cli.config import Config
from hmer_pll.runtime.cli.shell import train_command
from hmer_pll.runtime.runs.run_folder import INCIDENTAL, RunFolder
from hmer_pll.runtime.training.assembly import with_fallback_data, with_length
from hmer_pll.runtime.training.binding import bind, foreign_targets, with_absolute_paths

log = logging.getLogger(__name__)


def trainer_of(changes: Config) -> Config:
    """The trainer's settings, as far as they are known. Only one machine needs the folder."""
    with suppress(InputError):
        return RunFolder(Path(changes["resume"])).read_config()["trainer"] | changes["trainer"]
    return changes["trainer"]


def changed_config(stored: Config, changes: Config) -> Config:
    """The stored configuration with the settings of conf/resume.yaml."""
    for target in foreign_targets(stored):
        require_trust(target, changes["trust"])
    movable = {"num_workers", *path_arguments(bind(stored["data"], "data").func)}
    if fixed := sorted(changes["data"].keys() - movable):
        raise InputError(f"data.{fixed[0]} would make it another run. Start one with init_from=.")
    stored = stored | ({"logger": {}} if changes["new_logger"] else {})
    config = stored | {key: stored[key] | changes[key] for key in ("data", "trainer", "logger")}
    if changes["data_dir"] is not None and "data_dir" in config["data"]:
        config["data_dir"] = config["data"]["data_dir"] = changes["data_dir"]
    return with_absolute_paths(with_length(config, stored["trainer"]["max_epochs"]))


def same_job(config: Config, folder: RunFolder) -> Config:
    """The configuration of a sweep's job that was begun before. Other settings are refused."""
    stored = folder.read_config()
    config = with_length(config, stored["trainer"]["max_epochs"])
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
    """Whether the run has done its epochs. One that a time limit ended has results too."""
    results = folder.read_results() if folder.results.exists() else None
    return bool(results and (results.get("stopped_early") or results["whole_epochs"] >= epochs))


def last_checkpoint(folder: RunFolder, config: Config) -> Checkpoint | None:
    """The checkpoint that a run goes on from, unless it is new or has saved no step."""
    if not folder.last.exists():
        if folder.best.exists():
            raise InputError(
                f"{folder.last} is gone, and to begin again would overwrite the run. Start a new "
                f"one with init_from={folder.best}"
            )
        return None
    checkpoint = with_notices_of_run(load_checkpoint(folder.last), config)
    trainer = config["trainer"]
    if "progress" not in checkpoint:
        raise InputError(f"{folder.last} holds weights alone. Start a new run with init_from=.")
    if (done := len(checkpoint["progress"]["history"])) > trainer["max_epochs"]:
        raise InputError(f"The run has done {done} epochs. Set trainer.max_epochs to that or more.")
    steps, begun = checkpoint["global_step"], checkpoint["origin"]["epoch"]
    if begun > done and 0 <= trainer.get("max_steps", -1) <= steps:
        raise InputError(f"The run has done {steps} steps. Raise trainer.max_steps.")
    return checkpoint if steps else None


@contextmanager
def saying_how_to_resume(folder: RunFolder, config: Config) -> Iterator[None]:
    """Print the command that goes on with a run that is stopped, unless it would fail again."""
    try:
        yield
    except BaseException as error:
        would_recur = isinstance(error, InputError | RunError) and not isinstance(error, WriteError)
        if rank() == 0 and folder.config.exists() and not would_recur:
            packages = sorted({target.partition(".")[0] for target in foreign_targets(config)})
            trust = [f"trust=[{','.join(packages)}]"] if packages else []
            command = train_command([f"resume={folder.path.absolute()}", *trust])
            log.error("Stopped. To go on from the last checkpoint:\n  %s", command)
        raise
