"""From sets of formulas to loaders. A dataset subclasses `FormulaData` and writes `read`."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import zip_longest
from operator import itemgetter
from typing import Any

import numpy as np
from torch.utils.data import DataLoader

from hmer_pll.core.data.datamodule import ExperimentData
from hmer_pll.core.data.survey import Preview, Record, describe_pixels
from hmer_pll.core.distributed import own_rows
from hmer_pll.core.errors import FileError, InputError, require
from hmer_pll.core.io.images import for_each_file
from hmer_pll.core.io.sheet_writing import Rows
from hmer_pll.core.method import Method
from hmer_pll.hmer.data.augmentation import Augmentation
from hmer_pll.hmer.data.batch import FormulaBatch, FormulaBatches, as_picture
from hmer_pll.hmer.data.batching import Item, plan_evaluation, plan_training
from hmer_pll.hmer.data.candidate_sets import SetTable
from hmer_pll.hmer.data.formula import Formula, FormulaSpec
from hmer_pll.hmer.data.look_alikes import LookAlikes
from hmer_pll.hmer.data.split import digests_of, split_by_transcription
from hmer_pll.hmer.data.vocabulary import EOS, Vocabulary
from hmer_pll.hmer.latex.oneof import Tokens, all_candidates, sets_in
from hmer_pll.hmer.method import FormulaMethod
from hmer_pll.hmer.module import FormulaModule
from hmer_pll.hmer.reading.confidence import calibrate_on
from hmer_pll.hmer.reading.preprocessing.rescaling import measure_look
from hmer_pll.hmer.resolving import (
    Resolved,
    label_file,
    position_rows,
    resolve,
    resolve_by_network,
    share_right,
)

_LOOKED_AT = 400
_RESOLVED = {"train": "resolved_labels.tsv", "val": "resolved_val_labels.tsv"}

Sets = dict[str, list[Formula]]


@dataclass(kw_only=True, eq=False)
class FormulaData(ExperimentData):
    """The settings are described in conf/data/formula_files.yaml."""

    symbols = "vocabulary"

    scale: float = 1.0
    pad_multiple: int = 1
    max_batch_pixels: int | None = None
    train_tokens: int | None = None
    scored_tokens: int | None = None
    augmentation: Augmentation = field(default_factory=Augmentation)
    candidate_sets: LookAlikes | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._as_read: Sets = {}
        self._learnt_from: Sets = {}  # `train` and `val`, with the formulas that are too long
        self._truth: dict[str, dict[str, Tokens]] = {}  # of drawn sets, for reports alone
        for name in ("scale", "pad_multiple"):
            require(getattr(self, name) > 0, f"data.{name}", getattr(self, name), "above 0")
        most = self.max_batch_pixels
        require(most is None or most > 0, "data.max_batch_pixels", most, "above 0, or null")

    @abstractmethod
    def read(self, vocabulary: Vocabulary | None, training: bool) -> tuple[Sets, Vocabulary]:
        """The test sets; `train` and any `val` if `training`; the given vocabulary, or else one."""

    def common_height(self) -> int | None:
        """To which `read` has scaled every image."""
        return None

    def load(
        self,
        spec: Mapping[str, Any] | None = None,
        training: bool = True,
        own_symbols: bool = False,
    ) -> None:
        if spec and "vocabulary" not in spec:
            raise InputError("The checkpoint is not one of a formula reader. Name another.")
        given = Vocabulary(spec["vocabulary"]) if spec and not own_symbols else None
        sets, vocabulary = self.read(given, training)
        if spec and own_symbols:  # a few new formulas must not cost a model its other tokens
            vocabulary = Vocabulary(spec["vocabulary"]).joined(vocabulary)
        self._as_read = dict(sets)
        self.spec = self._spec = FormulaSpec(
            vocabulary=vocabulary.tokens,
            height=self.common_height(),
            scale=self.scale,
            ink=spec["ink"] if spec else 1,
        )
        if "train" in sets:
            sets = self._split(sets, self.keeps_copies_apart(spec, own_symbols))
        self._learnt_from = {name: sets[name] for name in ("train", "val") if name in sets}
        if self.candidate_sets:
            self._draw_sets(self.candidate_sets, vocabulary)
        sets |= self._learnt_from
        self.sets = {name: self._short_enough(name, formulas) for name, formulas in sets.items()}
        self.sizes = {name: len(formulas) for name, formulas in self.sets.items()}
        self.watched = ["val"] if "val" in self.sets else []
        for name in [*self.watched, *self.test_sets]:
            self._note_unknown_tokens(name, vocabulary)
        for name, formulas in self.sets.items():
            if table := SetTable(formulas, vocabulary):
                self._note_sets(name, table)
                if name == "train":
                    self._spec["candidate_sets"] = table.spec()

    def _split(self, sets: Sets, copies_apart: bool) -> Sets:
        train, scored = sets["train"], {name: sets[name] for name in sets if name != "train"}
        digests = (
            digests_of([f for of_set in sets.values() for f in of_set]) if copies_apart else {}
        )
        if copies_apart:
            self._spec["copies_apart"] = True
            seen = {digests[f] for of_set in scored.values() for f in of_set if f in digests}
            train = [formula for formula in train if digests.get(formula) not in seen]
            self.note_shared([f.name for f in sets["train"] if digests.get(f) in seen], len(train))
        if "val" in scored:
            return {"train": train} | scored
        train, val = split_by_transcription(train, self.val_fraction, self.split_seed, digests)
        return {"train": train} | ({"val": val} if val else {}) | scored

    def _draw_sets(self, look_alikes: LookAlikes, vocabulary: Vocabulary) -> None:
        for stream, (name, formulas) in enumerate(self._learnt_from.items()):
            if given := next((f for f in formulas if sets_in(f.tokens)), None):
                raise InputError(
                    f"partial_rate draws candidate sets for exact labels, and {given.name} has one "
                    "already. Choose an experiment that draws none, such as can_crohme_small."
                )
            self._truth[name] = {formula.name: formula.tokens for formula in formulas}
            rng = np.random.default_rng([self.seed, stream, 1])  # [seed, epoch] plans an epoch
            self._learnt_from[name] = look_alikes.draw(formulas, vocabulary, rng)

    def _note_sets(self, name: str, table: SetTable) -> None:
        if name not in self._truth:  # a count that depends on the seed would crowd a report
            self.notes.append(f"{name}: positions with a candidate set: {len(table)}.")
        if name != "train":
            self.notes.append(f"{name}: a reading within a position's candidates counts as right.")

    def _short_enough(self, name: str, formulas: list[Formula]) -> list[Formula]:
        setting = "train_tokens" if name == "train" else "scored_tokens"
        limit = getattr(self, setting)
        if limit is None:
            return formulas
        kept = [formula for formula in formulas if len(formula.tokens) <= limit]
        if not kept:
            raise InputError(f"No formula of {name} is within data.{setting}={limit}. Raise it.")
        self.notes.append(
            f"{name}: only the {len(kept)} of {len(formulas)} expressions that have at most "
            f"{limit} tokens."
        )
        return kept

    def _note_unknown_tokens(self, name: str, vocabulary: Vocabulary) -> None:
        unknown = [found for f in self.sets[name] if (found := vocabulary.unwritable(f.tokens))]
        if unknown:
            tokens = sorted({token for found in unknown for token in found})
            self.notes.append(
                f"{name}: {len(unknown)} expressions count as misread, because the vocabulary "
                f"lacks {' '.join(tokens[:10])}."
            )

    def attach(self, method: Method) -> None:
        if "candidate_sets" in self.spec:
            assert isinstance(method, FormulaModule)
            method.start(SetTable(self.sets["train"], method.vocabulary).candidates != EOS)

    def judge(self, method: Method) -> dict[str, float]:
        if not (self._truth and "candidate_sets" in self.spec):
            return {}
        assert isinstance(method, FormulaModule)
        resolved = resolve(self.sets["train"], method.soft_targets.rows)
        return {"train/disambiguation_accuracy": share_right(resolved, self._truth["train"])}

    def findings(self, method: Method) -> dict[str, Rows | str]:
        """The transcriptions with their sets resolved, and each set, the least certain first."""
        if not isinstance(method, FormulaModule):  # no other learns from candidate sets
            return {}
        resolved = {name: self._resolved(name, method) for name in self._learnt_from}
        rows = [
            row
            for name, formulas in resolved.items()
            for row in position_rows(name, formulas, self._truth.get(name, {}))
        ]
        if not rows and not self.candidate_sets:
            return {}
        if "val" not in self._as_read:  # one file for each that was read
            resolved["train"] += resolved.pop("val", [])
        files: dict[str, Rows | str] = {_RESOLVED[n]: label_file(r) for n, r in resolved.items()}
        if rows:
            files["uncertain_positions.csv"] = sorted(rows, key=itemgetter("confidence"))
        return files

    def _resolved(self, name: str, method: FormulaModule) -> list[Resolved]:
        """By the soft targets, and where a formula was not trained on, by the network."""
        trained = self.sets[name] if name == "train" and "candidate_sets" in self.spec else []
        resolved = resolve(trained, method.soft_targets.rows) if trained else []
        done = set(trained)
        others = [formula for formula in self._learnt_from[name] if formula not in done]
        return resolved + resolve_by_network(others, method, self.batch_size)

    def preprocessing(self) -> dict[str, Any]:
        """The training images' look."""
        return {"look": measure_look(f.pixels for f in self._sample("train", _LOOKED_AT))}

    def calibrate(self, method: Method, most: int) -> dict[str, Any]:
        """The weights of the confidence."""
        assert isinstance(method, FormulaMethod)
        held_out = self._sample("val", most)
        return {"confidence": calibrate_on(held_out, method.reader())} if held_out else {}

    def _sample(self, name: str, size: int) -> list[Formula]:
        formulas = sorted(self.sets.get(name, []), key=lambda formula: formula.name)
        order = np.random.default_rng(self.split_seed).permutation(len(formulas))
        return [formulas[row] for row in order[:size]]

    def records(self) -> Iterator[Record]:
        for name, formulas in self._as_read.items():
            described = for_each_file(lambda formula: describe_pixels(formula.original), formulas)
            for formula, found in zip(formulas, described, strict=True):
                if isinstance(found, FileError):
                    raise found
                text, symbols = " ".join(formula.tokens), tuple(all_candidates(formula.tokens))
                yield Record(name, formula.name, *found, text, symbols, len(formula.tokens))

    def previews(self) -> Iterator[Preview]:
        # Each batch's first, then each one's second, since a batch's images are of one size.
        columns = zip_longest(*self.training_plan(np.random.default_rng([self.seed, 0])))
        plan = [[item] for column in columns for item in column if item]
        for batch in self.loader(self.batches_of("train"), plan):
            yield Preview(as_picture(batch.unpadded()[0]), batch.names[0], batch.transcriptions[0])

    def training_plan(self, rng: np.random.Generator) -> list[list[Item]]:
        """One pass through the training set."""
        return plan_training(
            self.sets["train"],
            self.batch_size,
            self.scale,
            self.augmentation,
            rng,
            self.pad_multiple,
            self.max_batch_pixels,
        )

    def batches_of(self, name: str) -> FormulaBatches:
        return FormulaBatches(name, self.sets[name], self._spec, self.pad_multiple)

    def training_loader(self, epoch: int) -> DataLoader[FormulaBatch]:
        plan = self.training_plan(np.random.default_rng([self.seed, epoch]))
        return self.loader(self.batches_of("train"), [own_rows(batch) for batch in plan])

    def evaluation_loader(self, name: str) -> DataLoader[FormulaBatch]:
        plan = plan_evaluation(self.sets[name], self.batch_size, self.scale, self.max_batch_pixels)
        return self.loader(self.batches_of(name), plan)
