"""From a label file's rows to names with tokens, and from those names to images."""

import re
import sys
from collections import Counter
from dataclasses import dataclass, field
from importlib.resources.abc import Traversable
from itertools import islice
from pathlib import Path

from hmer_pll.core.errors import Fault, InputError, list_faults
from hmer_pll.core.io.names import NameIndex
from hmer_pll.core.io.text import read_rows
from hmer_pll.hmer.data.formats.label_rows import label_rows
from hmer_pll.hmer.latex.normalising import (
    LEXEME,
    LatexError,
    Malformed,
    TokenLimits,
    lexemes,
    tokenise,
)
from hmer_pll.hmer.latex.oneof import OneOf, Tokens, one_of
from hmer_pll.hmer.latex.written_sets import SET, SetError, WrittenSet

FORMATS = ("auto", "tokens", "latex")
_SIZED_BRACKET = re.compile(r"\\(left|right)(\\[{}|]|[.()\[\]|])")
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
        repeats: Let several rows of one split have the same name.
        repeats_hint: Ends the fault of a second, different transcription.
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

    def read(self, source: Traversable, scored: bool = False) -> list[Label]:
        path = Path(str(source))
        if not (lines := read_rows(source, self.encoding, self.encoding_setting)):
            raise InputError(f"{path} is empty. It needs a name and a transcription on each row.")
        rows, firsts = [], dict[str, Transcription]()
        for cells in label_rows(path, lines, self.faults):
            row = Transcription(path, *cells)
            first = firsts.setdefault(row.name, row)
            if not row.name:
                self.faults.append(row.fault("the name is missing"))
            elif first is row or (self.repeats and first.split.lower() == row.split.lower()):
                rows.append(row)
            else:
                hint = self.repeats_hint if first.text != row.text and not self.repeats else ""
                self.faults.append(row.fault(f"{row.name} is on line {first.line} too{hint}"))
        return self.tokenised(rows, path, scored)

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
                tokens = self._typed(row, malformed) if typed else self._spaced(row.text)
                tokens = tuple(map(_shared, self.limits.check(tokens)))
                labels.append(Label(row.file, row.line, row.name, "", row.split, tokens))
            except (LatexError, SetError) as error:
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

    def _spaced(self, text: str) -> Tokens:
        tokens: list[str] = []
        end, doubtful = 0, False
        for found in islice(SET.finditer(text), self.limits.max_tokens + 1):
            tokens += [*self._pieces(text[end : found.start()]), self._one_of(WrittenSet(found))]
            # A set that was left open ends at the brace that was to close its group.
            end, doubtful = found.end(), doubtful or found[0][-2].isspace()
        tokens += self._pieces(text[end:])
        if doubtful and tokens.count("{") > tokens.count("}"):
            raise SetError(r"has a \oneof{ or a { that is never closed")
        return tuple(tokens)

    def _one_of(self, written: WrittenSet) -> str:
        candidates = written.candidates()
        for text in candidates:
            if text == "\\" or not (text in self.known or LEXEME.fullmatch(text)):
                raise written.not_one_token(text)
        return one_of(candidates)

    def _pieces(self, text: str) -> Tokens:
        return tuple(text.split(maxsplit=self.limits.max_tokens))

    def _look(self, text: str) -> str:
        """What a row says about its file."""
        if any(found[1] is None for found in SET.finditer(text)):
            return "either"  # it is a fault as the one and as the other
        pieces = set(self._pieces(SET.sub("?", text))[: self.limits.max_tokens])
        joined = [p for p in pieces - self.known if len(p) > 1 and not LEXEME.fullmatch(p)]
        if joined and all(map(_SIZED_BRACKET.fullmatch, joined)):
            return "sized"
        if not all(piece.isalnum() for piece in joined):
            return "typed"
        if pieces & _SIGNS_OF_TOKENS:
            return "tokens"
        return "words" if joined else "either"


def _shared(token: str) -> str:
    return token if isinstance(token, OneOf) else sys.intern(token)


def _is_typed(looks: Counter[str]) -> bool:
    if looks["sized"]:  # tokens, but for a bracket with its size, which only typed LaTeX has
        return True
    if looks["typed"]:
        return looks["typed"] >= looks["tokens"] or looks["tokens"] < 0.5 * looks.total()
    # `sin` or `12` may be one token, where other rows show that tokens have spaces between them.
    return bool(looks["words"]) and not looks["tokens"]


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
