"""A user's formulas, as the bundled reader is taught them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from torch.utils.data import Dataset

from hmer_pll.core.arguments import Count, NonNegative
from hmer_pll.core.compute.distributed import own_rows, rank, world_size
from hmer_pll.core.errors import require
from hmer_pll.hmer.data.batch import FormulaBatch
from hmer_pll.hmer.data.datamodule import Sets
from hmer_pll.hmer.data.files import FormulaFiles
from hmer_pll.hmer.data.formats.layouts.places import Places
from hmer_pll.hmer.data.formats.screening import Screening
from hmer_pll.hmer.data.frames import Frames
from hmer_pll.hmer.data.synthesis.drafts import Drafter
from hmer_pll.hmer.data.synthesis.shapes.glyphs import Glyphs, skeletons
from hmer_pll.hmer.data.synthesis.stream import Planned, SyntheticBatches, plan_stream
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.models.pointer.units import DIGIT_HEIGHT


class _Mixed(Dataset[FormulaBatch]):
    def __init__(self, own: Dataset[FormulaBatch], synthetic: SyntheticBatches) -> None:
        self.own, self.synthetic = own, synthetic

    def __getitem__(self, planned: Sequence[Any]) -> FormulaBatch:
        return (self.synthetic if isinstance(planned[0], Planned) else self.own)[planned]


@dataclass(kw_only=True, eq=False)
class ReaderFiles(FormulaFiles):
    """Formulas to fine-tune the bundled reader on, with conf/data/reader_files.yaml.

    The bundled reader frames each image once, as `predict` would. Synthetic batches are mixed in,
    so that the model keeps the tokens which these formulas lack, and still measures the size of
    writing. They are written with our own skeletons and with fonts, which need no download.
    """

    framed = True
    training_only = FormulaFiles.training_only | {"cache_dir"}

    least_batches: Count = 30
    replay: NonNegative = 0.25
    cache_dir: str | Path = "data/frames"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.height is None, "data.height", self.height, "null: the reader finds the size")

    @property
    def shows_sizes(self) -> bool:
        return self.replay > 0

    @cached_property
    def _drafter(self) -> Drafter:
        glyphs = Glyphs([(skeletons(), 1)])
        return Drafter([], glyphs, glyphs, DIGIT_HEIGHT, known={*self.spec["vocabulary"]})

    def screened(self, screening: Screening, places: Places, vocabulary: Vocabulary | None) -> Sets:
        if not (self.skip_invalid or self.audit.checking):  # framing takes long, so labels go first
            first = self.screening(vocabulary)
            for name, place in places.items():
                first.labelled(name, place, vocabulary if name == "train" else None)
            self.audit.settle_faults({}, skip_invalid=False)
        if not screening.prepare:  # `evaluate` has given the model's own
            screening.prepare = Frames(Path(self.cache_dir), self.scale).of
        return super().screened(screening, places, vocabulary)

    def training_plan(self, epoch: int) -> Sequence[Any]:
        plan: list[Any] = []
        for turn in range(self.least_batches):
            if len(plan) < self.least_batches:
                rng = np.random.default_rng([self.seed, epoch, turn])
                plan += map(own_rows, self.one_pass(rng))
        if count := math.ceil(self.replay * len(plan)):
            random, rows = Random(f"{self.seed} {epoch} {rank()}"), self.batch_size / world_size()
            plan += plan_stream(self._drafter, count, rows, random, self.workers)
        Random(f"{self.seed} {epoch}").shuffle(plan)
        return plan

    def training_batches(self) -> Dataset[FormulaBatch]:
        vocabulary = Vocabulary(self.spec["vocabulary"])
        synthetic = SyntheticBatches(self._drafter, vocabulary, self.spec["ink"])
        return _Mixed(self.batches_of("train"), synthetic)
