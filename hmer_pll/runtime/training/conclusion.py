"""The end of a run: its test figures, its results and its last files."""

import itertools
import time
from collections.abc import Iterator
from typing import Any

from lightning import Trainer

from hmer_pll.core.calibration.statistics import intervals
from hmer_pll.core.compute.distributed import rank
from hmer_pll.runtime.runs.run_folder import Results, RunFolder
from hmer_pll.runtime.training.assembly import Assembly
from hmer_pll.runtime.training.callbacks.recorder import Recorder
from hmer_pll.runtime.training.loggers import Wandb
from hmer_pll.runtime.training.scoring.baseline import Baseline
from hmer_pll.runtime.training.scoring.cost import measure_cost
from hmer_pll.runtime.training.scoring.evaluation import score_test_sets, speed_of

_EXAMPLES = 32
_OF_THE_BEST_EPOCH = ("train/disambiguation_accuracy", "train/mean_candidates", "val/")


def conclude(
    run: Assembly, folder: RunFolder, trainer: Trainer, recorder: Recorder, baseline: Baseline
) -> Results:
    """Score the method, which `fit` has left with its best weights, and write the results."""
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
    provenance = method.provenance
    results: Results = {key: value for key, value in provenance.origin.items() if key != "epoch"}
    results |= {
        "data": provenance.data["name"],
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
        "notices": provenance.notices,
        "metrics": {k: v for k, v in best.items() if k.startswith(_OF_THE_BEST_EPOCH)} | scores,
    }
    results |= {"intervals": intervals(results["metrics"]), **baseline.verdict()}
    if rank() == 0:
        # Only now that all exist do they replace those of an earlier finish.
        recorder.draw_curves(method)
        recorder.save_best(method)
        folder.write_history(history)
        folder.write_predictions(predictions)
        folder.write_reports(method.reports)
        folder.write_results(results)  # the last file: it marks the run as finished
    for logger in trainer.loggers:
        if isinstance(logger, Wandb):
            logger.log_results(results["metrics"], _examples(run))
    return results


def _examples(run: Assembly) -> Iterator[dict[str, Any]]:
    """Samples with their predictions, made only if the logger asks for them."""
    data, method = run.data, run.method.eval()
    name = [*data.watched, *data.test_sets, "train"][0]
    rows = (row for batch in data.evaluation_loader(name) for row in method.examples(batch))
    yield from itertools.islice(rows, _EXAMPLES)
