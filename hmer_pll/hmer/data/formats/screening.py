"""Joining labels to images, and finding all that is wrong with them before training starts."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from hmer_pll.core.errors import Fault, FileError, InputError
from hmer_pll.core.io.images import Size, Source, for_each_file
from hmer_pll.core.io.names import NameIndex, split_named, without_extension
from hmer_pll.hmer.data.formats.duplicates import Labelled, merge_duplicates
from hmer_pll.hmer.data.formats.label_files.rows import Transcription
from hmer_pll.hmer.data.formats.labels import Label, LabelReader, Matched, match_images
from hmer_pll.hmer.data.formats.layouts.places import Place
from hmer_pll.hmer.data.formats.sources import SourceFinder, Sources, as_labels_name_them
from hmer_pll.hmer.data.formula import Formula, Screened
from hmer_pll.hmer.data.vocabulary import MARKERS, Vocabulary
from hmer_pll.hmer.latex.commands import NARROW, UPRIGHT
from hmer_pll.hmer.latex.comparing import writable
from hmer_pll.hmer.latex.oneof import Tokens, all_candidates
from hmer_pll.hmer.preprocessing.inkml import InkFile

Prepare = Callable[[Sequence[Source]], Iterable[Screened | FileError]]


@dataclass
class Screening:
    """Joins labels to images, and lets the sound rows through. The faults join the reader's."""

    reader: LabelReader
    finder: SourceFinder
    ink: str = "auto"
    height: int | None = None
    scale: float = 1.0
    max_pixels: int = 2_000_000
    prepare: Prepare | None = None  # takes the place of `ink` and `height`
    needs_labels: bool = True  # if not, a training image may have no row, or an empty one
    spelt: Callable[[Tokens], Tokens] = tuple  # gives a label as the model can write it
    # A place of images -> the names that some split's labels have used, and those that none has.
    _used: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    _unused: dict[str, set[str]] = field(default_factory=dict)
    _named: set[Source] = field(default_factory=set)  # by a label of any split, even one not read

    def labelled(
        self, name: str, place: Place, vocabulary: Vocabulary | None = None
    ) -> tuple[Matched, Sources]:
        """A split's sound labels, with no image decoded. One outside any `vocabulary` is not."""
        sources, scored = self.finder.find(place.images), name.startswith("test")
        optional = name == "train" and not self.needs_labels
        if place.labels is None:
            matched = {} if optional else self._own_labels(sources, Path(str(place.images)), scored)
        else:
            labels = self.reader.read(place.labels, scored)
            labels = [label for label in labels if label.tokens or not optional]
            sources = as_labels_name_them(sources, [label.name for label in labels])
            matched = self._matched(self._of_set(name, labels), sources, Path(str(place.images)))
            if not self.needs_labels:
                named = map(NameIndex(sources).find, (row.name for row in labels if row.tokens))
                self._named |= {sources[key] for keys in named for key in keys}
        sound: Matched = {}
        for key, labels in matched.items():
            for label in (replace(row, tokens=self.spelt(row.tokens)) for row in labels):
                if problem := _label_problem(label, vocabulary):
                    self.reader.faults.append(label.fault(f"{label.name} {problem}"))
                else:
                    sound.setdefault(key, []).append(label)
        return sound, {key: sources[key] for key in sound}

    def join(self, name: str, place: Place, vocabulary: Vocabulary | None = None) -> list[Formula]:
        """A split's formulas, sorted by name."""
        matched, sources = self.labelled(name, place, vocabulary)
        rows: list[Labelled] = []
        for labels, picture in zip(matched.values(), self.pictures(sources), strict=True):
            if isinstance(picture, FileError):
                self.reader.faults += [row.fault(f"{row.name} {picture.problem}") for row in labels]
            else:
                rows += [(label, picture) for label in labels]
        if self.reader.repeats:
            rows = merge_duplicates(rows, self.reader.faults)
        formulas = [Formula(label.name, label.tokens, picture) for label, picture in rows]
        return sorted(formulas, key=lambda formula: without_extension(formula.name))

    def without_label(self, place: Place) -> Sources:
        """The images of a place that no label has named so far."""
        self._unused.pop(str(place.images), None)
        sources = self.finder.find(place.images)
        return {name: source for name, source in sources.items() if source not in self._named}

    def pictures(self, sources: Sources) -> Iterator[Screened | FileError]:
        """Each image's picture, or its fault."""
        prepared = (self.prepare or partial(for_each_file, self._probe))(list(sources.values()))
        for name, picture in zip(sources, prepared, strict=True):
            yield picture if isinstance(picture, FileError) else self._within_limit(name, picture)

    def _within_limit(self, name: str, picture: Screened) -> Screened | FileError:
        if (size := round(math.prod(picture.shape) * self.scale**2)) <= self.max_pixels:
            return picture
        limit = f"data.max_pixels={self.max_pixels}"
        return FileError(name, f"would have {size} pixels, more than {limit}")

    def notes(self) -> list[str]:
        return [*self.reader.notes, *self.finder.notes()] + [
            f"Images of {Path(place).name} with no label, left out: {len(names)}, "
            f"such as {min(names)}."
            for place, names in self._unused.items()
            if names
        ]

    def _of_set(self, name: str, labels: list[Label]) -> list[Label]:
        """The labels of this split, where one file with a `split` column serves several."""
        kept, others = [], Counter[str]()
        for label in labels:
            split = split_named(label.split) if label.split else name.partition("_")[0]
            if split is None:
                self.reader.faults.append(label.fault("its split is not train, val or test"))
            elif name.startswith(split):
                kept.append(label)
            else:
                others[split] += 1
        if name == "train":
            self.reader.notes += [
                f"Not trained on: {count} rows whose split is {split}. They are scored where "
                f"data.{split}_labels names that file too."
                for split, count in others.items()
            ]
        return kept

    def _matched(self, labels: list[Label], sources: Sources, place: Path) -> Matched:
        matched = match_images(labels, sources, place, self.reader)
        self._used[str(place)] |= matched.keys()
        self._unused[str(place)] = sources.keys() - self._used[str(place)]
        return matched

    def _own_labels(self, sources: Sources, place: Path, scored: bool) -> Matched:
        files = {name: source for name, source in sources.items() if isinstance(source, InkFile)}
        if not files:
            raise InputError(
                f"The images of {place} need a label file: data.labels, data.val_labels or "
                "data.test_labels."
            )
        rows = []
        inks = for_each_file(InkFile.parse, list(files.values()))
        for (name, file), ink in zip(files.items(), inks, strict=True):
            path = Path(file.path)
            if isinstance(ink, FileError):
                self.reader.faults.append(Fault(path, ink.line or 1, f"it {ink.problem}"))
            else:
                rows.append(Transcription(path, ink.label_line, name, ink.label or ""))
        labels = map(_as_handwritten, self.reader.tokenised(rows, place, scored))
        return {row.name: [replace(row, name=without_extension(row.name))] for row in labels}

    def _probe(self, source: Source) -> Screened:
        size, blank = source.probe()
        if blank:
            raise FileError("The image", "has no ink")
        return Screened(source, self._scaled(size), self.ink, file_size=size)

    def _scaled(self, size: Size) -> Size:
        if self.height is None:
            return size
        return self.height, max(round(size[1] * self.height / size[0]), 1)


def _as_handwritten(label: Label) -> Label:
    """A typed label without upright words and narrow gaps, which a pen's strokes do not show."""
    shown = frozenset(all_candidates(label.tokens)) - {UPRIGHT, NARROW}
    return replace(label, tokens=writable(label.tokens, shown)) if label.typed else label


def _label_problem(label: Label, vocabulary: Vocabulary | None) -> str | None:
    if not label.tokens:
        return "has no transcription"
    if markers := sorted(set(all_candidates(label.tokens)) & set(MARKERS)):
        return f"has the token {markers[0]}, which only the model may use"
    if vocabulary is not None and (unknown := vocabulary.unknown(label.tokens)):
        return f"has tokens that the vocabulary lacks: {' '.join(unknown)}"
    return None
