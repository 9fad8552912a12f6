"""Judging a formula reader's predictions on a dataset's test splits."""

from collections.abc import Mapping, Sequence
from typing import Any

from hmer_pll.core.callbacks.evaluator import Evaluator, Reports
from hmer_pll.core.io.images import InMemory
from hmer_pll.core.tables.writing import Rows
from hmer_pll.hmer.data.datamodule import FormulaData
from hmer_pll.hmer.evaluation.error_analysis import Pairs, by_length, by_symbol
from hmer_pll.hmer.evaluation.metrics import ReadingMetrics
from hmer_pll.hmer.latex.oneof import nearest
from hmer_pll.hmer.preprocessing.picture import Picture
from hmer_pll.hmer.reading.ensemble import read_together


class FormulaEvaluator(Evaluator[FormulaData]):
    def outcomes(self, data: FormulaData, split: str, predictions: Mapping[str, str]) -> Rows:
        labels, rows = {formula.name: formula.tokens for formula in data.sets[split]}, []
        for name, read in predictions.items():
            label = " ".join(nearest(labels[name], read.split()))
            rows.append(
                {"name": name, "label": label, "prediction": read, "right": int(label == read)}
            )
        return rows

    def scores(self, outcomes: Rows) -> dict[str, float]:
        labels, readings = zip(*_pairs(outcomes), strict=True)
        metrics = ReadingMetrics(sync_on_compute=False)  # every process has all the rows
        metrics.update(readings, labels)
        return {name: value.item() for name, value in metrics.compute().items()}

    def analyse(self, data: FormulaData, split: str, outcomes: Rows) -> Reports:
        pairs = _pairs(outcomes)
        tables = {"by_length": by_length(pairs), "by_symbol": by_symbol(pairs)}
        return {f"errors/{split}_{name}.csv": rows for name, rows in tables.items() if rows}

    def predict_together(
        self, data: FormulaData, split: str, rows: slice, methods: Sequence[Any], beam: int | None
    ) -> dict[str, str]:
        """Read the files themselves, as `predict` reads them."""
        predictors = [one.predictor(one.calibration).configured(beam=beam) for one in methods]
        formulas = data.sets[split][rows]
        images = [
            f.image.source if isinstance(f.image, Picture) else InMemory(f.image, f.name)
            for f in formulas
        ]
        readings = map(" ".join, read_together(predictors, images))
        return dict(zip((formula.name for formula in formulas), readings, strict=True))


def _pairs(outcomes: Rows) -> Pairs:
    return [(row["label"].split(), row["prediction"].split()) for row in outcomes]
