"""Synthesis as a dataset, on which any formula model can train."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from random import Random
from typing import Any

from PIL import Image
from torch.utils.data import Dataset

from hmer_pll.core.arguments import Count
from hmer_pll.core.data.survey import Preview
from hmer_pll.core.distributed import rank, world_size
from hmer_pll.core.errors import FileError, InputError
from hmer_pll.core.io.images import Mode, Size, Source
from hmer_pll.core.notices import NON_COMMERCIAL, SYMBOLS_CREDIT
from hmer_pll.hmer.data.batch import FormulaBatch
from hmer_pll.hmer.data.crohme import Crohme
from hmer_pll.hmer.data.datamodule import Sets
from hmer_pll.hmer.data.formats.inkml import Stroke, draw_strokes, place_strokes
from hmer_pll.hmer.data.formats.picture import Bitmap, Picture
from hmer_pll.hmer.data.formula import Formula
from hmer_pll.hmer.data.synthesis import symbols
from hmer_pll.hmer.data.synthesis.drafts import Draft, Drafter
from hmer_pll.hmer.data.synthesis.drawing import draw
from hmer_pll.hmer.data.synthesis.expressions import Expression, collection_of, read_expressions
from hmer_pll.hmer.data.synthesis.glyphs import Glyphs, read_collection, skeletons
from hmer_pll.hmer.data.synthesis.inventions import inventions
from hmer_pll.hmer.data.synthesis.stream import SyntheticBatches, plan_stream
from hmer_pll.hmer.data.vocabulary import Vocabulary

_STANDARD_DIGIT = 36  # pixels high, in CROHME's bitmaps
_SHOWN = 100  # of the real expressions stand for the training set, where a finite one is needed


@dataclass(frozen=True)
class _Strokes:
    """A real expression, drawn as CROHME's bitmaps are."""

    strokes: list[Stroke]
    size: Size

    def read(self, mode: Mode, at_least: Size | None = None) -> Image.Image:
        return draw_strokes(self.strokes, self.size).convert(mode)

    def probe(self) -> tuple[Size, bool]:
        return self.size, False


def as_formula(expression: Expression) -> Formula:
    strokes = [s.astype(float) for glyph in expression.glyphs if glyph for s in glyph.strokes]
    source = _Strokes(*place_strokes(strokes))
    return Formula(expression.name, expression.tokens, Picture(source, source.size, "light"))


@dataclass(kw_only=True, eq=False)
class Synthesis(Crohme):
    """The settings are described in conf/data/synthesis.yaml. The test sets are CROHME's."""

    epoch_batches: Count = 150

    def read(self, vocabulary: Vocabulary | None, training: bool) -> tuple[Sets, Vocabulary]:
        vocabulary = vocabulary or Vocabulary(symbols.TOKENS)
        if not training:
            return super().read(vocabulary, training)
        expressions, held_out = self._expressions("train"), self._expressions("2013")
        crohme, own = collection_of(expressions), skeletons()
        unipen, detexify = (
            read_collection(self._source("symbols", f"{name}.jsonl"))
            for name in ("unipen", "detexify")
        )
        invented = inventions(Glyphs([(crohme, 3), (detexify, 3), (own, 1)]), len(expressions))
        self.drafter = Drafter(
            expressions,
            careful=Glyphs([(crohme, 5), (unipen, 3), (detexify, 3), (own, 1), (invented, 4)]),
            quick=Glyphs([(crohme, 3), (unipen, 3), (detexify, 2), (own, 4), (invented, 2)]),
            digit_height=_STANDARD_DIGIT * self.scale,
        )
        shown = expressions[:: -(-len(expressions) // _SHOWN)]
        sets = {"train": list(map(as_formula, shown)), "val": list(map(as_formula, held_out))}
        self.notices = [NON_COMMERCIAL, SYMBOLS_CREDIT]
        self.audit.notes.append(
            f"Each epoch has {self.epoch_batches} new batches of synthetic formulas. val is CROHME "
            "2013."
        )
        return sets | super().read(vocabulary, training=False)[0], vocabulary

    def _source(self, *names: str) -> Path:
        if not (path := Path(self.data_dir, *names)).exists():
            raise InputError(
                f"Synthesis needs {path.absolute()}. In a clone, python -m "
                f"benchmarks.reading.sources {self.data_dir} downloads the strokes. If you have "
                "them already, data_dir= names the folder that holds them."
            )
        return path

    def _expressions(self, name: str) -> list[Expression]:
        folder = self._source("crohme-inkml", name)
        if not (expressions := read_expressions(sorted(folder.rglob("*.inkml")))):
            raise InputError(f"{folder} has no InkML file that names its symbols' strokes.")
        return expressions

    def training_plan(self, epoch: int) -> list[list[Draft]]:
        """Each process draws formulas of its own."""
        random = Random(f"{self.seed} {epoch} {rank()}")
        return plan_stream(self.drafter, self.epoch_batches, self.batch_size / world_size(), random)

    def training_batches(self) -> Dataset[FormulaBatch]:
        return SyntheticBatches(Vocabulary(self.spec["vocabulary"]), self.spec["ink"])

    def held_out(self, most: int, prepare: Callable[[Source, str], Any]) -> list[Formula]:
        """The validation split and as many new synthetic photos, prepared as `predict` does."""
        held_out, random = self.sample("val", most // 2), Random(f"{self.seed} calibration")
        drafts = (self.drafter.draft(random) for _ in count())
        photos = islice((draft for draft in drafts if draft.photo and draft.marks), len(held_out))
        held_out += [Formula(draft.name, tuple(draft.tokens), draw(draft)) for draft in photos]
        prepared = []
        for formula in held_out:
            with suppress(FileError):
                pixels = prepare(Bitmap(formula.pixels), formula.name)
                prepared.append(replace(formula, image=pixels))
        return prepared

    def previews(self) -> Iterator[Preview]:
        random = Random(self.seed)
        for _ in range(_SHOWN):
            draft = self.drafter.draft(random)
            yield Preview(Image.fromarray(draw(draft)), draft.name, " ".join(draft.tokens))
