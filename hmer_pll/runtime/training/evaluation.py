"""Scoring a model on its test sets: the end of `train`, and all of `evaluate`."""

import logging
from functools import partial

from lightning import Trainer

from hmer_pll.core.arguments import check_settings
from hmer_pll.core.checkpoint import load_checkpoint, notices_of, restore_method
from hmer_pll.core.data.datamodule import ExperimentData
from hmer_pll.core.distributed import from_first, in_turns, rank
from hmer_pll.core.errors import InputError, require
from hmer_pll.core.method import Method
from hmer_pll.runtime.cli.config import Config
from hmer_pll.runtime.cli.overrides import TopLevel
from hmer_pll.runtime.cli.process_settings import tune_process
from hmer_pll.runtime.inference.loading import checkpoint_path
from hmer_pll.runtime.training.callbacks.recorder import logged_metrics
from hmer_pll.runtime.training.claim import claim
from hmer_pll.runtime.training.launch.cluster import joined
from hmer_pll.runtime.training.launch.processes import spread
from hmer_pll.runtime.training.run_folder import Results, RunFolder
from hmer_pll.runtime.training.scored_data import scored_data
from hmer_pll.runtime.training.trainer import build_trainer, late_refusals

log = logging.getLogger(__name__)


def score_test_sets(
    method: Method, data: ExperimentData, trainer: Trainer
) -> tuple[dict[str, float], dict[str, dict[str, str]]]:
    """The metrics, and each set's predictions."""
    if not data.test_sets or trainer.limit_test_batches == 0:
        return {}, {}
    with late_refusals():
        trainer.test(method, datamodule=data, verbose=False)
    metrics = logged_metrics(trainer)
    for name in data.test_sets:
        if (scored := len(method.predictions[name])) < data.sizes[name]:
            data.audit.notes.append(
                f"{name}: trainer.limit_test_batches left {scored} of {data.sizes[name]} scored."
            )
    return metrics, {name: method.predictions[name] for name in data.test_sets}


def evaluate(config: Config) -> Results | None:
    """Returns what it writes to results.json; None in a cluster's other processes."""
    if config["checkpoint"] is None:
        raise InputError("Name a checkpoint, as in checkpoint=RUN_DIR")
    with joined(config["trainer"]), claim(config["run_dir"], "evaluate") as folder:
        from_first(folder.require_free)
        return spread(partial(_work, config, folder), config["trainer"])


def _work(config: Config, folder: RunFolder) -> Results:
    tune_process()
    check_settings(TopLevel, {"exact": config["exact"]}, "")
    trainer = build_trainer(config["trainer"], folder=folder.path)
    require(trainer.limit_test_batches > 0, "trainer.limit_test_batches", 0, "above 0")
    path = checkpoint_path(config["checkpoint"])
    checkpoint = from_first(lambda: load_checkpoint(path))
    method = restore_method(checkpoint, path, config["trust"])
    method.exact = config["exact"]
    data = scored_data(checkpoint, path, method, config)
    in_turns(lambda: data.load(checkpoint["spec"], training=False))
    if not data.test_sets:
        raise InputError(
            "The data has no test set. Name one with data.test_images=PATH, and its labels with "
            "data.test_labels= or data.test_candidates=; or other data with data_dir=."
        )

    if not method.exact:
        data.audit.notes.append(f"Scored in {trainer.precision}.")
    metrics, predictions = score_test_sets(method, data, trainer)
    results = {"checkpoint": str(path.absolute()), **checkpoint["origin"]}
    results |= {"skipped_rows": len(data.audit.faults), "notes": data.audit.notes}
    results |= {"notices": notices_of(checkpoint), "metrics": metrics}
    if rank() == 0:
        folder.write_config(config)
        folder.write_notices(results["notices"])
        folder.write_predictions(predictions)
        folder.write_reports(method.reports)
        folder.write_results(results)
    log.info("The results and predictions are in %s", folder.path)
    return results
