"""What a formula model needs of its data, before, during and after training."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from hmer_pll.core.callbacks.data_callback import DataCallback, Reports
from hmer_pll.core.io.images import InMemory
from hmer_pll.core.io.sheet_writing import Rows
from hmer_pll.hmer import resolving
from hmer_pll.hmer.data.candidate_sets import SetTable
from hmer_pll.hmer.data.datamodule import FormulaData
from hmer_pll.hmer.data.formats.picture import Picture
from hmer_pll.hmer.data.vocabulary import EOS
from hmer_pll.hmer.errors import Pairs, by_length, by_symbol
from hmer_pll.hmer.latex.oneof import nearest
from hmer_pll.hmer.metrics import ReadingMetrics
from hmer_pll.hmer.reading.confidence import calibrate_on
from hmer_pll.hmer.reading.ensemble import read_together
from hmer_pll.hmer.reading.preprocessing.rescaling import measure_statistics

if TYPE_CHECKING:
    from hmer_pll.hmer.module import FormulaModule

_MEASURED = 400
_RESOLVED = {"train": "resolved_labels.tsv", "val": "resolved_val_labels.tsv"}


class FormulaCallback(DataCallback[FormulaData, Any]):
    def preprocessing(self, data: FormulaData, method: Any) -> dict[str, Any]:
        """The look to which pictures are brought, for a model that cannot size them itself."""
        if method.finds_size(data):
            return {}
        return {"look": measure_statistics(f.pixels for f in data.sample("train", _MEASURED))}

    def calibrate(self, data: FormulaData, method: Any, most: int) -> dict[str, Any]:
        held_out = data.held_out(most, method.predictor(method.calibration).prepare)
        return {"confidence": calibrate_on(held_out, method.reader())} if held_out else {}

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
        """From the files themselves, as `predict` reads them."""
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


class CanCallback(FormulaCallback):
    """CAN also learns from candidate sets."""

    def start(self, data: FormulaData, method: "FormulaModule") -> None:
        if "candidate_sets" in data.spec and not method.soft_targets.begun:
            method.start(SetTable(data.sets["train"], method.vocabulary).candidates != EOS)

    def disambiguation(self, data: FormulaData, method: "FormulaModule") -> dict[str, float]:
        if not (data.truth and "candidate_sets" in data.spec):
            return {}
        resolved = resolving.resolve(data.sets["train"], method.soft_targets.rows)
        share = resolving.share_right(resolved, data.truth["train"])
        return {"train/disambiguation_accuracy": share}

    def report(self, data: FormulaData, method: "FormulaModule") -> Reports:
        """The resolved transcriptions, and each candidate set, the least certain first."""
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


def _resolved(data: FormulaData, split: str, method: "FormulaModule") -> list[resolving.Resolved]:
    """By the soft targets, and where a formula was not trained on, by the network."""
    trained = data.sets[split] if split == "train" and "candidate_sets" in data.spec else []
    resolved = resolving.resolve(trained, method.soft_targets.rows) if trained else []
    done = set(trained)
    others = [formula for formula in data.learnt_from[split] if formula not in done]
    return resolved + resolving.resolve_by_network(others, method, data.batch_size)
