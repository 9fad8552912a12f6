"""From a label file's rows to names with tokens, and from those names to images."""

import re
import sys
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Self

from hmer_pll.core.errors import Fault, InputError, list_faults
from hmer_pll.core.io.names import NameIndex
from hmer_pll.core.tables.sheets import read_table
from hmer_pll.hmer.data.formats.label_files.rows import Transcription, label_rows
from hmer_pll.hmer.data.formats.label_rules import CURRENT, RULES, PerRow
from hmer_pll.hmer.latex.oneof import OneOf, Tokens
from hmer_pll.hmer.latex.tree import LatexError, TokenLimits
from hmer_pll.hmer.latex.written_sets import SetError


@dataclass(frozen=True, slots=True)
class Label(Transcription):
    tokens: Tokens = ()
    typed: bool = False  # and not in tokens
    ungrouped: Tokens = ()  # as a `Transcribed` has it


Matched = dict[str, list[Label]]  # by the name of what they belong to


@dataclass
class LabelReader:
    """Gives a file's sound rows, and adds the others to `faults`. A transcription may be empty."""

    faults: list[Fault]
    encoding: str = "utf-8"
    label_format: str = "auto"
    limits: TokenLimits = field(default_factory=TokenLimits)
    known: frozenset[str] = frozenset()  # tokens that are whole, however they look
    repeats: bool = False  # whether several rows of one split may have the same name
    repeats_hint: str = ""  # ends the fault of a second, different transcription
    may_be_numbers: bool = False  # as the answers of a key may, which refer to nothing
    predictions: bool = False  # whether the file holds a model's readings
    rules: type[PerRow] = RULES[CURRENT]
    new_files: bool = False  # whether the run that began with those rules had other files
    notes: list[str] = field(default_factory=list)
    encoding_setting: str = "data.encoding="
    format_setting: str = "data.label_format="

    def by_flags(self) -> Self:
        """A reader whose messages name flags, for a command that has no `data.` settings."""
        return replace(self, encoding_setting="--encoding ", format_setting="--label-format ")

    def read_transcribed(self, source: Traversable, scored: bool) -> list[Label]:
        """Read a file in which an empty transcription is a fault."""
        rows = self.read(source, scored)
        self.faults += [r.fault(f"{r.name} has no transcription") for r in rows if not r.tokens]
        return rows

    def read(self, source: Traversable, scored: bool = False) -> list[Label]:
        path = Path(str(source))
        if not (lines := read_table(source, self.encoding, self.encoding_setting)):
            raise InputError(f"{path} is empty. It needs a name and a transcription on each row.")
        rows, firsts = [], dict[str, Transcription]()
        before = len(self.faults)
        for row in label_rows(path, lines, self.faults, self.predictions):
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
        if not self.may_be_numbers and (meaning := self._rules_for(rows).references()):
            raise InputError(
                f"Every label of {path} is {meaning}. Put the formulas in their place. If these "
                f"are what the images show, set {self.format_setting}latex."
            )
        return self.tokenised(rows, path, scored)

    def _rules_for(self, rows: list[Transcription]) -> PerRow:
        texts = [row.text for row in rows]
        return self.rules(texts, self.label_format, self.limits, self.known, self.predictions)

    def tokenised(self, rows: list[Transcription], source: Path, scored: bool) -> list[Label]:
        """The rows with their tokens. A malformed one stays if `scored`, or scores would rise."""
        rules = self._rules_for(rows)
        read = rules.read_new if self.new_files else rules.read
        labels, malformed, changed = [], [], []
        for row in rows:
            try:
                found = read(row.text)
                tokens, typed, error, ungrouped = found if scored else found.sound()
            except (LatexError, SetError) as problem:
                self.faults.append(row.fault(f"{row.name} {problem}"))
                continue
            if error and (typed or not self.predictions):
                malformed.append(row.fault(f"{row.name} {error}"))
            elif self.label_format == "auto" and "".join(row.text.split()) != "".join(tokens):
                changed.append(row.name)
            written = row.file, row.line, row.name, "", row.split, row.confidence
            labels.append(Label(*written, tuple(map(_shared, tokens)), typed, ungrouped))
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


def _shared(token: str) -> str:
    return token if isinstance(token, OneOf) else sys.intern(token)


def match_labels(
    labels: list[Label], names: Collection[str], kind: str, reader: LabelReader
) -> tuple[Matched, list[Label]]:
    """Each of `names` that has labels, with those, and the labels that fit no name.

    `kind` says in a fault what the names are of, as in "image". Faults join the reader's.
    """
    index, faults = NameIndex(names), reader.faults
    matched: Matched = {}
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


def match_images(
    labels: list[Label], images: Collection[str], place: Path, reader: LabelReader
) -> Matched:
    """Each image that has labels, with those. A label with no image is a fault."""
    matched, unmatched = match_labels(labels, images, "image", reader)
    index = NameIndex(images if unmatched else ())
    for label in unmatched:
        is_csv = index.find(re.split("[,;]", label.name)[0].strip('"'))
        hint = "; a CSV needs a header, such as image,label" if is_csv else ""
        reader.faults.append(label.fault(f"{place.name} has no image {label.name}{hint}"))
    return matched
