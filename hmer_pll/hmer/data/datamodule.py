"""From sets of formulas to loaders. A dataset subclasses `FormulaData` and writes `read`."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import numpy as np
from torch.utils.data import DataLoader

from hmer_pll.core.data import ExperimentData
from hmer_pll.core.distributed import own_rows
from hmer_pll.core.errors import FileError, InputError, require
from hmer_pll.core.images import for_each_file
from hmer_pll.core.method import Method
from hmer_pll.core.survey import Preview, Record, describe_pixels
from hmer_pll.hmer.data.augmentation import Augmentation
from hmer_pll.hmer.data.batch import FormulaBatch, FormulaBatches, as_picture
from hmer_pll.hmer.data.batching import Item, plan_evaluation, plan_training
from hmer_pll.hmer.data.formula import Formula, FormulaSpec
from hmer_pll.hmer.data.split import split_by_transcription
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.module import FormulaModule
from hmer_pll.hmer.reading.confidence import calibrate_on
from hmer_pll.hmer.reading.look import measure_look

_LOOKED_AT = 400

Sets = dict[str, list[Formula]]


@dataclass(kw_only=True, eq=False)
class FormulaData(ExperimentData):
    """The settings are described in conf/data/formula_files.yaml."""

    symbols = "vocabulary"

    scale: float = 1.0
    pad_multiple: int = 1
    train_tokens: int | None = None
    scored_tokens: int | None = None
    augmentation: Augmentation = field(default_factory=Augmentation)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._as_read: Sets = {}
        for name in ("scale", "pad_multiple"):
            require(getattr(self, name) > 0, f"data.{name}", getattr(self, name), "above 0")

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
        self._as_read = dict(sets)
        self.spec = self._spec = FormulaSpec(
            vocabulary=vocabulary.tokens,
            height=self.common_height(),
            scale=self.scale,
            ink=spec["ink"] if spec else 1,
        )
        if "train" in sets and "val" not in sets:
            train, val = split_by_transcription(
                sets.pop("train"), self.val_fraction, self.split_seed
            )
            sets = {"train": train} | ({"val": val} if val else {}) | sets
        self.sets = {name: self._short_enough(name, formulas) for name, formulas in sets.items()}
        self.sizes = {name: len(formulas) for name, formulas in self.sets.items()}
        self.watched = ["val"] if "val" in self.sets else []
        for name in [*self.watched, *self.test_sets]:
            self._note_unknown_tokens(name, vocabulary)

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
        unknown = [found for f in self.sets[name] if (found := vocabulary.unknown(f.tokens))]
        if unknown:
            tokens = sorted({token for found in unknown for token in found})
            self.notes.append(
                f"{name}: {len(unknown)} expressions count as misread, because the vocabulary "
                f"lacks {' '.join(tokens[:10])}."
            )

    def calibrate(self, method: Method, most: int) -> dict[str, Any]:
        """The training images' look, and the weights of the confidence."""
        assert isinstance(method, FormulaModule)
        rng = np.random.default_rng(self.split_seed)

        def sample(name: str, size: int) -> list[Formula]:
            formulas = sorted(self.sets.get(name, []), key=lambda formula: formula.name)
            return [formulas[row] for row in rng.permutation(len(formulas))[:size]]

        look = measure_look(formula.pixels for formula in sample("train", _LOOKED_AT))
        if not (held_out := sample("val", most)):
            return {"look": look}
        return {"look": look, "confidence": calibrate_on(held_out, method.reader())}

    def records(self) -> Iterator[Record]:
        for name, formulas in self._as_read.items():
            described = for_each_file(lambda formula: describe_pixels(formula.original), formulas)
            for formula, found in zip(formulas, described, strict=True):
                if isinstance(found, FileError):
                    raise found
                yield Record(name, formula.name, *found, " ".join(formula.tokens), formula.tokens)

    def previews(self) -> Iterator[Preview]:
        # Each batch's first, then each one's second, since a batch's images are of one size.
        columns = zip_longest(*self.training_loader(0).sampler)
        plan = [[item] for column in columns for item in column if item]
        for batch in self._loader("train", plan):
            yield Preview(as_picture(batch.unpadded()[0]), batch.names[0], batch.transcriptions[0])

    def training_loader(self, epoch: int) -> DataLoader[FormulaBatch]:
        rng = np.random.default_rng([self.seed, epoch])
        plan = plan_training(
            self.sets["train"],
            self.batch_size,
            self.scale,
            self.augmentation,
            rng,
            self.pad_multiple,
        )
        return self._loader("train", [own_rows(batch) for batch in plan])

    def evaluation_loader(self, name: str) -> DataLoader[FormulaBatch]:
        return self._loader(name, plan_evaluation(self.sets[name], self.batch_size, self.scale))

    def _loader(self, name: str, plan: Sequence[Sequence[Item]]) -> DataLoader[FormulaBatch]:
        return self.loader(
            FormulaBatches(name, self.sets[name], self._spec, self.pad_multiple), plan
        )
