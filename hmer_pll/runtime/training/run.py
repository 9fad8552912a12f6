"""One training run, from its configuration to its results."""

import itertools
import logging
import uuid
from collections.abc import Iterator
from functools import partial
from typing import Any

from lightning import Callback

from hmer_pll.core.checkpoint import Progress as StoredProgress
from hmer_pll.core.distributed import from_first, gather_objects, in_turns, rank
from hmer_pll.core.errors import InputError, RunError, WriteError
from hmer_pll.runtime.cli.config import Config, with_absolute_paths
from hmer_pll.runtime.cli.process_settings import tune_process
from hmer_pll.runtime.training.assembly import Assembly, assemble, reassemble
from hmer_pll.runtime.training.binding import bind
from hmer_pll.runtime.training.callbacks.memory import BatchNames
from hmer_pll.runtime.training.callbacks.meter import Meter
from hmer_pll.runtime.training.callbacks.mid_epoch import MidEpoch
from hmer_pll.runtime.training.callbacks.progress import CpuEstimate, Progress
from hmer_pll.runtime.training.callbacks.recorder import EpochSeed, Recorder
from hmer_pll.runtime.training.claim import claim
from hmer_pll.runtime.training.evaluation import score_test_sets
from hmer_pll.runtime.training.launch.cluster import joined
from hmer_pll.runtime.training.launch.processes import spread
from hmer_pll.runtime.training.resuming import (
    changed_config,
    has_all_epochs,
    last_checkpoint,
    resume_command,
    same_job,
)
from hmer_pll.runtime.training.run_folder import Results, RunFolder
from hmer_pll.runtime.training.tracking import Tracker
from hmer_pll.runtime.training.trainer import build_trainer, describe_hardware, late_refusals

log = logging.getLogger(__name__)

_EXAMPLES = 32
_CALIBRATED_ON = 1000


def train(config: Config) -> Results | None:
    """Start a run. Returns what it writes to results.json; None in a cluster's other processes.

    A sweep's job that was begun before is resumed, or if it has all its epochs, left as it is.
    """
    config = with_absolute_paths(config) | {"run_id": uuid.uuid4().hex[:12]}
    with joined(), claim(config["run_dir"], config["names"]["experiment"]) as folder:
        if config.get("sweep") and from_first(folder.config.exists):
            config = from_first(lambda: same_job(config, folder))
            if from_first(lambda: has_all_epochs(folder, config["trainer"]["max_epochs"])):
                log.info("This job has finished already.")
                return None if rank() else folder.read_results()
        else:
            from_first(folder.require_free)
        return _supervise(config, folder)


def resume(changes: Config) -> Results | None:
    """Go on from a run's last checkpoint, with the settings of conf/resume.yaml."""
    with joined(), claim(changes["resume"], "") as folder:
        return _supervise(changed_config(from_first(folder.read_config), changes), folder)


def _supervise(config: Config, folder: RunFolder) -> Results | None:
    try:
        return spread(partial(_work, config, folder), config["trainer"])
    except BaseException as error:
        would_recur = isinstance(error, InputError | RunError) and not isinstance(error, WriteError)
        if rank() == 0 and folder.config.exists() and not would_recur:
            command = resume_command(folder, config)
            log.error("Stopped. To go on from the last checkpoint:\n  %s", command)
        raise


