"""One training run, from its configuration to its results. `life_cycle` is its whole story."""

import logging
import os
import uuid
from functools import partial

from lightning import Callback, Trainer

from hmer_pll.core.compute.devices import loading_on
from hmer_pll.core.compute.distributed import from_first, gather_objects, in_turns, rank
from hmer_pll.core.data.datamodule import ExperimentData, Mode
from hmer_pll.core.errors import InputError, require, suggestion
from hmer_pll.core.stored.run_folders import current_config
from hmer_pll.runtime.cli.config import Config
from hmer_pll.runtime.cli.process_settings import tune_process
from hmer_pll.runtime.runs.claim import claim
from hmer_pll.runtime.runs.run_folder import Results, RunFolder
from hmer_pll.runtime.training import resuming
from hmer_pll.runtime.training.assembly import Assembly, Start, as_run, assemble
from hmer_pll.runtime.training.binding import bind, build, with_absolute_paths
from hmer_pll.runtime.training.callbacks.best_epoch import BestEpoch
from hmer_pll.runtime.training.callbacks.memory import BatchNames
from hmer_pll.runtime.training.callbacks.meter import Meter
from hmer_pll.runtime.training.callbacks.progress import CpuEstimate
from hmer_pll.runtime.training.callbacks.recorder import Recorder
from hmer_pll.runtime.training.conclusion import conclude
from hmer_pll.runtime.training.launch.cluster import process_group
from hmer_pll.runtime.training.launch.processes import on_each_device
from hmer_pll.runtime.training.loggers import build_loggers, logging_to
from hmer_pll.runtime.training.scoring.baseline import Baseline
from hmer_pll.runtime.training.trainer import (
    build_trainer,
    describe_hardware,
    late_refusals,
    trial_trainer,
)

log = logging.getLogger(__name__)


def train(config: Config) -> Results | None:
    """Start a run. Returns what it writes to results.json; None in a cluster's other processes.

    A sweep's job that was begun before is resumed, or if it has finished, left as it is.
    """
    agents = os.environ.get("WANDB_SWEEP_ID") and os.environ.get("WANDB_RUN_ID")
    run_id = agents or uuid.uuid4().hex[:12]
    config = with_absolute_paths(current_config(config)) | {"run_id": run_id}
    with (
        process_group(config["trainer"]),
        claim(config["run_dir"], config["names"]["experiment"]) as folder,
    ):
        if config.get("sweep") and from_first(folder.config.exists):
            config = from_first(lambda: resuming.same_job(config, folder))
            if from_first(lambda: resuming.has_finished(folder, config["trainer"]["max_epochs"])):
                log.info("This job has finished already.")
                return None if rank() else folder.read_results()
        else:
            from_first(folder.require_free)
        with resuming.saying_how_to_resume(folder, config):
            return on_each_device(partial(life_cycle, config, folder), config["trainer"])


def resume(changes: Config) -> Results | None:
    """Go on from a run's last checkpoint, with the settings of conf/resume.yaml."""
    with process_group(resuming.trainer_of(changes)), claim(changes["resume"], "") as folder:
        config = resuming.changed_config(from_first(folder.read_config), changes)
        with resuming.saying_how_to_resume(folder, config):
            return on_each_device(partial(life_cycle, config, folder), config["trainer"])


def life_cycle(config: Config, folder: RunFolder) -> Results:
    """Build, fit and score a run, in each of its processes. Only the first one writes."""
    tune_process(_compiled_layers(config["data"]))
    start = from_first(lambda: Start.of(config, resuming.last_checkpoint(folder, config)))
    resumed_from = folder.last if start.mode is Mode.RESUME else None
    loggers = build_loggers(config.get("logger") or {}, folder.path)
    named = {f"callbacks.{k}": node for k, node in (config.get("callbacks") or {}).items() if node}
    for key, node in named.items():
        bind(node, key)  # a typing slip shows before the data is read

    with loading_on(trial_trainer(config["trainer"]).strategy.root_device):
        run = in_turns(partial(assemble, config, start))
    del start  # its weights are in the model now
    _require_same_data(run.data)
    settled = as_run(config, run.data)

    recorder = Recorder(folder, BestEpoch(run.monitor, run.data.standard_error))
    callbacks = [_callback(node, key, run, folder) for key, node in named.items()]
    callbacks += [Meter(), BatchNames(), CpuEstimate(config["smaller_experiments"])]
    baseline = Baseline(run.method, run.data, settled["trainer"])
    callbacks += [baseline, recorder.best, recorder]
    every = (config.get("logger") or {}).get("every_n_steps", 50)
    trainer = build_trainer(
        settled["trainer"], callbacks, folder.path, logger=loggers, log_every_n_steps=every
    )
    if rank() == 0:  # up to here, a refusal leaves nothing behind
        folder.write_config(settled)
        folder.write_notices(run.method.provenance.notices)
    _announce(run, folder, trainer)

    with logging_to(trainer.loggers, settled, run.data.public):
        with late_refusals():
            if run.data.mode is Mode.WARM_START:
                baseline.score_first_weights()
            trainer.fit(run.method, datamodule=run.data, ckpt_path=resumed_from)
        results = conclude(run, folder, trainer, recorder, baseline)
    log.info("The checkpoints, curves and predictions are in %s", folder.path)
    return results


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


def _compiled_layers(data: Config) -> int | None:
    """Padded batches come in few shapes, unless each image is framed at a size of its own."""
    if getattr(bind(data, "data").func, "framed", False):
        return 128
    return 16384 if data.get("pad_multiple", 1) > 1 else None


def _require_same_data(data: ExperimentData) -> None:
    views = gather_objects((dict(data.spec), data.sizes))
    if any(view != views[0] for view in views):
        raise InputError("The machines have different data. Give each the same data_dir.")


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
