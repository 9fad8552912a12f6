"""Synthesis as a dataset, on which any formula model can train."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from random import Random
from typing import Any, Literal

from PIL import Image
from torch.utils.data import Dataset

from hmer_pll.core.arguments import Count
from hmer_pll.core.compute.distributed import rank, world_size
from hmer_pll.core.data.hashes import writing_hash
from hmer_pll.core.data.seen import TRAINED, Seen
from hmer_pll.core.data.survey import Preview
from hmer_pll.core.errors import FileError, InputError, require
from hmer_pll.core.io.images import Mode, Size, Source
from hmer_pll.core.io.text import read_rows
from hmer_pll.core.notices import NON_COMMERCIAL, symbols_credit
from hmer_pll.hmer.data.batch import FormulaBatch
from hmer_pll.hmer.data.crohme import Crohme
from hmer_pll.hmer.data.datamodule import Sets
from hmer_pll.hmer.data.formula import Formula
from hmer_pll.hmer.data.synthesis import symbols
from hmer_pll.hmer.data.synthesis.drafts import Draft, Drafter
from hmer_pll.hmer.data.synthesis.rendering.drawing import draw
from hmer_pll.hmer.data.synthesis.shapes.downloads import formulas_of_papers, stored_source
from hmer_pll.hmer.data.synthesis.shapes.expressions import (
    Expression,
    collection_of,
    read_expressions,
)
from hmer_pll.hmer.data.synthesis.shapes.fonts import families_in
from hmer_pll.hmer.data.synthesis.shapes.glyphs import Glyphs, read_collection, skeletons
from hmer_pll.hmer.data.synthesis.shapes.inventions import inventions
from hmer_pll.hmer.data.synthesis.stream import Planned, SyntheticBatches, plan_stream
from hmer_pll.hmer.data.synthesis.transcriptions.papers import Papers
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.preprocessing.inkml import Stroke, draw_strokes, place_strokes
from hmer_pll.hmer.preprocessing.picture import Bitmap, Picture

_STANDARD_DIGIT = 36  # pixels high, in CROHME's bitmaps
_SHOWN = 100  # of the real expressions stand for the training set, where a finite one is needed
_SYNTHETIC_VAL = 500
_INVENTED = 8000  # unknown symbols; with CROHME, one for each of its expressions

Origin = Literal["crohme", "unipen", "detexify", "grammar", "typeset", "fonts"]
# How much a careful hand and a quick one like each collection's symbols.
_LIKINGS = {"crohme": (5, 3), "unipen": (3, 3), "detexify": (3, 2), "grammar": (1, 4)}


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


def _formula_of(draft: Draft) -> Formula:
    return Formula(draft.name, tuple(draft.tokens), draw(draft))


@dataclass(kw_only=True, eq=False)
class Synthesis(Crohme):
    """Synthetic formulas, with CROHME's test sets. conf/data/synthesis.yaml has the settings."""

    epoch_batches: Count = 150
    sources: Sequence[Origin] = ("crohme", "unipen", "detexify", "grammar", "typeset")
    photos: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        has_formulas = bool({"crohme", "grammar"} & {*self.sources})
        require(has_formulas, "data.sources", self.sources, "a list with crohme or grammar in it")

    @property
    def shows_sizes(self) -> bool:
        return True

    def read(self, vocabulary: Vocabulary | None, training: bool) -> tuple[Sets, Vocabulary]:
        if not training:
            return super().read(vocabulary or Vocabulary(symbols.TOKENS), training)
        real = "crohme" in self.sources
        expressions = self.within_train_size(self._expressions("train")) if real else []
        written = Vocabulary.from_transcriptions(each.tokens for each in expressions)
        wide = {"grammar", "typeset"} & {*self.sources}
        vocabulary = vocabulary or (Vocabulary(symbols.TOKENS) if wide else written)
        self.drafter = self._drafter(expressions, vocabulary)
        self.notices = ([NON_COMMERCIAL] if real else []) + symbols_credit(self.sources)
        self.audit.notes.append(
            f"Each epoch has {self.epoch_batches} new batches of synthetic formulas. val is "
            + ("CROHME 2013." if real else "synthetic too, and so easier than real formulas.")
        )
        if not real:
            sizes = {"train": _SHOWN, "val": _SYNTHETIC_VAL}
            return {name: self._drawn(name, size) for name, size in sizes.items()}, vocabulary
        shown = expressions[:: -(-len(expressions) // _SHOWN)]
        splits = {"train": shown, "val": self._expressions("2013")}
        sets = {name: list(map(as_formula, split)) for name, split in splits.items()}
        return sets | super().read(vocabulary, training=False)[0], vocabulary

    def _expressions(self, name: str) -> list[Expression]:
        folder = stored_source("crohme", Path(self.data_dir)) / name
        if not (expressions := read_expressions(sorted(folder.rglob("*.inkml")))):
            raise InputError(f"{folder} has no InkML file that names its symbols' strokes.")
        return expressions

    def _drafter(self, expressions: list[Expression], vocabulary: Vocabulary) -> Drafter:
        grammar, folder = "grammar" in self.sources, Path(self.data_dir)
        found = {"crohme": collection_of(expressions), "grammar": skeletons() if grammar else {}}
        for name in {"unipen", "detexify"} & {*self.sources}:
            found[name] = read_collection(stored_source(name, folder))
        parts = [(found.get(name, {}), likings) for name, likings in _LIKINGS.items()]
        if grammar:
            models = [(found["crohme"], 3), (found.get("detexify", {}), 3), (found["grammar"], 1)]
            parts.append((inventions(Glyphs(models), len(expressions) or _INVENTED), (4, 2)))
        careful, quick = (Glyphs([(part, both[n]) for part, both in parts]) for n in (0, 1))
        kinds = _STANDARD_DIGIT * self.scale, grammar, self.photos, self.train_tokens
        papers = self._papers(formulas_of_papers(folder)) if "typeset" in self.sources else None
        families = families_in(stored_source("fonts", folder)) if "fonts" in self.sources else []
        return Drafter(expressions, careful, quick, *kinds, papers, families, {*vocabulary.tokens})

    def _papers(self, path: Path) -> Papers:
        rows = {row for _, row in read_rows(path, "utf-8")}
        if not (papers := Papers(rows)).transcriptions:
            raise InputError(f"{path} has no formula that the tokens can write, in LaTeX a row.")
        self.audit.notes.append(f"{path.name}: the tokens write {papers.count} of {len(rows)}.")
        return papers

    def _drawn(self, name: str, size: int) -> list[Formula]:
        """Scans of synthetic formulas, as large as CROHME's bitmaps."""
        drafter = replace(
            self.drafter, digit_height=_STANDARD_DIGIT, photos=False, most_tokens=None
        )
        drafts = (drafter.draft(Random(f"{self.split_seed} {name} {n}")) for n in range(size))
        return [_formula_of(draft) for draft in drafts if symbols.UNKNOWN not in draft.tokens]

    def training_plan(self, epoch: int) -> list[list[Planned]]:
        """Plan an epoch's batches. Each process draws formulas of its own."""
        random, rows = Random(f"{self.seed} {epoch} {rank()}"), self.batch_size / world_size()
        return plan_stream(self.drafter, self.epoch_batches, rows, random, self.workers)

    def training_batches(self) -> Dataset[FormulaBatch]:
        return SyntheticBatches(self.drafter, Vocabulary(self.spec["vocabulary"]), self.spec["ink"])

    def seen(self) -> Seen:
        real = (writing_hash(as_formula(each).source) for each in self.drafter.expressions)
        return super().seen() | dict.fromkeys(real, TRAINED)

    def held_out(self, most: int, prepare: Callable[[Source, str], Any]) -> list[Formula]:
        """The validation split and twice as many synthetic formulas, prepared as `predict` does."""
        held_out = self.sample("val", math.ceil(most / 3) if self.photos else most)
        if self.photos:
            random = Random(f"{self.seed} calibration")
            drafts = (self.drafter.draft(random) for _ in count())
            formulas = (_formula_of(draft) for draft in drafts if draft.marks)
            held_out += islice(formulas, 2 * len(held_out))
        prepared = []
        for formula in held_out:
            with suppress(FileError):
                pixels = prepare(Bitmap(formula.pixels), formula.name)
                prepared.append(replace(formula, image=pixels))
        return prepared

    def transcriptions(self, count: int) -> Iterator[list[str]]:
        random = Random(f"{self.seed} transcriptions")
        return (self.drafter.draft(random).tokens for _ in range(count))

    def previews(self) -> Iterator[Preview]:
        random = Random(self.seed)
        for _ in range(_SHOWN):
            draft = self.drafter.draft(random)
            yield Preview(Image.fromarray(draw(draft)), draft.name, " ".join(draft.tokens))
