"""python -m benchmarks.reading.doubt --data-dir data [--checkpoint FILE] SET ...

Scores what `predict --top 5` says about where it may be wrong.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torchmetrics.functional.classification import binary_auroc

import hmer_pll
from benchmarks.reading.sets import SETS, Sample, is_right
from hmer_pll.core.errors import FileError
from hmer_pll.core.predictor import Predictor
from hmer_pll.hmer.reading.prediction import DOUBTFUL


def wrong_positions(read: Sequence[str], truth: Sequence[str]) -> set[int]:
    """The positions that the shortest edit to the truth changes or deletes."""
    return {edit.src_pos for edit in Levenshtein.editops(read, truth) if edit.tag != "insert"}


def scores(predictor: Predictor[Any, Any], samples: Sequence[Sample]) -> str:
    """Score the alternatives and the symbols' confidences. A refused picture counts as misread."""
    first = among = hinted = 0
    symbols: list[tuple[float, bool]] = []
    results = predictor.configured(top=5).each(image for image, _ in samples)
    for found, (_, truth) in zip(results, samples, strict=True):
        if isinstance(found, FileError):
            continue
        first += (right := is_right(found, truth))
        among += any(is_right(alternative, truth) for alternative in found.alternatives)
        hinted += found.line_count > 1
        wrong = set() if right else wrong_positions(found.tokens, truth)
        symbols += [(symbol.confidence, symbol.position in wrong) for symbol in found.symbols]
    confidence, is_wrong = np.array(symbols).T
    auroc = binary_auroc(torch.from_numpy(1 - confidence), torch.from_numpy(is_wrong).long())
    marked = confidence < DOUBTFUL
    return (
        f"{len(samples)} pictures, ExpRate {first / len(samples):.3f}, in the top five "
        f"{among / len(samples):.3f}, taken for several lines {hinted / len(samples):.3f}; "
        f"{len(symbols)} symbols, wrong {is_wrong.mean():.3f}, AUROC {auroc:.3f}, marked "
        f"{marked.mean():.3f}, of the wrong ones {marked[is_wrong > 0].mean():.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=SETS, metavar="SET")
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--checkpoint", type=Path)
    options = parser.parse_args()
    predictor = hmer_pll.load(options.checkpoint)
    for name in options.sets:
        print(f"{name}: {scores(predictor, list(SETS[name](options.data_dir)))}", flush=True)


if __name__ == "__main__":
    main()
