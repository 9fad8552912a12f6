"""python -m benchmarks.reading --data-dir data [--set val] [--checkpoint FILE] [ROW ...]

Scores `predict` on CROHME, one row for each way in which the formulas might come.
"""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image
from torchmetrics.functional.classification import binary_auroc, binary_calibration_error

import hmer_pll
from benchmarks.reading.forms import FORMS
from hmer_pll.core.errors import FileError
from hmer_pll.core.predictor import Given
from hmer_pll.hmer.data.crohme import Crohme
from hmer_pll.hmer.data.formula import Formula
from hmer_pll.hmer.reading.predictor import FormulaPredictor
from hmer_pll.runtime.export.folder import export
from hmer_pll.runtime.export.read import Reader
from hmer_pll.runtime.loading import checkpoint_path
from hmer_pll.runtime.tuning import tune_process

ROWS = ("greedy", *FORMS, "inkml", "onnx")


def scores(predictor: FormulaPredictor, images: Iterable[Given], truth: Sequence[Formula]) -> str:
    """An image that is refused counts as misread, with a confidence of 0."""
    read = [
        (0.0, False) if isinstance(r, FileError) else (r.confidence, tuple(r.tokens) == f.tokens)
        for r, f in zip(predictor.each(images), truth, strict=True)
    ]
    confidence, right = torch.tensor(read).T.contiguous()
    figures = {
        "ExpRate": right.mean(),
        "mean confidence": confidence.mean(),
        "ECE": binary_calibration_error(confidence, right.long(), n_bins=10),
        "AUROC": binary_auroc(confidence, right.long()),
    }
    return ", ".join(f"{name} {value:.3f}" for name, value in figures.items())


def measure(row: str, options: argparse.Namespace, formulas: list[Formula], scratch: Path) -> str:
    predictor = hmer_pll.load(options.checkpoint)
    assert isinstance(predictor, FormulaPredictor)
    if row == "inkml":
        folder = options.data_dir / "inkml" / "2014"
        return scores(predictor, (folder / f"{f.name}.inkml" for f in formulas), formulas)
    if row in FORMS:
        paths = [scratch / str(index) for index in range(len(formulas))]
        for index, (path, formula) in enumerate(zip(paths, formulas, strict=True)):
            path.write_bytes(FORMS[row](formula.pixels, np.random.default_rng(index)))
        return scores(predictor, paths, formulas)
    predictor.beam, predictor.as_is = 1, True
    bitmaps = [formula.pixels for formula in formulas]
    if row == "greedy":
        return scores(predictor, bitmaps, formulas)
    export(checkpoint_path(options.checkpoint), scratch)
    onnx = map(Reader(scratch), map(Image.fromarray, bitmaps))
    same = sum(text == str(ours) for text, ours in zip(onnx, predictor(bitmaps), strict=True))
    return f"PyTorch's tokens for {same} of {len(formulas)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=ROWS, metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--set", choices=("val", "test_2014"), default="test_2014")
    parser.add_argument("--checkpoint", type=Path)
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}")

    tune_process()
    data = Crohme(data_dir=options.data_dir)
    data.load()
    for row in options.rows:
        if row != "inkml" or options.set != "val":  # there are pen strokes for the test set only
            with TemporaryDirectory() as scratch:
                found = measure(row, options, data.sets[options.set], Path(scratch))
            print(f"{row}: {found}", flush=True)


if __name__ == "__main__":
    main()
