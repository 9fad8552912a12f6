"""From a label file's rows to names with tokens, and from those names to images."""

import sys
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Literal, Self

from hmer_pll.core.errors import Fault, InputError, list_faults
from hmer_pll.core.io.names import NameIndex
from hmer_pll.core.tables.sheets import read_table
from hmer_pll.hmer.data.formats.label_files.cells import transcription, what_numbers_stand_for
from hmer_pll.hmer.data.formats.label_files.first_release import FirstRelease
from hmer_pll.hmer.data.formats.label_files.rows import label_rows
from hmer_pll.hmer.data.vocabulary import MARKERS
from hmer_pll.hmer.latex.captions import Transcribed, from_either, from_latex, from_tokens
from hmer_pll.hmer.latex.normalising import LatexError, TokenLimits
from hmer_pll.hmer.latex.oneof import OneOf, Tokens, all_candidates
from hmer_pll.hmer.latex.written_sets import SetError

Rows = Literal["none", "known", "all"]


@dataclass(frozen=True, slots=True)
class Transcription:
    """As it is written."""

    file: Path
    line: int
    name: str
    text: str
    split: str = ""
    confidence: str = ""  # of a prediction

    def fault(self, message: str) -> Fault:
        return Fault(self.file, self.line, message)


@dataclass(frozen=True, slots=True)
class Label(Transcription):
    tokens: Tokens = ()
    typed: bool = False  # and not in tokens
    ungrouped: Tokens = ()  # as a `Transcribed` has it


@dataclass
class LabelReader:
    """Gives the sound rows, and adds the others to `faults`. A transcription may be empty.

    Args:
        known: Tokens that are whole, however they look.
        repeats: Let several rows of one split have the same name.
        repeats_hint: Ends the fault of a second, different transcription.
        may_be_numbers: The file is a key, whose answers may well be different whole numbers.
        predictions: The file holds a model's readings.
        as_first_release: The rows that are read as release 0.1.0 read them: `known` are those
            which then have no token outside `known`.
    """

    faults: list[Fault]
    encoding: str = "utf-8"
    label_format: str = "auto"
    limits: TokenLimits = field(default_factory=TokenLimits)
    known: frozenset[str] = frozenset()
    repeats: bool = False
    notes: list[str] = field(default_factory=list)
    encoding_setting: str = "data.encoding="
    format_setting: str = "data.label_format="
    repeats_hint: str = ""
    may_be_numbers: bool = False
    predictions: bool = False
    as_first_release: Rows = "none"

    def by_flags(self) -> Self:
        """For a command whose settings are flags, which its messages then name."""
        return replace(self, encoding_setting="--encoding ", format_setting="--label-format ")

    def read_transcribed(self, source: Traversable, scored: bool) -> list[Label]:
        """As `read`, but an empty transcription is a fault."""
        rows = self.read(source, scored)
        self.faults += [r.fault(f"{r.name} has no transcription") for r in rows if not r.tokens]
        return rows

    def read(self, source: Traversable, scored: bool = False) -> list[Label]:
        path = Path(str(source))
        if not (lines := read_table(source, self.encoding, self.encoding_setting)):
            raise InputError(f"{path} is empty. It needs a name and a transcription on each row.")
        rows, firsts = [], dict[str, Transcription]()
        before = len(self.faults)
        for cells in label_rows(path, lines, self.faults, self.predictions):
            row = Transcription(path, *cells)
            first = firsts.setdefault(row.name, row)
            if not row.name:
                self.faults.append(row.fault("the name is missing"))
            elif first is row or (self.repeats and first.split.lower() == row.split.lower()):
                rows.append(row)
            else:
                hint = self.repeats_hint if first.text != row.text and not self.repeats else ""
                self.faults.append(row.fault(f"{row.name} is on line {first.line} too{hint}"))
        if not rows and len(self.faults) == before:
            raise InputError(f"{path} has no rows. It needs one for each image, below its header.")
        if not self.may_be_numbers:
            self._refuse_references(rows, path)
        return self.tokenised(rows, path, scored)

    def _refuse_references(self, rows: list[Transcription], path: Path) -> None:
        if self.label_format != "auto" or self.predictions or self.as_first_release != "none":
            return
        if meaning := what_numbers_stand_for([row.text for row in rows]):
            raise InputError(
                f"Every label of {path} is {meaning}. Put the formulas in their place. If these "
                f"are what the images show, set {self.format_setting}latex."
            )

    def tokenised(self, rows: list[Transcription], source: Path, scored: bool) -> list[Label]:
        """In a split that is `scored`, a malformed row stays, or the score would rise."""
        earlier = None
        if self.as_first_release != "none":
            texts = (row.text for row in rows)
            earlier = FirstRelease(texts, self.label_format, self.limits, self.known)
        labels: list[Label] = []
        malformed, changed = [], []
        for row in rows:
            try:
                found = self._transcribed(row.text, earlier)
                tokens, typed, error, ungrouped = found if scored else found.sound()
            except (LatexError, SetError) as problem:
                self.faults.append(row.fault(f"{row.name} {problem}"))
                continue
            if error and (typed or not self.predictions):
                malformed.append(row.fault(f"{row.name} {error}"))
            elif self.label_format == "auto" and "".join(row.text.split()) != "".join(tokens):
                changed.append(row.name)
            tokens = tuple(map(_shared, tokens))
            labels.append(
                Label(
                    row.file,
                    row.line,
                    row.name,
                    "",
                    row.split,
                    row.confidence,
                    tokens,
                    typed,
                    ungrouped,
                )
            )
        if changed:
            self.notes.append(
                f"Rows of {source.name} that are normalised: {len(changed)}, such as {changed[0]}."
            )
        if malformed:
            self.notes.append(
                f"Labels that are not sound LaTeX are taken as they stand: {len(malformed)}.\n"
                + list_faults(malformed)
            )
        return labels

    def _transcribed(self, text: str, earlier: FirstRelease | None) -> Transcribed:
        if earlier and self.as_first_release == "all":
            return earlier.read(text)
        if earlier:
            with suppress(LatexError, SetError):
                if self.known.issuperset(all_candidates((found := earlier.read(text)).tokens)):
                    return found
        if self.label_format == "tokens":
            return Transcribed(from_tokens(text, self.limits, self.known), False)
        text = transcription(text, self.predictions)
        if self.label_format == "latex":
            return from_latex(text, self.limits)
        # The model's own markers stay whole, so that a label which has one can be refused.
        return from_either(text, self.limits, self.known, MARKERS)


def _shared(token: str) -> str:
    return token if isinstance(token, OneOf) else sys.intern(token)


def match_labels(
    labels: list[Label], names: list[str], kind: str, reader: LabelReader
) -> tuple[dict[str, list[Label]], list[Label]]:
    """Each of `names` that has labels, with those, and the labels that fit no name.

    `kind` says in a fault what the names are of, as in "image". Faults join the reader's.
    """
    index, faults = NameIndex(names), reader.faults
    matched: dict[str, list[Label]] = {}
    unmatched = []
    for label in labels:
        found = index.find(label.name)
        if not found:
            unmatched.append(label)
        elif len(found) > 1:
            faults.append(label.fault(f"{label.name} may be the {kind} {' or '.join(found[:3])}"))
        elif found[0] in matched and not reader.repeats:
            first = matched[found[0]][0]
            hint = reader.repeats_hint if first.tokens != label.tokens else ""
            problem = f"names the same {kind} as line {first.line}{hint}"
            faults.append(label.fault(f"{label.name} {problem}"))
        else:
            matched.setdefault(found[0], []).append(label)
    return matched, unmatched
