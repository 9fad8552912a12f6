"""python -m benchmarks.deciding.keys --data-dir data --checkpoint FILE SET

Each picture is checked against its true transcription, and against a near miss of it.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torchmetrics.functional.classification import binary_auroc, binary_calibration_error

import hmer_pll
from benchmarks.reading.sets import SETS
from hmer_pll.core.errors import FileError
from hmer_pll.hmer.latex.near_misses import NearMisses
from hmer_pll.hmer.latex.normal_form.normalising import retokenised

_FALSE_ACCEPTS = 0.02


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=SETS, metavar="SET")
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--checkpoint", type=Path)
    options = parser.parse_args()
    read: Any = hmer_pll.load(options.checkpoint)
    samples = list(SETS[options.set](options.data_dir))
    near_miss, matches, equal = NearMisses(tokens for _, tokens in samples), [], []
    for (_, truth), found in zip(samples, read.each(image for image, _ in samples), strict=True):
        keys = [truth, near_miss(truth) or ("x",)]
        refused = isinstance(found, FileError)
        matches.append([0, 0] if refused else [a.match for a in read.expect(found, keys).answers])
        equal.append(
            [not refused and retokenised(found.tokens) == retokenised(key) for key in keys]
        )
    true, false = np.transpose(matches)
    threshold = np.quantile(false, 1 - _FALSE_ACCEPTS, method="higher")
    both = torch.tensor(matches).flatten(), torch.tensor([1, 0] * len(matches))
    print(f"{len(samples)} pictures. True answers accepted, and near misses:")
    print("the reading equals the key: {:.3f}, {:.3f}".format(*np.mean(equal, axis=0)))
    for least in (threshold, 0.5, 0.9):
        print(f"match above {least:.3f}: {(true > least).mean():.3f}, {(false > least).mean():.3f}")
    print(
        f"AUROC {binary_auroc(*both):.3f}, calibration error {binary_calibration_error(*both):.3f}"
    )


if __name__ == "__main__":
    main()