def _work(config: Config, folder: RunFolder) -> Results:
    """What each process does. Only the first touches the folder."""
    tune_process()
    tracker: Tracker = Tracker() if rank() else bind(config["logger"], "logger")()
    last = from_first(lambda: last_checkpoint(folder, config["trainer"]["max_epochs"]))
    assembly = in_turns(lambda: reassemble(config, last, folder.last) if last else assemble(config))
    views = gather_objects((assembly.blueprint["spec"], assembly.data.sizes))
    if any(view != views[0] for view in views):
        raise InputError("The machines have different data. Give each the same data_dir.")
    if rank() == 0:
        folder.write_config(assembly.config)
        folder.write_notices(assembly.blueprint["notices"])
    log.info("The run's folder is %s", folder.path)
    tracker.start(folder.path, assembly.config, config["run_id"], assembly.data.public)
    try:
        recorder, precision = _fit(assembly, folder, tracker, last["progress"] if last else None)
        results = _conclude(assembly, folder, recorder, precision)
        tracker.log_results(results["metrics"], _examples(assembly))
    except BaseException:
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
    mid_epoch = MidEpoch(assembly, meter, progress.get("cut") if progress else None)
    recorder = Recorder(folder, assembly, meter, mid_epoch, tracker, progress)
    callbacks: list[Callback] = [
        EpochSeed(config["seed"]),
        meter,
        Progress(),
        BatchNames(),
        tracker,
    ]
    callbacks += [mid_epoch, recorder]
    if config["smaller_experiments"]:
        callbacks.append(CpuEstimate(config["smaller_experiments"]))
    trainer = build_trainer(config["trainer"], callbacks)

    parameters = sum(parameter.numel() for parameter in method.parameters())
    log.info("Training %s parameters on %s.", f"{parameters:,}", describe_hardware(trainer))
    log.info("Samples: %s.", ", ".join(f"{name} {size}" for name, size in data.sizes.items()))
    for note in data.notes:
        log.info(note)
    recorder.restore_folder()
    epochs = config["trainer"]["max_epochs"]
    if len(recorder.history) < epochs:
        with late_refusals():
            trainer.fit(method, datamodule=data)
    if recorder.whole_epochs < epochs:
        data.notes.append(
            f"A limit under trainer ended the run after {recorder.whole_epochs} whole epochs of "
            f"{epochs}. resume= goes on from there."
        )
    return recorder, trainer.precision


def _conclude(assembly: Assembly, folder: RunFolder, recorder: Recorder, precision: str) -> Results:
    config, data, method = assembly.config, assembly.data, assembly.method
    method.load_state_dict(recorder.best_weights)
    method.eval()
    best, history = recorder.best_row, recorder.history
    metrics = data.judge(method) | {name: best[name] for name in best if name.startswith("val/")}
    scores, predictions = score_test_sets(
        method, data, build_trainer(config["trainer"], [Progress()])
    )
    images, seconds = (
        sum(row[key] for row in history) for key in ("train_images", "train_seconds")
    )
    results = assembly.blueprint["origin"] | {
        "data": assembly.blueprint["data"]["name"],
        "epochs": len(history),
        "whole_epochs": recorder.whole_epochs,
        "headline_metric": method.headline_metric,
        "best_epoch": best["epoch"],
        "precision": precision,
        "train_images_per_second": round(images / seconds, 2),
        "peak_memory_mb": max(row["peak_memory_mb"] for row in history),
        "skipped_rows": data.skipped,
        "shared_images": data.shared,
        "notes": data.notes,
        "notices": assembly.blueprint["notices"],
        "metrics": metrics | scores,
    }
    if rank() == 0:
        recorder.draw_curves()
        log.info("Calibrating the confidence.")
        calibration = data.calibrate(method.eval(), _calibration_size(config))
        findings = data.findings(method.eval())
        # Only now that all exist do they replace those of an earlier finish.
        recorder.save_best(calibration)
        folder.write_history(history)
        folder.write_predictions(predictions)
        for name, content in findings.items():
            folder.write_finding(name, content)
        folder.write_results(results)  # the last file: it marks the run as finished
    return results


def _calibration_size(config: Config) -> int:
    """A trial that validates on a few batches calibrates on as few."""
    limit = config["trainer"]["limit_val_batches"]
    most = limit * config["data"].get("batch_size", 1) if isinstance(limit, int) else _CALIBRATED_ON
    return min(most, _CALIBRATED_ON)


def _examples(assembly: Assembly) -> Iterator[dict[str, Any]]:
    """Made only if the logger asks for them."""
    data, method = assembly.data, assembly.method.eval()
    name = [*data.watched, *data.test_sets, "train"][0]
    rows = (row for batch in data.evaluation_loader(name) for row in method.examples(batch))
    yield from itertools.islice(rows, _EXAMPLES)
