"""What a partial-label method needs of its data, before, during and after training."""

from copy import deepcopy
from typing import TYPE_CHECKING, Any

import numpy as np

from hmer_pll.core.callbacks.data_callback import DataCallback
from hmer_pll.core.io.sheet_writing import Rows
from hmer_pll.core.soft_targets import restricted_softmax
from hmer_pll.pll.data.images import NO_LABEL
from hmer_pll.pll.predictor import fit_temperature

if TYPE_CHECKING:
    from hmer_pll.pll.data.datamodule import PartialLabelData as Data
    from hmer_pll.pll.module import PartialLabelMethod as Model


class ClassifierCallback(DataCallback["Data", "Model"]):
    def start(self, data: "Data", method: "Model") -> None:
        data.provide(method.needs)
        # `start` may set more than what a checkpoint holds, so it runs for a trained method too.
        trained = deepcopy(method.state_dict()) if method.soft_targets.begun else {}
        method.start(data.candidates_of("train").to(method.soft_targets.rows.device))
        method.load_state_dict(trained, strict=False)

    def disambiguation(self, data: "Data", method: "Model") -> dict[str, float]:
        labels = data.sets["train"].labels
        right = (method.soft_targets.rows.argmax(dim=1).cpu() == labels)[labels != NO_LABEL]
        sizes = data.candidates_of("train").sum(dim=1)
        each = {"disambiguation_accuracy": right, "mean_candidates": sizes}
        return {f"train/{name}": v.double().mean().item() for name, v in each.items() if len(v)}

    def calibrate(self, data: "Data", method: "Model", most: int) -> dict[str, Any]:
        if "val" not in data.sets or not most:
            return {}
        rows = data.shuffled(data.sizes["val"])[:most]
        logits = method.classify(data.sets["val"].pixels[rows]).cpu()
        return {"temperature": fit_temperature(logits, data.candidates_of("val")[rows])}

    def resolve_labels(self, data: "Data", method: "Model") -> dict[str, Rows]:
        """A held-out image has no soft target, and gets the classifier's belief."""
        beliefs = {"train": method.soft_targets.rows.cpu()}
        if "val" in data.sets:
            logits = method.classify(data.sets["val"].pixels).cpu()
            beliefs["val"] = restricted_softmax(logits, data.candidates_of("val"))
        classes = np.array(data.spec["classes"])
        rows = [
            {
                "image": name,
                "split": split,
                "candidates": "|".join(classes[candidates]),
                "chosen": classes[belief.argmax()],
                "confidence": round(float(belief.max()), 4),
                "label": classes[label] if label >= 0 else "",
            }
            for split, of_split in beliefs.items()
            for name, candidates, belief, label in zip(
                data.sets[split].names,
                data.candidates_of(split).numpy(),
                of_split.numpy(),
                data.sets[split].labels.tolist(),
                strict=True,
            )
        ]
        return {"training_labels.csv": sorted(rows, key=lambda row: row["image"])}
