"""Judging a classifier's predictions on a dataset's test split."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
import torch

from hmer_pll.core.callbacks.evaluator import Evaluator, Reports
from hmer_pll.core.errors import InputError
from hmer_pll.core.tables.writing import Rows
from hmer_pll.pll import reports
from hmer_pll.pll.data.datamodule import PartialLabelData
from hmer_pll.pll.data.images import NO_LABEL


class ClassifierEvaluator(Evaluator[PartialLabelData]):
    share_right = "accuracy"

    def outcomes(self, data: PartialLabelData, split: str, predictions: Mapping[str, str]) -> Rows:
        own, classes = data.sets[split], data.spec.get("classes", data.known_classes)
        labels = dict(zip(own.names, own.labels.tolist(), strict=True))
        return [
            {"name": name, "label": label, "prediction": answer, "right": int(label == answer)}
            for name, answer in predictions.items()
            if labels[name] != NO_LABEL
            for label in [classes[labels[name]] if labels[name] >= 0 else ""]
        ]

    def hits(
        self, data: PartialLabelData, split: str, predictions: Mapping[str, str]
    ) -> tuple[str, dict[str, int]]:
        """With no true label, an answer among the candidates counts."""
        own, ids = data.sets[split], {name: n for n, name in enumerate(data.spec["classes"])}
        if (found := super().hits(data, split, predictions))[1] or own.candidates is None:
            return found
        sets = dict(zip(own.names, own.candidates, strict=True))
        return "covering_rate", {n: int(sets[n][ids[answer]]) for n, answer in predictions.items()}

    def scores(self, outcomes: Rows) -> dict[str, float]:
        by_class = defaultdict(list)
        for row in outcomes:
            by_class[row["label"]].append(row["right"])
        accuracy = fmean(row["right"] for row in outcomes)
        balanced = fmean(map(fmean, by_class.values()))
        return {"count": len(outcomes), "accuracy": accuracy, "balanced_accuracy": balanced}

    def analyse(self, data: PartialLabelData, split: str, outcomes: Rows) -> Reports:
        classes = data.spec.get("classes", data.known_classes)
        ids = {name: index for index, name in enumerate(classes)}
        pairs = np.array([(ids.get(row["label"], -1), ids[row["prediction"]]) for row in outcomes])
        return reports.class_reports(split, pairs[:, 0], pairs[:, 1], classes)

    def predict_together(
        self,
        data: PartialLabelData,
        split: str,
        rows: slice,
        methods: Sequence[Any],
        beam: int | None,
    ) -> dict[str, str]:
        """Classify by the mean of the methods' probabilities."""
        if beam:
            raise InputError("beam has no effect on a classifier. Leave it out.")
        for key in ("classes", "size", "columns"):
            if any(method.spec.get(key) != methods[0].spec.get(key) for method in methods):
                raise InputError(f"An ensemble's classifiers must have the same {key}.")
        own = data.sets[split].subset(torch.arange(data.sizes[split])[rows])
        if not len(own):
            return {}
        shares = torch.stack([method.classify(own.inputs).softmax(dim=1) for method in methods])
        chosen = np.array(data.known_classes)[shares.mean(dim=0).argmax(dim=1).cpu().numpy()]
        return dict(zip(own.names, chosen.tolist(), strict=True))
