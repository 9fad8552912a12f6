"""Formulas from users' files: a folder in a known layout, or images and labels named one by one."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal

from hmer_pll.core.arguments import Count
from hmer_pll.core.errors import InputError
from hmer_pll.core.io import archive
from hmer_pll.core.io.images import MAX_FILE_PIXELS, Source, for_each_file
from hmer_pll.core.predictor import Predictor
from hmer_pll.hmer.data.datamodule import FormulaData, Sets
from hmer_pll.hmer.data.formats.label_rules import RULES
from hmer_pll.hmer.data.formats.labels import LabelReader
from hmer_pll.hmer.data.formats.layouts import DICTIONARIES, find_sets
from hmer_pll.hmer.data.formats.layouts.places import Place, Places
from hmer_pll.hmer.data.formats.screening import Prepare, Screening
from hmer_pll.hmer.data.formats.sources import SourceFinder
from hmer_pll.hmer.data.formula import Screened
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.latex.comparing import spelt_as, writable
from hmer_pll.hmer.latex.normal_form.captions import OF_CAPTIONS
from hmer_pll.hmer.latex.normal_form.normalising import Form
from hmer_pll.hmer.latex.tree import TokenLimits
from hmer_pll.hmer.preprocessing import inkml


@dataclass(kw_only=True, eq=False)
class FormulaFiles(FormulaData):
    """Formulas from files. The settings are described in conf/data/formula_files.yaml."""

    training_only = frozenset({"images", "labels", "val_images", "val_labels"})
    needs_labels: ClassVar[bool] = True  # for every training image

    root: str | Path | None = None
    images: str | Path | None = None
    labels: str | Path | None = None
    val_images: str | Path | None = None
    val_labels: str | Path | None = None
    test_images: str | Path | None = None
    test_labels: str | Path | None = None
    vocabulary: str | Path | None = None
    encoding: str = "utf-8"
    label_format: Literal["auto", "tokens", "latex"] = "auto"
    ink: Literal["auto", "dark", "light"] = "auto"
    height: Count | None = None
    duplicates: Literal["refuse", "candidates"] = "refuse"
    skip_invalid: bool = False
    max_tokens: Count = 1000
    max_nesting: Count = 100
    max_pixels: Count = 2_000_000
    max_file_pixels: Count = MAX_FILE_PIXELS
    max_inkml_bytes: Count = inkml.MAX_BYTES
    max_archive_bytes: Count = archive.MAX_BYTES

    def __post_init__(self) -> None:
        super().__post_init__()
        self._prepare: Prepare | None = None

    def common_height(self) -> int | None:
        return self.height

    def prepare_with(self, predictor: Predictor[Any, Any]) -> None:
        def prepared(source: Source) -> Screened:
            pixels = predictor.model_input(source, "The image")
            size = len(pixels), pixels.shape[1]
            return Screened(source, size, file_size=source.probe()[0], ready=pixels)

        self._prepare = partial(for_each_file, prepared)
        self.audit.notes.append("The images are prepared as predict prepares them.")

    def usual_root(self) -> Path:
        """Where the data is when no setting says."""
        raise InputError(
            "Name your formulas: data.images=PATH data.labels=FILE, or data.root=DIR for a known "
            "layout."
        )

    def read(self, vocabulary: Vocabulary | None, training: bool) -> tuple[Sets, Vocabulary]:
        places, root = self._places(training)
        vocabulary = vocabulary or self._dictionary(root)
        screening = self.screening(vocabulary)
        sets = self.screened(screening, places, vocabulary)
        self.audit.notes += screening.notes()
        self.audit.settle_faults(sets, self.skip_invalid)
        return sets, vocabulary or Vocabulary.from_transcriptions(f.tokens for f in sets["train"])

    def screened(self, screening: Screening, places: Places, vocabulary: Vocabulary | None) -> Sets:
        sets: Sets = {}
        for name, place in places.items():
            sets[name] = screening.join(name, place, vocabulary if name == "train" else None)
            if name == "train" and not vocabulary:
                # The other splits are then read as `evaluate` will read them.
                self._fit(screening, Vocabulary.from_transcriptions(f.tokens for f in sets[name]))
        return sets

    def screening(self, vocabulary: Vocabulary | None = None) -> Screening:
        limits = TokenLimits(self.max_tokens, self.max_nesting)
        reader = LabelReader(self.audit.faults, self.encoding, self.label_format, limits)
        reader.repeats = self.duplicates == "candidates"
        reader.repeats_hint = "; data.duplicates=candidates merges such rows"
        reader.rules, reader.new_files = RULES[self.label_rules], self.new_files
        finder = SourceFinder(self.encoding, self.max_file_pixels, self.max_inkml_bytes)
        look = self.ink, self.height, self.scale, self.max_pixels
        screening = Screening(reader, finder, *look, self._prepare, self.needs_labels)
        self._fit(screening, vocabulary)
        return screening

    def _fit(self, screening: Screening, vocabulary: Vocabulary | None) -> None:
        """Have labels read by this vocabulary and a warm start's, as a resume will read them."""
        given, reader = frozenset(self.given.get("vocabulary", ())), screening.reader
        reader.known = given | (vocabulary.known if vocabulary else OF_CAPTIONS)
        if reader.rules.form < Form.STYLED or self.label_format == "tokens" or self.benchmark:
            return
        if vocabulary:
            screening.spelt = partial(writable, vocabulary=reader.known)
        else:  # it may still learn a style, but needs no second token for a look
            screening.spelt = partial(spelt_as, others=given)

    def _places(self, training: bool) -> tuple[Places, Path | None]:
        """Each split's files, and the root. What is named one by one replaces the root's own."""
        named = self.images or (not training and self.test_images)
        root = Path(self.root) if self.root else None if named else self.usual_root()
        places = self._sets_in(root) if root and (training or not self.test_images) else {}
        settings = {
            "train": ("", self.images, self.labels),
            "val": ("val_", self.val_images, self.val_labels),
            "test": ("test_", self.test_images, self.test_labels),
        }
        for name, (prefix, images, labels) in settings.items():
            if not (images or labels):
                continue
            # Labels alone belong to that set's images, or else to the training set's.
            usual = places.get(name) or places.get("train")
            if not (found := Path(images) if images else usual and usual.images):
                raise InputError(f"data.{prefix}labels needs data.{prefix}images beside it.")
            places = {key: place for key, place in places.items() if not key.startswith(name)}
            places[name] = Place(found, Path(labels) if labels else None)
        if training and "train" not in places:
            raise InputError(
                f"{root} has no training split, only {', '.join(places)}. Add one, or name it with "
                "data.images=PATH data.labels=FILE."
            )
        order = sorted(places, key=lambda name: (name != "train", name != "val", name))
        return {name: places[name] for name in order if training or name.startswith("test")}, root

    def _sets_in(self, root: Path) -> Places:
        if places := find_sets(root, self.max_archive_bytes):
            return places
        state = "is in no layout that is known" if root.exists() else "does not exist"
        raise InputError(
            f"data.root={root} {state}. Name the folder that holds, for example, train_images.pkl, "
            "data.zip or train/train_images/; or set data.images=PATH data.labels=FILE."
        )

    def _dictionary(self, root: Path | None) -> Vocabulary | None:
        beside = [root / name for name in DICTIONARIES] if root else []
        path = self.vocabulary or next(filter(Path.is_file, beside), None)
        return Vocabulary.from_file(Path(path), self.encoding) if path else None


@dataclass(kw_only=True, eq=False)
class FormulaBenchmark(FormulaFiles):
    """A published dataset, for as long as no file of the user's takes the place of its own."""

    data_dir: str | Path = "data"

    @property
    def benchmark(self) -> bool:
        named = (*self.training_only, "test_images", "test_labels")
        return not any(getattr(self, setting) for setting in named)

    @property
    def public(self) -> bool:
        return self.benchmark and not self.root  # which may hold anything
