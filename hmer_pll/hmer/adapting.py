"""Learning from images that have no label: the model is taught the readings of its own average.

See docs/adapting.md. No reading is ever scored as if it were a label.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import torch
from lightning import Trainer

from hmer_pll.core.compute.devices import beside
from hmer_pll.core.compute.precision import full_precision
from hmer_pll.core.data.datamodule import Mode
from hmer_pll.hmer.callbacks import PointerCallback
from hmer_pll.hmer.data.batch import FormulaBatch, padded_ids
from hmer_pll.hmer.data.datamodule import FormulaData
from hmer_pll.hmer.data.formula import Formula
from hmer_pll.hmer.data.unlabelled import PartlyLabelledFiles, require_enough
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.latex.commands import PROSE
from hmer_pll.hmer.latex.oneof import Tokens
from hmer_pll.hmer.models.pointer.network import PointerNetwork
from hmer_pll.hmer.reading.confidence import confidences, shift_to_mean
from hmer_pll.hmer.reading.decoding import Decoding, Reader
from hmer_pll.hmer.reading.pointer.restoring import reader_of

_SURE = -0.2  # the least mean log-probability of a token, in a reading that is taught
_KEPT = 0.5  # of the teacher's weights, after an epoch
_UNDONE = 0.4  # of what a run with no labels has changed, so that the model forgets less
_UNEARNED = 0.25  # of the rise in its confidence, as log odds
_ENOUGH_TO_FIT = 100  # labelled validation images


def _read(reader: Reader, formulas: Sequence[Formula]) -> list[Decoding]:
    return reader.read([formula.pixels for formula in formulas], beam=1, batch_size=16)


class Teacher:
    """A moving average of the network, which reads each image that has no label, unaugmented."""

    def __init__(self, method: Any, formulas: Sequence[Formula]) -> None:
        self.network: PointerNetwork = copy.deepcopy(method.network).eval().requires_grad_(False)
        self.reader = reader_of(self.network, method.spec, method.max_tokens)
        self.vocabulary: Vocabulary = method.vocabulary
        self.unlabelled = {formula.name: formula for formula in formulas if not formula.tokens}

    def label_of(self, decoding: Decoding) -> Tokens:
        """A reading's tokens, or none if it is doubtful or holds prose."""
        tokens = tuple(self.vocabulary.decode(decoding.ids))
        is_sure = bool(tokens) and fmean(decoding.log_probabilities) > _SURE
        return tokens if is_sure and PROSE not in tokens else ()

    def labelled(self, batch: FormulaBatch) -> tuple[FormulaBatch, float]:
        """The batch's rows that have a label or get one, and their share of it."""
        lacking = [self.unlabelled[name] for name in batch.names if name in self.unlabelled]
        if not lacking:
            return batch, 1.0
        with full_precision(batch.images.device):
            read = map(self.label_of, _read(self.reader, lacking))
        labels = [label or next(read) for label in batch.labels]
        kept = [row for row, label in enumerate(labels) if label]
        rows = kept or [0]  # other processes wait for this one's gradients, though they are 0
        labels = [labels[row] for row in rows]
        tokens, lengths = padded_ids(labels, self.vocabulary)
        images = {"images": batch.images[rows], "mask": batch.mask[rows]}
        texts = {"labels": labels, "tokens": beside(tokens, batch.tokens), "lengths": lengths}
        return replace(batch, **images, **texts), len(kept) / len(batch.labels)  # type: ignore[arg-type]

    @torch.no_grad()
    def follow(self, network: PointerNetwork, steps_an_epoch: float) -> None:
        for own, other in zip(self.network.parameters(), network.parameters(), strict=True):
            own.lerp_(other, 1 - _KEPT ** (1 / steps_an_epoch))


class AdaptingCallback(PointerCallback):
    """Gives a pointer its teacher where images have no label, and keeps its confidence honest.

    Such a model grows surer than it grows right. So unless enough labels can fit its confidence,
    it keeps that of the first weights, less a part of its rise on the images that are held back.
    With no labels at all it ends part of the way back to those weights, and keeps their prior.
    """

    def __init__(self) -> None:
        self.teacher: Teacher | None = None
        self.first: dict[str, Any] = {}  # the first weights' `confidence`, and its `mean`
        self.kept: dict[str, Any] = {}  # with no labels, those `weights` and their `prior`

    def start(self, data: FormulaData, method: Any) -> None:
        if not (isinstance(data, PartlyLabelledFiles) and data.held_back):
            return
        self.teacher = method.teacher = Teacher(method, data.sets["train"])
        if data.mode is Mode.RESUME:
            return
        decodings = _read(self.teacher.reader, data.held_back)
        sure = fmean(bool(self.teacher.label_of(decoding)) for decoding in decodings)
        require_enough(data.sets["train"], sure)
        if fitted := method.calibration.get("confidence"):
            mean = fmean(confidences(decodings, fitted["greedy"]))
            self.first = {"confidence": fitted, "mean": mean}
        if not any(formula.tokens for formula in data.sets["train"]):
            weights = [weight.detach().clone() for weight in method.network.parameters()]
            self.kept = {"weights": weights, "prior": method.calibration.get("prior")}

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        if self.teacher:
            self.teacher.network.to(pl_module.device)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if self.teacher:
            self.teacher.follow(pl_module.network, trainer.num_training_batches)
        ends_epoch = batch_idx + 1 == trainer.num_training_batches
        if self.kept and ends_epoch and trainer.current_epoch + 1 == pl_module.epochs:
            for own, old in zip(pl_module.network.parameters(), self.kept["weights"], strict=True):
                own.detach().lerp_(old.to(own.device), _UNDONE)

    def calibrate(self, data: FormulaData, method: Any, most: int) -> dict[str, Any]:
        if self.kept.get("prior") is not None:
            method.calibration["prior"] = self.kept["prior"]
        enough = data.sizes.get("val", 0) >= _ENOUGH_TO_FIT
        if enough or not (self.first and isinstance(data, PartlyLabelledFiles)):
            return super().calibrate(data, method, most)
        data.audit.notes.append(
            "Too few labels validate to fit the confidence, so it is an estimate. calibrate fits "
            "it on labelled images that were not trained on."
        )
        decodings, fitted = _read(method.reader(), data.held_back), self.first["confidence"]
        shift = _UNEARNED * shift_to_mean(decodings, fitted["greedy"], self.first["mean"])
        moved = {n: fitted[n] | {"bias": fitted[n]["bias"] + shift} for n in ("beam", "greedy")}
        return {"confidence": fitted | moved}

    def state_dict(self) -> dict[str, Any]:
        own = {"first": self.first, "kept": self.kept}
        return {"teacher": self.teacher.network.state_dict(), **own} if self.teacher else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if self.teacher:
            self.teacher.network.load_state_dict(state_dict["teacher"])
            self.first, self.kept = state_dict["first"], state_dict["kept"]
