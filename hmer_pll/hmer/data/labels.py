"""From a label file's rows to names with tokens, and from those names to images."""

import sys
from collections import Counter
from dataclasses import dataclass, field
from importlib.resources.abc import Traversable
from pathlib import Path

from hmer_pll.core.errors import Fault, InputError, list_faults
from hmer_pll.core.names import NameIndex
from hmer_pll.core.text import read_rows
from hmer_pll.hmer.data.label_rows import label_rows
from hmer_pll.hmer.data.latex import (
    LEXEME,
    LatexError,
    Malformed,
    TokenLimits,
    Tokens,
    lexemes,
    tokenise,
)

FORMATS = ("auto", "tokens", "latex")
_SIGNS_OF_TOKENS = {"{", "}", "^", "_"}


@dataclass(frozen=True, slots=True)
class Transcription:
    """As it is written."""

    file: Path
    line: int
    name: str
    text: str
    split: str = ""

    def fault(self, message: str) -> Fault:
        return Fault(self.file, self.line, message)


@dataclass(frozen=True, slots=True)
class Label(Transcription):
    tokens: Tokens = ()


@dataclass
class LabelReader:
    """Gives the sound rows, and adds the others to `faults`. A transcription may be empty.

    Args:
        known: Tokens that are whole, however they look.
    """

    faults: list[Fault]
    encoding: str = "utf-8"
    label_format: str = "auto"
    limits: TokenLimits = field(default_factory=TokenLimits)
    known: frozenset[str] = frozenset()
    notes: list[str] = field(default_factory=list)
    encoding_setting: str = "data.encoding="
    format_setting: str = "data.label_format="

    def read(self, source: Traversable, scored: bool = False) -> list[Label]:
        path = Path(str(source))
        if not (lines := read_rows(source, self.encoding, self.encoding_setting)):
            raise InputError(f"{path} is empty. It needs a name and a transcription on each row.")
        rows: dict[str, Transcription] = {}
        for cells in label_rows(path, lines, self.faults):
            row = Transcription(path, *cells)
            if not row.name:
                self.faults.append(row.fault("the name is missing"))
            elif (first := rows.setdefault(row.name, row)) is not row:
                self.faults.append(row.fault(f"{row.name} is on line {first.line} too"))
        return self.tokenised(list(rows.values()), path, scored)

    def tokenised(self, rows: list[Transcription], source: Path, scored: bool) -> list[Label]:
        """All of one file's rows are tokens, or all are typed LaTeX.

        In a set that is `scored`, a malformed row stays: leaving it out would raise the score.
        """
        looks = [self._look(row.text) for row in rows] if self.label_format == "auto" else []
        typed = _is_typed(Counter(looks)) if looks else self.label_format == "latex"
        if typed and looks:
            self.notes.append(f"The labels of {source.name} are read as typed LaTeX.")
        labels: list[Label] = []
        malformed: list[Fault] | None = [] if scored else None
        for row, look in zip(rows, looks or [""] * len(rows), strict=True):
            try:
                if look == "typed" and not typed:
                    raise LatexError(
                        "is typed LaTeX, and most rows are in tokens; put spaces between its "
                        f"tokens, or set {self.format_setting}latex or {self.format_setting}tokens"
                    )
                tokens = self._typed(row, malformed) if typed else self._pieces(row.text)
                tokens = tuple(map(sys.intern, self.limits.check(tokens)))
                labels.append(Label(row.file, row.line, row.name, "", row.split, tokens))
            except LatexError as error:
                self.faults.append(row.fault(f"{row.name} {error}"))
        if malformed:
            self.notes.append(
                f"Labels that are not sound LaTeX are scored as they stand: {len(malformed)}.\n"
                + list_faults(malformed)
            )
        return labels

    def _typed(self, row: Transcription, malformed: list[Fault] | None) -> Tokens:
        try:
            return tokenise(row.text, self.limits)
        except Malformed as error:
            if malformed is None:
                raise
            malformed.append(row.fault(f"{row.name} {error}"))
            return lexemes(row.text, self.limits)

    def _pieces(self, text: str) -> Tokens:
        return tuple(text.split(maxsplit=self.limits.max_tokens))

    def _look(self, text: str) -> str:
        """What a row says about its file."""
        pieces = set(self._pieces(text)[: self.limits.max_tokens])
        joined = [p for p in pieces - self.known if len(p) > 1 and not LEXEME.fullmatch(p)]
        if not all(piece.isalnum() for piece in joined):
            return "typed"
        if pieces & _SIGNS_OF_TOKENS:
            return "tokens"
        return "words" if joined else "either"


def _is_typed(looks: Counter[str]) -> bool:
    if looks["typed"]:
        return looks["typed"] >= looks["tokens"] or looks["tokens"] < 0.5 * looks.total()
    # `sin` or `12` may be one token, where other rows show that tokens have spaces between them.
    return bool(looks["words"]) and not looks["tokens"]


def match_labels(
    labels: list[Label], names: list[str], kind: str, faults: list[Fault]
) -> tuple[dict[str, Label], list[Label]]:
    """Each of `names` that has a label, with that label, and the labels that fit no name.

    `kind` says in a fault what the names are of, as in "image".
    """
    index = NameIndex(names)
    matched: dict[str, Label] = {}
    unmatched = []
    for label in labels:
        found = index.find(label.name)
        if not found:
            unmatched.append(label)
        elif len(found) > 1:
            faults.append(label.fault(f"{label.name} may be the {kind} {' or '.join(found[:3])}"))
        elif (first := matched.setdefault(found[0], label)) is not label:
            faults.append(label.fault(f"{label.name} names the same {kind} as line {first.line}"))
    return matched, unmatched
