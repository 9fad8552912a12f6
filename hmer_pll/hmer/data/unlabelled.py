"""A user's formulas, of which none or only some have labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from hmer_pll.core.data.hashes import originals
from hmer_pll.core.errors import FileError, InputError, require
from hmer_pll.hmer.data.batching import Item
from hmer_pll.hmer.data.datamodule import Sets
from hmer_pll.hmer.data.finetuning import ReaderFiles
from hmer_pll.hmer.data.formats.layouts.places import Places
from hmer_pll.hmer.data.formats.screening import Screening
from hmer_pll.hmer.data.formula import Formula
from hmer_pll.hmer.data.vocabulary import Vocabulary

_FEWEST = 100  # images that can be taught
_HELD_BACK, _MOST_HELD_BACK = 0.1, 100
_LABELLED_SHARE, _MOST_REPEATS = 0.4, 3  # labels are repeated, up to this share of the others


def require_enough(formulas: Sequence[Formula], sure: float = 1) -> None:
    """Refuse too few formulas. The reader is `sure` of this share of those with no label."""
    if (usable := round(sum(1 if formula.tokens else sure for formula in formulas))) < _FEWEST:
        why = f", since {1 - sure:.0%} seem to be prose or hard to read" if sure < 1 else ""
        raise InputError(
            f"Only {usable} images can be learnt from{why}. Fewer than {_FEWEST} may make the "
            "reader worse. Add images of one formula each, or label these with review and use "
            "experiment=reader_finetune."
        )


@dataclass(kw_only=True, eq=False)
class PartlyLabelledFiles(ReaderFiles):
    """Formulas to adapt the reader to, with conf/data/reader_photos.yaml.

    A training image that has no label is a formula with no tokens, after all those that have one.
    Only labelled images validate.

    Attributes:
        held_back: Images with no label that are not trained on, so that they stand for new ones.
    """

    needs_labels = False

    def __post_init__(self) -> None:
        super().__post_init__()
        paste = self.augmentation.paste
        require(not paste, "augmentation.paste", paste, "0, where images have no label")
        self.held_back: list[Formula] = []

    def screened(self, screening: Screening, places: Places, vocabulary: Vocabulary | None) -> Sets:
        sets = super().screened(screening, places, vocabulary)
        if "train" not in places:
            return sets
        sources, unread = screening.without_label(places["train"]), []
        for name, picture in zip(sources, screening.pictures(sources), strict=True):
            if isinstance(picture, FileError):
                unread.append(f"{name}, which {picture.problem}")
            else:
                sets["train"].append(Formula(name, (), picture))
        if unread:
            self.audit.notes.append(
                f"Images with no label that cannot be read, left out: {len(unread)}, such as "
                f"{unread[0]}."
            )
        return sets

    def _split(self, sets: Sets) -> Sets:
        unlabelled = self._shuffled([formula for formula in sets["train"] if not formula.tokens])
        sets = sets | {"train": [formula for formula in sets["train"] if formula.tokens]}
        sets = super()._split(sets) if sets["train"] else self._with_unseen_val(sets)
        labelled, first = list(chain(*sets.values())), dict[bytes, Formula]()
        every = labelled + unlabelled
        for formula, original in zip(every, originals(self.hashes(every)), strict=True):
            first.setdefault(original, formula)
        distinct = [formula for formula in first.values() if not formula.tokens]
        if copies := len(unlabelled) - len(distinct):
            self.audit.notes.append(f"Images with no label that copy another, left out: {copies}.")
        held = min(math.ceil(_HELD_BACK * len(distinct)), _MOST_HELD_BACK)
        self.held_back, rest = distinct[:held], distinct[held:]
        require_enough(sets["train"] + rest)
        self.audit.notes.append(
            f"train: {len(sets['train'])} images with a label and {len(rest)} without. {held} more "
            "without are held back, for the confidence."
        )
        return sets | {"train": sets["train"] + rest}

    def one_pass(self, rng: np.random.Generator) -> list[list[Item]]:
        labelled = [formula for formula in self.sets["train"] if formula.tokens]
        wanted = _LABELLED_SHARE * (len(self.sets["train"]) - len(labelled))
        repeats = min(round(wanted / len(labelled)), _MOST_REPEATS) if labelled else 0
        again = (self.planned(labelled, rng) for _ in range(repeats - 1))
        return list(chain(super().one_pass(rng), *again))
