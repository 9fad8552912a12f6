"""Joining labels to images, and finding all that is wrong with them before training starts."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from hmer_pll.core.errors import Fault, FileError, InputError
from hmer_pll.core.io.images import Size, Source, for_each_file
from hmer_pll.core.io.names import split_named, without_extension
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
from hmer_pll.hmer.preprocessing.picture import Pixels

Prepare = Callable[[Source, str], Pixels]  # a predictor's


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
    spelt: Callable[[Tokens], Tokens] = tuple  # gives a label as the model can write it
    # A place of images -> the names that some split's labels have used, and those that none has.
    _used: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    _unused: dict[str, set[str]] = field(default_factory=dict)

    def join(self, name: str, place: Place, vocabulary: Vocabulary | None = None) -> list[Formula]:
        """A split's formulas, sorted by name. A token outside any `vocabulary` is a fault."""
        sources, scored = self.finder.find(place.images), name.startswith("test")
        if place.labels is None:
            matched = self._own_labels(sources, Path(str(place.images)), scored)
        else:
            labels = self.reader.read(place.labels, scored)
            sources = as_labels_name_them(sources, [label.name for label in labels])
            matched = self._matched(self._of_set(name, labels), sources, Path(str(place.images)))
        rows: list[Labelled] = []
        probes = for_each_file(lambda key: self._probe(sources[key], key), list(matched))
        for labels, probe in zip(matched.values(), probes, strict=True):
            if isinstance(probe, FileError):
                self.reader.faults += [row.fault(f"{row.name} {probe.problem}") for row in labels]
                continue
            picture, blank = probe
            of_image = self._problem(picture.shape, blank)
            for label in (replace(row, tokens=self.spelt(row.tokens)) for row in labels):
                if problem := _label_problem(label, vocabulary) or of_image:
                    self.reader.faults.append(label.fault(f"{label.name} {problem}"))
                else:
                    rows.append((label, picture))
        if self.reader.repeats:
            rows = merge_duplicates(rows, self.reader.faults)
        formulas = [Formula(label.name, label.tokens, picture) for label, picture in rows]
        return sorted(formulas, key=lambda formula: without_extension(formula.name))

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

    def _probe(self, source: Source, name: str) -> tuple[Screened, bool]:
        """An image's picture, and whether that is blank."""
        size, blank = source.probe()
        if self.prepare is None:
            return Screened(source, self._scaled(size), self.ink, file_size=size), blank
        pixels = self.prepare(source, name)
        return Screened(source, (len(pixels), pixels.shape[1]), file_size=size, ready=pixels), False

    def _scaled(self, size: Size) -> Size:
        if self.height is None:
            return size
        return self.height, max(round(size[1] * self.height / size[0]), 1)

    def _problem(self, shape: Size, blank: bool) -> str | None:
        if (size := round(shape[0] * shape[1] * self.scale**2)) > self.max_pixels:
            return f"would have {size} pixels, more than data.max_pixels={self.max_pixels}"
        return "has no ink" if blank else None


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
