"""One training run, from its configuration to its results."""

import itertools
import logging
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from lightning import Callback

from hmer_pll.core.checkpoint import Checkpoint, load_checkpoint, load_weights
from hmer_pll.core.checkpoint import Progress as StoredProgress
from hmer_pll.core.errors import InputError, RunError
from hmer_pll.core.parts import require_trust
from hmer_pll.runtime.assembly import Assembly, assemble
from hmer_pll.runtime.binding import bind, is_own, targets
from hmer_pll.runtime.config import Config
from hmer_pll.runtime.evaluation import score_test_sets, trusted
from hmer_pll.runtime.meter import Meter
from hmer_pll.runtime.progress import CpuEstimate, Progress
from hmer_pll.runtime.recorder import EpochSeed, Recorder
from hmer_pll.runtime.run_folder import RunFolder
from hmer_pll.runtime.shell import quote
from hmer_pll.runtime.tracking import Tracker
from hmer_pll.runtime.trainer import build_trainer, describe_hardware, late_refusals

log = logging.getLogger(__name__)

_EXAMPLES = 32
_CHANGED_ON_RESUME = {"num_workers", "root"}


def train(config: Config) -> dict[str, Any]:
    """Start a run. Returns what it writes to results.json."""
    run_dir = config["run_dir"]
    if HydraConfig.initialized() and HydraConfig.get().mode == RunMode.MULTIRUN:
        if run_dir is not None:
            raise InputError(
                "Each job of a sweep has its own folder. Set hydra.sweep.dir, not run_dir."
            )
        run_dir = HydraConfig.get().runtime.output_dir
    RunFolder.require_free(run_dir)
    build_trainer(config["trainer"])  # to refuse a wrong setting before any work is done
    tracker = bind(config["logger"], "logger")()
    config = config | {"run_id": uuid.uuid4().hex[:12]}
    if config["init_from"] is not None:
        config["init_from"] = str(Path(config["init_from"]).absolute())
    assembly = assemble(config, _opened(config["init_from"]))
    return _run(assembly, RunFolder.create(run_dir, config["names"]["experiment"]), tracker, None)


def resume(changes: Config) -> dict[str, Any]:
    """Go on from a run's last whole epoch, with the settings of conf/resume.yaml."""
    folder = RunFolder(Path(changes["resume"]))
    config = folder.read_config()
    for target in targets(config):
        if not is_own(target):
            require_trust(target, trusted(changes))
    if fixed := sorted(changes["data"].keys() - _CHANGED_ON_RESUME):
        raise InputError(f"data.{fixed[0]} would make it another run. Start one with init_from=.")
    moved = {} if changes["data_dir"] is None else {"data_dir": changes["data_dir"]}
    config |= moved | {"data": config["data"] | moved | changes["data"]}
    config["trainer"] |= changes["trainer"]
    build_trainer(config["trainer"])
    tracker = bind(config["logger"], "logger")()

    start = _opened(folder.last if folder.last.exists() else config["init_from"])
    progress = start[1].get("progress") if start and start[0] == folder.last else None
    if progress and (done := len(progress["history"])) > config["trainer"]["max_epochs"]:
        raise InputError(
            f"The run has done {done} epochs. Set trainer.max_epochs to at least that."
        )
    return _run(assemble(config, start), folder, tracker, progress)


def _opened(path: str | Path | None) -> tuple[Path, Checkpoint] | None:
    return None if path is None else (Path(path), load_checkpoint(Path(path)))


def _run(
    assembly: Assembly, folder: RunFolder, tracker: Tracker, progress: StoredProgress | None
) -> dict[str, Any]:
    folder.write_config(assembly.config)
    log.info("The run's folder is %s", folder.path)
    tracker.start(folder.path, assembly.config, assembly.config["run_id"])
    try:
        recorder, precision = _fit(assembly, folder, tracker, progress)
        results = _conclude(assembly, folder, recorder, precision)
        tracker.log_results(results["metrics"], _examples(assembly))
    except BaseException as error:
        if not isinstance(error, InputError | RunError):
            command = f"python -m hmer_pll.train {quote(f'resume={folder.path.absolute()}')}"
            log.error("Stopped. To go on from the last whole epoch:\n  %s", command)
        tracker.finish(failed=True)
        raise
    tracker.finish(failed=False)
    log.info("The checkpoints, curves and predictions are in %s", folder.path)
    return results


def _fit(
    assembly: Assembly, folder: RunFolder, tracker: Tracker, progress: StoredProgress | None
) -> tuple[Recorder, str]:
    config, data, method = assembly.config, assembly.data, assembly.method
    meter = Meter()
    recorder = Recorder(folder, assembly.blueprint, assembly.monitor, meter, tracker, progress)
    callbacks: list[Callback] = [EpochSeed(config["seed"]), meter, Progress(), tracker, recorder]
    if config["smaller_experiments"]:
        callbacks.append(CpuEstimate(config["smaller_experiments"]))
    trainer = build_trainer(config["trainer"], callbacks)

    parameters = sum(parameter.numel() for parameter in method.parameters())
    log.info("Training %s parameters on %s.", f"{parameters:,}", describe_hardware(trainer))
    log.info("Samples: %s.", ", ".join(f"{name} {size}" for name, size in data.sizes.items()))
    for note in data.notes:
        log.info(note)
    if len(recorder.history) < config["trainer"]["max_epochs"]:
        with late_refusals():
            trainer.fit(method, datamodule=data)
    else:
        recorder.write_history()
    return recorder, trainer.precision


def _conclude(
    assembly: Assembly, folder: RunFolder, recorder: Recorder, precision: str
) -> dict[str, Any]:
    config, data, method = assembly.config, assembly.data, assembly.method
    load_weights(method, load_checkpoint(folder.best)["state_dict"], folder.best)
    best, history = recorder.best_row, recorder.history
    metrics = {name: value for name, value in best.items() if name.startswith("val/")}
    metrics |= score_test_sets(method, data, build_trainer(config["trainer"], [Progress()]), folder)
    images, seconds = (
        sum(row[key] for row in history) for key in ("train_images", "train_seconds")
    )
    results = assembly.blueprint["origin"] | {
        "partial_rate": config.get("partial_rate"),
        "data": assembly.blueprint["data"]["name"],
        "epochs": len(history),
        "best_epoch": best["epoch"],
        "precision": precision,
        "train_images_per_second": round(images / seconds, 2),
        "peak_memory_mb": max(row["peak_memory_mb"] for row in history),
        "skipped_rows": data.skipped,
        "notes": data.notes,
        "metrics": metrics,
    }
    folder.write_results(results)
    return results


def _examples(assembly: Assembly) -> Iterator[dict[str, Any]]:
    """Made only if the logger asks for them."""
    data, method = assembly.data, assembly.method.eval()
    name = [*data.watched, *data.test_sets, "train"][0]
    rows = (row for batch in data.evaluation_loader(name) for row in method.examples(batch))
    yield from itertools.islice(rows, _EXAMPLES)
