"""What a formula model needs of its data, before, during and after training."""

from operator import itemgetter
from typing import Any

from hmer_pll.core.callbacks.data_callback import DataCallback
from hmer_pll.core.callbacks.evaluator import Reports
from hmer_pll.hmer.data.candidate_sets import SetTable
from hmer_pll.hmer.data.datamodule import FormulaData
from hmer_pll.hmer.data.synthesis.datamodule import Synthesis
from hmer_pll.hmer.data.vocabulary import EOS
from hmer_pll.hmer.evaluation import resolving
from hmer_pll.hmer.preprocessing.rescaling import measure_statistics
from hmer_pll.hmer.reading.confidence import calibrate_on
from hmer_pll.hmer.reading.prior import count_ngrams

_MEASURED = 400
_COUNTED = 40  # transcriptions for a prior, for each formula that the confidence is fitted on
_RESOLVED = {"train": "resolved_labels.tsv", "val": "resolved_val_labels.tsv"}


class FormulaCallback(DataCallback[FormulaData, Any]):
    def preprocessing(self, data: FormulaData, method: Any) -> dict[str, Any]:
        """The look to which pictures are brought, for a model that cannot size them itself."""
        if method.finds_size(data):
            return {}
        return {"look": measure_statistics(f.pixels for f in data.sample("train", _MEASURED))}

    def calibrate(self, data: FormulaData, method: Any, most: int) -> dict[str, Any]:
        predictor = method.predictor(method.calibration)
        held_out = data.held_out(most, predictor.model_input)
        return {"confidence": calibrate_on(held_out, predictor.reader)} if held_out else {}


class PointerCallback(FormulaCallback):
    """Counts a prior from synthesis. A model that has learnt real formulas gains nothing by one."""

    def calibrate(self, data: FormulaData, method: Any, most: int) -> dict[str, Any]:
        if isinstance(data, Synthesis) and most:
            written = data.transcriptions(_COUNTED * most)
            method.calibration["prior"] = count_ngrams(map(method.vocabulary.as_written, written))
        return super().calibrate(data, method, most)


class CanCallback(FormulaCallback):
    """Starts, measures and reports the soft targets with which CAN learns from candidate sets."""

    def start(self, data: FormulaData, method: resolving.Resolver) -> None:
        if "candidate_sets" in data.spec and not method.soft_targets.begun:
            method.start(SetTable(data.sets["train"], method.vocabulary).candidates != EOS)

    def disambiguation(self, data: FormulaData, method: resolving.Resolver) -> dict[str, float]:
        if not (data.truth and "candidate_sets" in data.spec):
            return {}
        resolved = resolving.resolve(data.sets["train"], method.soft_targets.rows)
        share = resolving.share_right(resolved, data.truth["train"])
        return {"train/disambiguation_accuracy": share}

    def report(self, data: FormulaData, method: resolving.Resolver) -> Reports:
        """Report the resolved transcriptions, and each candidate set, the least certain first."""
        resolved = {split: _resolved(data, split, method) for split in data.learnt_from}
        rows = [
            row
            for split, formulas in resolved.items()
            for row in resolving.position_rows(split, formulas, data.truth.get(split, {}))
        ]
        if not rows and not data.candidate_sets:
            return {}
        if "val" not in data.as_read:  # one file for each that was read
            resolved["train"] += resolved.pop("val", [])
        files = {_RESOLVED[split]: resolving.label_file(of) for split, of in resolved.items()}
        positions = sorted(rows, key=itemgetter("confidence"))
        return {**files, **({"uncertain_positions.csv": positions} if rows else {})}


def _resolved(
    data: FormulaData, split: str, method: resolving.Resolver
) -> list[resolving.Resolved]:
    """Resolve by the soft targets, and where a formula was not trained on, by the network."""
    trained = data.sets[split] if split == "train" and "candidate_sets" in data.spec else []
    resolved = resolving.resolve(trained, method.soft_targets.rows) if trained else []
    done = set(trained)
    others = [formula for formula in data.learnt_from[split] if formula not in done]
    return resolved + resolving.resolve_by_network(others, method, data.batch_size)
