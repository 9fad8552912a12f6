"""One training run, from its configuration to its results."""

import itertools
import logging
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lightning import Callback

from hmer_pll.core.checkpoint import Progress as StoredProgress
from hmer_pll.core.checkpoint import load_checkpoint, load_weights
from hmer_pll.core.errors import InputError, RunError
from hmer_pll.core.parts import require_trust
from hmer_pll.core.tables import write_csv
from hmer_pll.runtime.assembly import Assembly, assemble, reassemble
from hmer_pll.runtime.binding import bind, is_own, targets
from hmer_pll.runtime.config import Config, with_absolute_paths
from hmer_pll.runtime.evaluation import score_test_sets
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
    RunFolder.require_free(config["run_dir"])
    build_trainer(config["trainer"])  # to refuse a wrong setting before any work is done
    tracker = bind(config["logger"], "logger")()
    assembly = assemble(with_absolute_paths(config) | {"run_id": uuid.uuid4().hex[:12]})
    folder = RunFolder.create(config["run_dir"], config["names"]["experiment"])
    return _run(assembly, folder, tracker, None)


def resume(changes: Config) -> dict[str, Any]:
    """Go on from a run's last whole epoch, with the settings of conf/resume.yaml."""
    folder = RunFolder(Path(changes["resume"]))
    config = folder.read_config()
    for target in targets(config):
        if not is_own(target):
            require_trust(target, changes["trust"])
    if fixed := sorted(changes["data"].keys() - _CHANGED_ON_RESUME):
        raise InputError(f"data.{fixed[0]} would make it another run. Start one with init_from=.")
    if changes["data_dir"] is not None and "data_dir" in config["data"]:
        config["data_dir"] = config["data"]["data_dir"] = changes["data_dir"]
    config["data"] |= changes["data"]
    config["trainer"] |= changes["trainer"]
    build_trainer(config["trainer"])
    tracker = bind(config["logger"], "logger")()

    config = with_absolute_paths(config)
    if not folder.last.exists():  # stopped in its first epoch
        return _run(assemble(config), folder, tracker, None)
    checkpoint = load_checkpoint(folder.last)
    if "progress" not in checkpoint:
        raise InputError(f"{folder.last} holds weights alone. Start a new run with init_from=.")
    if (done := len(checkpoint["progress"]["history"])) > config["trainer"]["max_epochs"]:
        raise InputError(f"The run has done {done} epochs. Set trainer.max_epochs to that or more.")
    return _run(
        reassemble(config, checkpoint, folder.last), folder, tracker, checkpoint["progress"]
    )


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
    recorder = Recorder(folder, assembly, meter, tracker, progress)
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
    for name, rows in data.findings(method.eval()).items():
        write_csv(folder.path / name, rows)
    metrics = data.judge(method) | {name: best[name] for name in best if name.startswith("val/")}
    metrics |= score_test_sets(method, data, build_trainer(config["trainer"], [Progress()]), folder)
    images, seconds = (
        sum(row[key] for row in history) for key in ("train_images", "train_seconds")
    )
    results = assembly.blueprint["origin"] | {
        "data": assembly.blueprint["data"]["name"],
        "epochs": len(history),
        "headline_metric": method.headline_metric,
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
