"""What a partial-label method needs of its data, before, during and after training."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import deepcopy
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from hmer_pll.core.callbacks.data_callback import DataCallback, Reports
from hmer_pll.core.errors import InputError
from hmer_pll.core.io.sheet_writing import Rows
from hmer_pll.core.soft_targets import restricted_softmax
from hmer_pll.pll import reports
from hmer_pll.pll.data.images import NO_LABEL
from hmer_pll.pll.predictor import fit_temperature
from hmer_pll.pll.suspects import label_rows, suspects_page

if TYPE_CHECKING:
    from hmer_pll.pll.data.datamodule import PartialLabelData as Data
    from hmer_pll.pll.module import PartialLabelMethod as Model


class ClassifierCallback(DataCallback["Data", "Model"]):
    def start(self, data: "Data", method: "Model") -> None:
        data.provide(method.needs)
        # `start` may set more than what a checkpoint holds, so it runs for a trained method too.
        trained = deepcopy(method.state_dict()) if method.soft_targets.begun else {}
        method.start(data.evidence_of("train").to(method.soft_targets.rows.device))
        method.load_state_dict(trained, strict=False)

    def disambiguation(self, data: "Data", method: "Model") -> dict[str, float]:
        labels = data.sets["train"].labels
        right = (method.soft_targets.rows.argmax(dim=1).cpu() == labels)[labels != NO_LABEL]
        sizes = data.candidates_of("train").sum(dim=1)
        each = {"disambiguation_accuracy": right, "mean_candidates": sizes}
        return {f"train/{name}": v.double().mean().item() for name, v in each.items() if len(v)}

    def calibrate(self, data: "Data", method: "Model", most: int) -> dict[str, Any]:
        """A frozen encoder joins the checkpoint only now, which keeps each epoch's small."""
        found: dict[str, Any] = {}
        if data.encoder:
            found["encoder"] = dict(data.encoder.encoder.cpu().body.state_dict())
        if "val" in data.sets and most:
            rows = data.shuffled(data.sizes["val"])[:most]
            logits = method.classify(data.sets["val"].inputs[rows]).cpu()
            found["temperature"] = fit_temperature(logits, data.candidates_of("val")[rows])
        return found

    def report(self, data: "Data", method: "Model") -> Reports:
        classes, rows = data.spec["classes"], []
        files: dict[str, Any] = {}
        for split in (name for name in ("train", "val") if name in data.sets):
            own, logits = data.sets[split], None
            if split == "val" or data.may_be_wrong:
                logits = method.classify(own.inputs).cpu()
            if split == "val" and logits is not None:  # it has no soft targets
                beliefs = restricted_softmax(logits, data.evidence_of(split))
                predicted = logits.argmax(dim=1).numpy()
                files |= reports.class_reports(split, own.labels.numpy(), predicted, classes)
            else:
                beliefs = method.soft_targets.rows.cpu()
            rows += label_rows(data, split, beliefs, logits if data.may_be_wrong else None)
        if data.may_be_wrong:
            files["suspects.html"] = suspects_page(data, rows)
        return files | {"training_labels.csv": sorted(rows, key=lambda row: row["image"])}

    def outcomes(self, data: "Data", split: str, predictions: Mapping[str, str]) -> Rows:
        own, classes = data.sets[split], data.spec.get("classes", data.known_classes)
        labels = dict(zip(own.names, own.labels.tolist(), strict=True))
        return [
            {"name": name, "label": label, "prediction": answer, "right": int(label == answer)}
            for name, answer in predictions.items()
            if labels[name] != NO_LABEL
            for label in [classes[labels[name]] if labels[name] >= 0 else ""]
        ]

    def scores(self, outcomes: Rows) -> dict[str, float]:
        by_class = defaultdict(list)
        for row in outcomes:
            by_class[row["label"]].append(row["right"])
        accuracy = fmean(row["right"] for row in outcomes)
        balanced = fmean(map(fmean, by_class.values()))
        return {"count": len(outcomes), "accuracy": accuracy, "balanced_accuracy": balanced}

    def analyse(self, data: "Data", split: str, outcomes: Rows) -> Reports:
        classes = data.spec.get("classes", data.known_classes)
        ids = {name: index for index, name in enumerate(classes)}
        pairs = np.array([(ids.get(row["label"], -1), ids[row["prediction"]]) for row in outcomes])
        return reports.class_reports(split, pairs[:, 0], pairs[:, 1], classes)

    def predict_together(
        self, data: "Data", split: str, rows: slice, methods: Sequence["Model"], beam: int | None
    ) -> dict[str, str]:
        """By the mean of their probabilities."""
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
