"""Scoring a model on its test sets: the end of `train`, and all of `evaluate`."""

import logging
import time
from collections.abc import Mapping, Sequence, Sized
from functools import partial
from itertools import compress

from lightning import Trainer

from hmer_pll.core.arguments import check_settings
from hmer_pll.core.calibration.statistics import intervals
from hmer_pll.core.checkpoint import load_checkpoint, notices_of, restore_method
from hmer_pll.core.compute.distributed import from_first, gather_objects, in_turns, rank, world_size
from hmer_pll.core.compute.precision import true_fp32
from hmer_pll.core.data.datamodule import ExperimentData, Mode
from hmer_pll.core.data.seen import TRAINED, UNSEEN, VALIDATED, merged, unpacked, uses_of
from hmer_pll.core.errors import InputError, require
from hmer_pll.core.method import Method
from hmer_pll.runtime.cli.config import Config
from hmer_pll.runtime.cli.overrides import TopLevel
from hmer_pll.runtime.cli.process_settings import tune_process
from hmer_pll.runtime.runs.claim import claim
from hmer_pll.runtime.runs.naming import checkpoint_path
from hmer_pll.runtime.runs.own_data import seen_by
from hmer_pll.runtime.runs.run_folder import Results, RunFolder
from hmer_pll.runtime.training.callbacks.recorder import logged_metrics
from hmer_pll.runtime.training.launch.cluster import process_group
from hmer_pll.runtime.training.launch.processes import on_each_device
from hmer_pll.runtime.training.scoring.cost import measure_cost
from hmer_pll.runtime.training.scoring.scored_data import scored_data
from hmer_pll.runtime.training.trainer import build_trainer, late_refusals

log = logging.getLogger(__name__)

_PARTS = {UNSEEN: "unseen", VALIDATED: "validated", TRAINED: "seen"}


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
    predictions = {name: method.predictions[name] for name in data.test_sets}
    return metrics | _score_by_use([method], data, predictions), predictions


def _score_by_use(
    methods: Sequence[Method], data: ExperimentData, predictions: Mapping[str, Mapping[str, str]]
) -> dict[str, float]:
    """Where a split has samples that a model has seen, score those and the others apart."""
    as_published = data.benchmark and not data.new_files  # its own overlap is part of it
    seen = merged(*(unpacked(method.provenance.seen, as_published) for method in methods))
    evaluator, metrics = methods[0].evaluator(), dict[str, float]()
    for split, answers in predictions.items() if seen else ():
        uses = uses_of(data.hashes(data.sets[split]), seen)
        if not any(uses):
            continue
        data.audit.notes.append(
            f"{split}: of {len(uses)} samples, the model was trained on {uses.count(TRAINED)} and "
            f"validated on {uses.count(VALIDATED)}. Only the others say how it does on new ones."
        )
        for use, ending in _PARTS.items():
            names = answers.keys() & compress(data.names(split), (own == use for own in uses))
            if rows := evaluator.outcomes(data, split, {n: answers[n] for n in sorted(names)}):
                metrics |= {f"{split}_{ending}/{k}": v for k, v in evaluator.scores(rows).items()}
                methods[0].reports[f"errors/{split}_{ending}.csv"] = rows
    return metrics


def _score_together(
    methods: Sequence[Method], data: ExperimentData, trainer: Trainer, beam: int | None
) -> tuple[dict[str, float], dict[str, dict[str, str]]]:
    """Score a beam or an ensemble. The first method gets the `reports`."""
    first, metrics, predictions = methods[0], dict[str, float](), {}
    if len({method.evaluator for method in methods}) > 1:
        raise InputError("An ensemble is of formula readers, or of classifiers, and not of both.")
    if repr(trainer.limit_test_batches) != "1.0":
        raise InputError("A beam or an ensemble scores every sample. Leave out limit_test_batches.")
    evaluator, own = first.evaluator(), slice(rank(), None, world_size())
    methods = [method.to(trainer.strategy.root_device) for method in methods]
    for split in data.test_sets:
        with true_fp32(first.device):
            shares = gather_objects(evaluator.predict_together(data, split, own, methods, beam))
        predictions[split] = found = {name: text for one in shares for name, text in one.items()}
        if outcomes := evaluator.outcomes(data, split, found):
            scores = evaluator.scores(outcomes)
            metrics |= {f"{split}/{name}": value for name, value in scores.items()}
        first.reports |= evaluator.errors(data, split, found)
    return metrics | _score_by_use(methods, data, predictions), predictions


def speed_of(predictions: Mapping[str, Sized], since: float) -> Results:
    images, seconds = sum(map(len, predictions.values())), time.perf_counter() - since
    return {"test_images_per_second": round(images / seconds, 2)} if images else {}


def evaluate(config: Config) -> Results | None:
    """Score a checkpoint. Returns its results.json; None in a cluster's other processes."""
    if not config["checkpoint"]:
        raise InputError("Name a checkpoint, as in checkpoint=RUN_DIR")
    with process_group(config["trainer"]), claim(config["run_dir"], "evaluate") as folder:
        from_first(folder.require_free)
        return on_each_device(partial(_score_checkpoints, config, folder), config["trainer"])


def _score_checkpoints(config: Config, folder: RunFolder) -> Results:
    tune_process()
    check_settings(TopLevel, {key: config[key] for key in ("exact", "beam")}, "")
    trainer = build_trainer(config["trainer"], folder=folder.path)
    require(trainer.limit_test_batches > 0, "trainer.limit_test_batches", 0, "above 0")
    named = config["checkpoint"]
    paths = list(map(checkpoint_path, named if isinstance(named, list) else [named]))
    checkpoint, *_ = checkpoints = from_first(lambda: list(map(load_checkpoint, paths)))
    pairs = zip(checkpoints, paths, strict=True)
    method, *others = methods = [restore_method(*pair, config["trust"]) for pair in pairs]
    method.exact = config["exact"]
    data = scored_data(checkpoint, paths[0], method, config)
    in_turns(lambda: data.load(checkpoint["spec"], Mode.EVALUATION))
    if not data.test_sets:
        raise InputError(
            "The data has no test set. Name one with data.test_images=PATH, and its labels with "
            "data.test_labels= or data.test_candidates=; or other data with data_dir=."
        )
    if data.new_files:
        for own, stored, path in zip(methods, checkpoints, paths, strict=True):
            own.provenance.seen = seen_by(stored, path, config["trust"])

    started = time.perf_counter()
    if others or config["beam"]:
        metrics, predictions = _score_together(methods, data, trainer, config["beam"])
        results = speed_of(predictions, started)
    else:
        if not method.exact:
            data.audit.notes.append(f"Scored in {trainer.precision}.")
        metrics, predictions = score_test_sets(method, data, trainer)
        results = speed_of(predictions, started) | measure_cost(method, data)
    files = [str(path.absolute()) for path in paths]
    results = {"checkpoint": files if others else files[0], **checkpoint["origin"]} | results
    results |= {
        "beam": config["beam"],
        "skipped_rows": len(data.audit.faults),
        "notes": data.audit.notes,
    }
    notices = list(dict.fromkeys(notice for one in checkpoints for notice in notices_of(one)))
    results |= {"notices": notices, "metrics": metrics, "intervals": intervals(metrics)}
    if rank() == 0:
        folder.write_config(config)
        folder.write_notices(results["notices"])
        folder.write_predictions(predictions)
        folder.write_reports(method.reports)
        folder.write_results(results)
    log.info("The results and predictions are in %s", folder.path)
    return results
