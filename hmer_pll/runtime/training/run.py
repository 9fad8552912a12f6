"""One training run, from its configuration to its results. docs/runs.md has its life cycle."""

import itertools
import logging
import os
import time
import uuid
from collections.abc import Iterator
from functools import partial
from typing import Any

from lightning import Callback, Trainer

from hmer_pll.core.distributed import from_first, gather_objects, in_turns, rank
from hmer_pll.core.errors import InputError, RunError, WriteError, require, suggestion
from hmer_pll.core.statistics import intervals
from hmer_pll.runtime.cli.config import Config
from hmer_pll.runtime.cli.process_settings import keep_compiled_shapes, tune_process
from hmer_pll.runtime.training import resuming
from hmer_pll.runtime.training.assembly import Assembly, assemble
from hmer_pll.runtime.training.binding import bind, build, with_absolute_paths
from hmer_pll.runtime.training.callbacks.best_epoch import BestEpoch
from hmer_pll.runtime.training.callbacks.memory import BatchNames
from hmer_pll.runtime.training.callbacks.meter import Meter
from hmer_pll.runtime.training.callbacks.progress import CpuEstimate
from hmer_pll.runtime.training.callbacks.recorder import Recorder
from hmer_pll.runtime.training.claim import claim
from hmer_pll.runtime.training.cost import measure_cost
from hmer_pll.runtime.training.evaluation import score_test_sets, speed_of
from hmer_pll.runtime.training.launch.cluster import joined
from hmer_pll.runtime.training.launch.processes import spread
from hmer_pll.runtime.training.loggers import Wandb, build_loggers, logging_to
from hmer_pll.runtime.training.run_folder import Results, RunFolder, migrated
from hmer_pll.runtime.training.trainer import build_trainer, describe_hardware, late_refusals

log = logging.getLogger(__name__)

_EXAMPLES = 32
_OF_THE_BEST_EPOCH = ("train/disambiguation_accuracy", "train/mean_candidates", "val/")


def train(config: Config) -> Results | None:
    """Start a run. Returns what it writes to results.json; None in a cluster's other processes.

    A sweep's job that was begun before is resumed, or if it has finished, left as it is.
    """
    agents = os.environ.get("WANDB_SWEEP_ID") and os.environ.get("WANDB_RUN_ID")
    run_id = agents or uuid.uuid4().hex[:12]
    config = with_absolute_paths(migrated(config)) | {"run_id": run_id}
    with (
        joined(config["trainer"]),
        claim(config["run_dir"], config["names"]["experiment"]) as folder,
    ):
        if config.get("sweep") and from_first(folder.config.exists):
            config = from_first(lambda: resuming.same_job(config, folder))
            if from_first(lambda: resuming.has_finished(folder, config["trainer"]["max_epochs"])):
                log.info("This job has finished already.")
                return None if rank() else folder.read_results()
        else:
            from_first(folder.require_free)
        return _supervise(config, folder)


def resume(changes: Config) -> Results | None:
    """Go on from a run's last checkpoint, with the settings of conf/resume.yaml."""
    with joined(resuming.trainer_of(changes)), claim(changes["resume"], "") as folder:
        return _supervise(resuming.changed_config(from_first(folder.read_config), changes), folder)


def objective(results: Results | None, metric: str | None) -> float | None:
    """What a sweeper gets of a run: `metric`, or else the one that picked the checkpoint."""
    if results is None or not (name := metric or results.get("monitor")):
        return None
    if name not in (metrics := results["metrics"]):
        if metric is None:
            return None
        raise InputError(
            f"The run has no optimized_metric={name}.{suggestion(name, metrics)}\nIt has "
            f"{', '.join(metrics)}. Its results are kept."
        )
    return metrics[name]


def _supervise(config: Config, folder: RunFolder) -> Results | None:
    try:
        return spread(partial(_work, config, folder), config["trainer"])
    except BaseException as error:
        would_recur = isinstance(error, InputError | RunError) and not isinstance(error, WriteError)
        if rank() == 0 and folder.config.exists() and not would_recur:
            command = resuming.resume_command(folder, config)
            log.error("Stopped. To go on from the last checkpoint:\n  %s", command)
        raise


