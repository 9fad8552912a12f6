"""From sets of formulas to loaders. A dataset subclasses `FormulaData` and writes `read`."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, compress, zip_longest
from typing import Any, Protocol, TypeVar

import numpy as np
from torch.utils.data import Dataset

from hmer_pll.core.arguments import Count, Positive
from hmer_pll.core.compute.distributed import own_rows
from hmer_pll.core.data.datamodule import ExperimentData, Mode
from hmer_pll.core.data.fingerprint import Content
from hmer_pll.core.data.hashes import originals
from hmer_pll.core.data.loader import PlannedLoader
from hmer_pll.core.data.seen import TRAINED
from hmer_pll.core.data.survey import Preview, Record
from hmer_pll.core.errors import InputError
from hmer_pll.core.io.images import Source
from hmer_pll.hmer.data.augmentation import Augmentation
from hmer_pll.hmer.data.batch import FormulaBatch, FormulaBatches, as_picture
from hmer_pll.hmer.data.batching import Item, plan_evaluation, plan_training
from hmer_pll.hmer.data.candidate_sets import SetTable
from hmer_pll.hmer.data.formats.label_rules import CURRENT
from hmer_pll.hmer.data.formula import Formula, FormulaSpec
from hmer_pll.hmer.data.look_alikes import LookAlikes
from hmer_pll.hmer.data.split import (
    Digests,
    describe_originals,
    digests_of,
    hashes_of,
    split_by_transcription,
)
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.latex.oneof import Tokens, all_candidates, sets_in

Sets = dict[str, list[Formula]]


class _HasName(Protocol):
    @property
    def name(self) -> str: ...


Named = TypeVar("Named", bound=_HasName)


@dataclass(kw_only=True, eq=False)
class FormulaData(ExperimentData):
    """A dataset of formulas. Its settings are described in conf/data/formula_files.yaml."""

    symbols = "vocabulary"
    current_rules = CURRENT

    scale: Positive = 1.0
    pad_multiple: Count = 1
    max_batch_pixels: Count | None = None
    train_size: Count | None = None
    train_tokens: Count | None = None
    scored_tokens: Count | None = None
    augmentation: Augmentation = field(default_factory=Augmentation)
    candidate_sets: LookAlikes | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.sets: Sets = {}
        self.as_read: Sets = {}
        self.learnt_from: Sets = {}  # `train` and `val`, with the formulas that are too long
        self.truth: dict[str, dict[str, Tokens]] = {}  # of drawn sets, for reports alone
        self._hashes: dict[Formula, bytes] = {}

    @abstractmethod
    def read(self, vocabulary: Vocabulary | None, training: bool) -> tuple[Sets, Vocabulary]:
        """Read the test splits, and if `training` the others. Returns the vocabulary too."""

    @property
    def shows_sizes(self) -> bool:
        """Whether some of its batches say how large and how tilted their writing is."""
        return False

    def common_height(self) -> int | None:
        """The height to which `read` has scaled every image, if there is one."""
        return None

    def load_splits(self) -> None:
        if self.given and "vocabulary" not in self.given:
            raise InputError("The checkpoint is not one of a formula reader. Name another.")
        fixed = Vocabulary(self.inherited["vocabulary"]) if self.inherited else None
        sets, vocabulary = self.read(fixed, self.mode.trains)
        if self.mode is Mode.WARM_START:  # a few new formulas must not cost a model its tokens
            vocabulary = Vocabulary(self.given["vocabulary"]).joined(vocabulary)
        self.as_read = dict(sets)
        self.spec = self._spec = FormulaSpec(
            vocabulary=vocabulary.tokens,
            height=self.common_height(),
            scale=self.scale,
            ink=self.given.get("ink", 1),
            label_rules=self.label_rules,
        )
        if "train" in sets:
            sets["train"] = self.within_train_size(sets["train"])
            sets = self._split(sets)
        self.learnt_from = {name: sets[name] for name in ("train", "val") if name in sets}
        if self.candidate_sets:
            self._draw_sets(self.candidate_sets, vocabulary)
        sets |= self.learnt_from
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

    def within_train_size(self, samples: list[Named]) -> list[Named]:
        """A random `train_size` of the samples. A smaller set is part of every larger one."""
        if self.train_size is None or self.train_size >= len(samples):
            return samples
        self.audit.notes.append(
            f"train: only {self.train_size} of the {len(samples)} formulas, chosen at random."
        )
        kept = {sample.name for sample in self._shuffled(samples)[: self.train_size]}
        return [sample for sample in samples if sample.name in kept]

    def _shuffled(self, samples: Sequence[Named]) -> list[Named]:
        ordered = sorted(samples, key=lambda sample: sample.name)
        order = np.random.default_rng(self.split_seed).permutation(len(ordered))
        return [ordered[row] for row in order]

    def _with_unseen_val(self, sets: Sets) -> Sets:
        others = dict(sets)
        val = others.pop("val", [])
        val = list(compress(val, (use != TRAINED for use in self.earlier_uses("val", val))))
        return others | ({"val": val} if val else {})

    def _split(self, sets: Sets) -> Sets:
        tests = self._with_unseen_val(sets)
        train, val = tests.pop("train"), tests.pop("val", [])
        digests: Digests = {}
        if rule := self.deduplicates:
            every, self._spec["deduplicated"] = list(chain(train, val, *tests.values())), rule
            if rule == "alike":
                digests = dict(zip(every, originals(self.hashes(every)), strict=True))
            else:
                digests = digests_of(every)
            seen = {digests[f] for f in every[len(train) :] if f in digests}
            shared = [formula.name for formula in train if digests.get(formula) in seen]
            train = [formula for formula in train if digests.get(formula) not in seen]
            self.audit.note_shared(shared, len(train))
        if not val:
            how = self.val_fraction, self.split_seed, digests, self.earlier_uses("train", train)
            train, val = split_by_transcription(train, *how)
        return {"train": train} | ({"val": val} if val else {}) | tests

    def _draw_sets(self, look_alikes: LookAlikes, vocabulary: Vocabulary) -> None:
        for stream, (name, formulas) in enumerate(self.learnt_from.items()):
            if given := next((f for f in formulas if sets_in(f.tokens)), None):
                raise InputError(
                    f"partial_rate draws candidate sets for exact labels, and {given.name} has one "
                    "already. Choose an experiment that draws none, such as can_crohme_small."
                )
            self.truth[name] = {formula.name: formula.tokens for formula in formulas}
            rng = np.random.default_rng([self.seed, stream, 1])  # [seed, epoch] plans an epoch
            self.learnt_from[name] = look_alikes.draw(formulas, vocabulary, rng)

    def _note_sets(self, name: str, table: SetTable) -> None:
        if name not in self.truth:  # a count that depends on the seed would crowd a report
            self.audit.notes.append(f"{name}: positions with a candidate set: {len(table)}.")
        if name != "train":
            self.audit.notes.append(
                f"{name}: a reading within a position's candidates counts as right."
            )

    def _short_enough(self, name: str, formulas: list[Formula]) -> list[Formula]:
        setting = "train_tokens" if name == "train" else "scored_tokens"
        limit = getattr(self, setting)
        if limit is None:
            return formulas
        kept = [formula for formula in formulas if len(formula.tokens) <= limit]
        if not kept:
            raise InputError(f"No formula of {name} is within data.{setting}={limit}. Raise it.")
        self.audit.notes.append(
            f"{name}: only the {len(kept)} of {len(formulas)} expressions that have at most "
            f"{limit} tokens."
        )
        return kept

    def _note_unknown_tokens(self, name: str, vocabulary: Vocabulary) -> None:
        unknown = [found for f in self.sets[name] if (found := vocabulary.unwritable(f.tokens))]
        if unknown:
            tokens = sorted({token for found in unknown for token in found})
            self.audit.notes.append(
                f"{name}: {len(unknown)} expressions count as misread, because the vocabulary "
                f"lacks {' '.join(tokens[:10])}."
            )

    def names(self, split: str) -> list[str]:
        return [formula.name for formula in self.sets[split]]

    def hashes(self, samples: Sequence[Formula]) -> list[bytes]:
        new = [formula for formula in samples if formula not in self._hashes]
        self._hashes |= zip(new, hashes_of(new), strict=True)
        return [self._hashes[formula] for formula in samples]

    def contents(self, split: str) -> list[Content]:
        formulas = self.sets[split]
        described = zip(formulas, describe_originals(formulas), strict=True)
        return [Content(f.name, " ".join(f.tokens), digest) for f, (digest, _) in described]

    def held_out(self, most: int, prepare: Callable[[Source, str], Any]) -> list[Formula]:
        """The formulas to calibrate on. `prepare` is the predictor's, for unprepared images."""
        return self.sample("val", most)

    def sample(self, name: str, size: int) -> list[Formula]:
        return self._shuffled(self.sets.get(name, []))[:size]

    def records(self) -> Iterator[Record]:
        for name, formulas in self.as_read.items():
            columns = formulas, self.hashes(formulas), describe_originals(formulas)
            for formula, hashed, found in zip(*columns, strict=True):
                text, symbols = " ".join(formula.tokens), tuple(all_candidates(formula.tokens))
                yield Record(name, formula.name, *found, text, symbols, len(formula.tokens), hashed)

    def previews(self) -> Iterator[Preview]:
        # Each batch's first, then each one's second, since a batch's images are of one size.
        columns = zip_longest(*self.one_pass(np.random.default_rng([self.seed, 0])))
        plan = [[item] for column in columns for item in column if item]
        for batch in self.loader(self.batches_of("train"), plan):
            yield Preview(as_picture(batch.unpadded()[0]), batch.names[0], batch.transcriptions[0])

    def one_pass(self, rng: np.random.Generator) -> list[list[Item]]:
        """The batches of one pass through the training set."""
        return self.planned(self.sets["train"], rng)

    def planned(self, formulas: Sequence[Formula], rng: np.random.Generator) -> list[list[Item]]:
        return plan_training(
            formulas,
            self.batch_size,
            self.scale,
            self.augmentation,
            rng,
            self.pad_multiple,
            self.max_batch_pixels,
        )

    def batches_of(self, name: str) -> FormulaBatches:
        return FormulaBatches(name, self.sets[name], self._spec, self.pad_multiple)

    def training_plan(self, epoch: int) -> Sequence[Any]:
        return list(map(own_rows, self.one_pass(np.random.default_rng([self.seed, epoch]))))

    def training_batches(self) -> Dataset[FormulaBatch]:
        return self.batches_of("train")

    def transfer_batch_to_device(self, batch: Any, device: Any, dataloader_idx: int) -> Any:
        moved = super().transfer_batch_to_device(batch, device, dataloader_idx)
        if not isinstance(batch, FormulaBatch):
            return moved
        return replace(moved, lengths=batch.lengths, literal=self.benchmark)

    def evaluation_loader(self, name: str) -> PlannedLoader[FormulaBatch]:
        plan = plan_evaluation(self.sets[name], self.batch_size, self.scale, self.max_batch_pixels)
        return self.loader(self.batches_of(name), plan)
