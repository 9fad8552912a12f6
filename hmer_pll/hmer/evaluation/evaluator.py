"""Judging a formula reader's predictions on a dataset's test splits."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hmer_pll.core.callbacks.evaluator import Evaluator, Reports
from hmer_pll.core.io.images import Source
from hmer_pll.core.predictor import MAX_TOP
from hmer_pll.core.tables.writing import Rows
from hmer_pll.hmer.data.datamodule import FormulaData
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.evaluation.error_analysis import Pairs, by_length, by_symbol
from hmer_pll.hmer.evaluation.metrics import ReadingMetrics
from hmer_pll.hmer.latex.comparing import as_read
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.hmer.reading.prediction import FormulaPrediction


class FormulaEvaluator(Evaluator[FormulaData]):
    share_right = "exprate"

    def outcomes(self, data: FormulaData, split: str, predictions: Mapping[str, str]) -> Rows:
        labels, rows = {formula.name: formula.tokens for formula in data.sets[split]}, []
        known = frozenset(data.spec["vocabulary"])
        for name, read in predictions.items():
            label = " ".join(as_read(labels[name], read.split(), known, data.benchmark))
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
        readings = map(" ".join, _read_together(predictors, [f.source for f in formulas]))
        return dict(zip((formula.name for formula in formulas), readings, strict=True))


def _pairs(outcomes: Rows) -> Pairs:
    return [(row["label"].split(), row["prediction"].split()) for row in outcomes]


def _read_together(
    predictors: Sequence[FormulaPredictor], images: Sequence[Source]
) -> Iterator[Sequence[str]]:
    """Read as an ensemble: each proposes readings, and the one that all find likeliest wins.

    They may differ in design and vocabulary. An image that none can read gives no token.
    """
    if predictors[1:]:
        predictors = [one.configured(top=min(one.beam, MAX_TOP)) for one in predictors]
    for found in zip(*(predictor.each(images) for predictor in predictors), strict=True):
        pairs = zip(predictors, found, strict=True)
        answers = [(one, own) for one, own in pairs if isinstance(own, FormulaPrediction)]
        proposed = [tuple(own.tokens) for _, own in answers]
        proposed += [tuple(other.tokens) for _, own in answers for other in own.alternatives]
        if len(readings := list(dict.fromkeys(proposed))) < 2:
            yield readings[0] if readings else ()
            continue
        scores = np.zeros(len(readings))
        for predictor, prediction in answers:
            ids = list(map(Vocabulary(predictor.reader.vocabulary).as_written, readings))
            decodings = predictor.reader.rescore(np.asarray(prediction.image), ids)
            scores += [sum(decoding.log_probabilities) for decoding in decodings]
        yield readings[scores.argmax()]