def _work(config: Config, folder: RunFolder) -> Results:
    """What each process does. Only the first touches the folder."""
    if config["data"].get("pad_multiple", 1) > 1:
        keep_compiled_shapes()
    tune_process()
    last = from_first(lambda: resuming.last_checkpoint(folder, config["trainer"]))
    loggers = build_loggers(config.get("logger") or {}, folder.path)
    named = {f"callbacks.{k}": node for k, node in (config.get("callbacks") or {}).items() if node}
    for key, node in named.items():
        bind(node, key)  # a typing slip shows before the data is read
    run = in_turns(partial(assemble, config, last))
    config, data, method, resumed = run.config, run.data, run.method, bool(last)
    del last
    views = gather_objects((dict(data.spec), data.sizes))
    if any(view != views[0] for view in views):
        raise InputError("The machines have different data. Give each the same data_dir.")

    best = BestEpoch(run.monitor, data.standard_error)
    recorder = Recorder(folder, best)
    callbacks = [_callback(node, key, run, folder) for key, node in named.items()]
    callbacks += [Meter(), BatchNames(), CpuEstimate(config["smaller_experiments"]), best, recorder]
    every = (config.get("logger") or {}).get("every_n_steps", 50)
    trainer = build_trainer(
        config["trainer"], callbacks, folder.path, logger=loggers, log_every_n_steps=every
    )
    if rank() == 0:
        folder.write_config(config)
        folder.write_notices(method.notices)
    _announce(run, folder, trainer)

    with logging_to(trainer.loggers, config, data.public):
        with late_refusals():
            trainer.fit(method, datamodule=data, ckpt_path=folder.last if resumed else None)
        results = _conclude(run, folder, trainer, recorder)
        for logger in trainer.loggers:
            if isinstance(logger, Wandb):
                logger.log_results(results["metrics"], _examples(run))
    log.info("The checkpoints, curves and predictions are in %s", folder.path)
    return results


def _callback(node: Config, key: str, run: Assembly, folder: RunFolder) -> Callback:
    if node.get("monitor") == "auto":
        require(bool(run.monitor), f"{key}.monitor", "auto", "a metric's name, with select_on=last")
        node = node | {"monitor": run.monitor}
    # In a folder of its own, a ModelCheckpoint cannot overwrite last.ckpt.
    return build(node, key, dirpath=folder.last.parent / key.partition(".")[2])


def _announce(run: Assembly, folder: RunFolder, trainer: Trainer) -> None:
    parameters = sum(each.numel() for each in run.method.parameters() if each.requires_grad)
    log.info("The run's folder is %s", folder.path)
    log.info("Training %s parameters on %s.", f"{parameters:,}", describe_hardware(trainer))
    log.info("Samples: %s.", ", ".join(f"{name} {size}" for name, size in run.data.sizes.items()))
    for note in run.data.audit.notes:
        log.info(note)


def _conclude(run: Assembly, folder: RunFolder, trainer: Trainer, recorder: Recorder) -> Results:
    """`fit` has left the method with the best epoch's weights, and calibrated."""
    data, method, history, best = run.data, run.method, recorder.best.history, recorder.best.row
    whole, stopped_early = len(history) - recorder.cut, recorder.stopped_early(trainer)
    if whole < (trainer.max_epochs or 0):
        data.audit.notes.append(
            f"Early stopping ended the run after {whole} epochs of {trainer.max_epochs}."
            if stopped_early
            else f"A limit under trainer ended the run after {whole} whole epochs of "
            f"{trainer.max_epochs}. resume= goes on from there."
        )
    stopped_early |= trainer.global_step == trainer.max_steps
    started = time.perf_counter()
    scores, predictions = score_test_sets(method, data, trainer)
    cost = speed_of(predictions, started) | measure_cost(method, data)
    images, seconds = (sum(row[k] for row in history) for k in ("train_images", "train_seconds"))
    results: Results = {key: value for key, value in method.origin.items() if key != "epoch"} | {
        "data": method.trained_on["name"],
        "epochs": len(history),
        "whole_epochs": whole,
        "stopped_early": stopped_early,
        "headline_metric": method.headline_metric,
        "monitor": run.monitor,
        "best_epoch": best["epoch"],
        "precision": trainer.precision,
        "train_images_per_second": round(images / seconds, 2),
        **cost,
        "peak_memory_mb": max(row["peak_memory_mb"] for row in history),
        "skipped_rows": len(data.audit.faults),
        "shared_images": data.audit.shared,
        "notes": data.audit.notes,
        "notices": method.notices,
        "metrics": {k: v for k, v in best.items() if k.startswith(_OF_THE_BEST_EPOCH)} | scores,
    }
    results["intervals"] = intervals(results["metrics"])
    if rank() == 0:
        # Only now that all exist do they replace those of an earlier finish.
        recorder.draw_curves(method)
        recorder.save_best(method)
        folder.write_history(history)
        folder.write_predictions(predictions)
        folder.write_reports(method.reports)
        folder.write_results(results)  # the last file: it marks the run as finished
    return results


def _examples(run: Assembly) -> Iterator[dict[str, Any]]:
    """Made only if the logger asks for them."""
    data, method = run.data, run.method.eval()
    name = [*data.watched, *data.test_sets, "train"][0]
    rows = (row for batch in data.evaluation_loader(name) for row in method.examples(batch))
    yield from itertools.islice(rows, _EXAMPLES)
