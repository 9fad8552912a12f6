"""python -m benchmarks.deciding.thresholds --data-dir data [--checkpoint FILE]

Reads CROHME 2014 and 2019 once. Then, 200 times, it takes the steps of `calibrate --precision` on a
random half, and tries the threshold on all.
"""

import argparse
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

import hmer_pll
from benchmarks.reading.sets import SETS
from hmer_pll.core.calibration.acceptance import curve_of, divide, find_threshold
from hmer_pll.core.errors import InputError
from hmer_pll.hmer.preprocessing.writing import ImageError
from hmer_pll.hmer.reading.confidence import confidences, fit_weights

_HALVINGS = 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--checkpoint", type=Path)
    options = parser.parse_args()
    predictor: Any = hmer_pll.load(options.checkpoint)
    reader, decodings, outcomes = predictor.reader, [], []
    samples = list(chain(*(SETS[year](options.data_dir) for year in ("2014", "2019"))))
    for image, truth in samples:
        with suppress(ImageError):
            (decoding,) = reader.read([reader.preprocess(image.convert("L")).pixels])
            if decoding.ids:
                decodings.append(decoding)
                outcomes.append(tuple(reader.vocabulary[index] for index in decoding.ids) == truth)
    right, rng = np.array(outcomes), np.random.default_rng(0)
    print(f"{len(samples)} pictures, of which {len(right)} were answered and {right.sum()} right.")
    results: dict[float, list[tuple[float, float]]] = {0.8: [], 0.9: []}
    for _ in range(_HALVINGS):
        half = rng.permutation(len(right))[: len(right) // 2].tolist()
        fitted, tested = divide(half, for_a_threshold=True)
        weights = fit_weights([decodings[row] for row in fitted], right[fitted].tolist())
        chances = np.array(confidences(decodings, weights))
        for precision, own in results.items():
            with suppress(InputError):
                curve = curve_of(chances[tested], right[tested])
                accepted = chances >= find_threshold(curve, precision, len(half))
                own.append((right[accepted].mean(), accepted.sum() / len(samples)))
    for precision, own in results.items():
        reached, shares = np.reshape(own, (-1, 2)).T
        print(
            f"{precision}: {len(own)} halves gave a threshold, and {(reached < precision).sum()} "
            f"fell short. Means: precision {reached.mean():.3f}, accepted {shares.mean():.3f}."
        )


if __name__ == "__main__":
    main()
