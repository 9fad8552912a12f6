"""What a partial-label method needs of its data, before, during and after training."""

from copy import deepcopy
from typing import Any

from hmer_pll.core.callbacks.data_callback import DataCallback
from hmer_pll.core.callbacks.evaluator import Reports
from hmer_pll.core.soft_targets import restricted_softmax
from hmer_pll.pll import reports
from hmer_pll.pll.class_predictor import fit_temperature
from hmer_pll.pll.data.datamodule import Learner, PartialLabelData
from hmer_pll.pll.data.images import NO_LABEL
from hmer_pll.pll.suspects import label_rows, suspects_page


class ClassifierCallback(DataCallback[PartialLabelData, Learner]):
    def start(self, data: PartialLabelData, method: Learner) -> None:
        data.provide(method.needs)
        # `start` may set more than what a checkpoint holds, so it runs for a trained method too.
        trained = deepcopy(method.state_dict()) if method.soft_targets.begun else {}
        method.start(data.evidence_of("train").to(method.soft_targets.rows.device))
        method.load_state_dict(trained, strict=False)

    def disambiguation(self, data: PartialLabelData, method: Learner) -> dict[str, float]:
        labels = data.sets["train"].labels
        right = (method.soft_targets.rows.argmax(dim=1).cpu() == labels)[labels != NO_LABEL]
        sizes = data.sets["train"].named.sum(dim=1)
        each = {"disambiguation_accuracy": right, "mean_candidates": sizes}
        return {f"train/{name}": v.double().mean().item() for name, v in each.items() if len(v)}

    def calibrate(self, data: PartialLabelData, method: Learner, most: int) -> dict[str, Any]:
        """Fit the temperature. A frozen encoder is stored only now, to keep earlier files small."""
        found: dict[str, Any] = {}
        if data.encoder:
            found["encoder"] = dict(data.encoder.encoder.cpu().body.state_dict())
        if "val" in data.sets and most:
            rows = data.shuffled(data.sizes["val"])[:most]
            logits = method.classify(data.sets["val"].inputs[rows]).cpu()
            found["temperature"] = fit_temperature(logits, data.sets["val"].named[rows])
        return found

    def report(self, data: PartialLabelData, method: Learner) -> Reports:
        classes, rows = data.spec["classes"], []
        files: dict[str, Any] = {}
        for split in (name for name in ("train", "val") if name in data.sets):
            own, logits = data.sets[split], None
            if split == "val" or data.voting.may_be_wrong:
                logits = method.classify(own.inputs).cpu()
            if split == "val" and logits is not None:  # it has no soft targets
                beliefs = restricted_softmax(logits, data.evidence_of(split))
                predicted = logits.argmax(dim=1).numpy()
                files |= reports.class_reports(split, own.labels.numpy(), predicted, classes)
            else:
                beliefs = method.soft_targets.rows.cpu()
            rows += label_rows(data, split, beliefs, logits if data.voting.may_be_wrong else None)
        if data.voting.may_be_wrong:
            files["suspects.html"] = suspects_page(data, rows)
        return files | {"training_labels.csv": sorted(rows, key=lambda row: row["image"])}
