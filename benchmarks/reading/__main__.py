"""python -m benchmarks.reading --data-dir data [--checkpoint FILE] SET[:FORM] ...

Scores `predict`, with its defaults. A form changes each bitmap of a set, as in 2013:ruled.
"""

import argparse
import io
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchmetrics.functional.classification import binary_auroc, binary_calibration_error

import hmer_pll
from benchmarks.reading.forms import FORMS
from benchmarks.reading.sets import SETS, Sample
from hmer_pll.core.errors import FileError
from hmer_pll.hmer.latex.comparing import as_read
from hmer_pll.hmer.latex.oneof import Tokens
from hmer_pll.runtime.cli.process_settings import tune_process

_TYPED = "photos", "typeset"  # their labels are compared as `score` does, and captions exactly
_TURN = 32  # formulas, after which the other reader has its turn


def samples_of(row: str, data_dir: Path, every: int) -> list[Sample]:
    name, _, form = row.partition(":")
    samples = list(SETS[name](data_dir))[::every]
    for index, (image, tokens) in enumerate(samples if form else ()):
        content = FORMS[form](np.asarray(image), np.random.default_rng(index))
        samples[index] = Image.open(io.BytesIO(content)), tokens
    return samples


def scores(checkpoint: Path | None, samples: Sequence[Sample], by_look: bool) -> str:
    """Score a reader. An image that is refused counts as misread, with a confidence of 0."""
    predictor: Any = hmer_pll.load(checkpoint)
    results = list(predictor.each(image.copy() for image, _ in samples))
    known = frozenset(predictor.reader.vocabulary)

    def is_right(reading: Tokens, label: Tokens) -> bool:
        return reading == (as_read(label, reading, known) if by_look else label)

    read = [
        (0.0, False) if isinstance(r, FileError) else (r.confidence, is_right(tuple(r.tokens), own))
        for r, (_, own) in zip(results, samples, strict=True)
    ]
    confidence, right = torch.tensor(read).T.contiguous()
    figures = {"mean confidence": confidence.mean(), "above 0.9": (confidence > 0.9).float().mean()}
    if right.any():
        figures = {"ExpRate": right.mean()} | figures
        figures["ECE"] = binary_calibration_error(confidence, right.long(), n_bins=10)
        figures["AUROC"] = binary_auroc(confidence, right.long())
    if worded := sum(not isinstance(r, FileError) and bool(r.text_boxes) for r in results):
        figures["with prose"] = torch.tensor(worded / len(results))
    refused = sum(isinstance(result, FileError) for result in results)
    text = ", ".join(f"{name} {value:.3f}" for name, value in figures.items())
    return f"{len(samples)} pictures, {refused} refused, {text}"


def speeds(checkpoints: Sequence[Path | None], samples: Sequence[Sample]) -> str:
    """Time two readers in turn, so that a change in the machine's speed reaches both."""
    predictors, seconds = list(map(hmer_pll.load, checkpoints)), np.zeros(2)
    for start in range(0, len(samples), _TURN):
        for n, predictor in enumerate(predictors):
            began = time.perf_counter()
            list(predictor.each(image for image, _ in samples[start : start + _TURN]))
            seconds[n] += time.perf_counter() - began
    ours, other = 1000 * seconds / len(samples)
    return f"{ours:.0f} ms a formula against {other:.0f} ms: {other / ours:.2f} times as fast"


def main() -> None:
    epilog = f"sets: {', '.join(SETS)}. forms: {', '.join(FORMS)}."
    parser = argparse.ArgumentParser(description=__doc__, epilog=epilog)
    parser.add_argument("rows", nargs="+", metavar="SET[:FORM]")
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--checkpoint", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take each Nth picture")
    parser.add_argument("--time-against", type=Path, metavar="FILE", help="another checkpoint")
    options = parser.parse_args()
    for name, _, form in (row.partition(":") for row in options.rows):
        if name not in SETS or form not in ("", *FORMS):
            parser.error(f"there is no such set or form. {epilog}")

    tune_process()
    for row in options.rows:
        samples = samples_of(row, options.data_dir, options.every)
        if options.time_against:
            found = speeds([options.checkpoint, options.time_against], samples)
        else:
            found = scores(options.checkpoint, samples, row.startswith(_TYPED))
        print(f"{row}: {found}", flush=True)


if __name__ == "__main__":
    main()
