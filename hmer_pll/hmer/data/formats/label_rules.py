"""The rules that bring a file's transcriptions to tokens.

A model's spec names those that its run began with, so that it resumes on the same labels. So what
stored rules give must never change: a new normal form is a new class in `RULES`, and `CURRENT`.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from hmer_pll.hmer.data.formats.label_files.cells import transcription, what_numbers_stand_for
from hmer_pll.hmer.data.vocabulary import MARKERS
from hmer_pll.hmer.latex.normal_form.captions import (
    Transcribed,
    from_either,
    from_latex,
    from_tokens,
)
from hmer_pll.hmer.latex.normal_form.normalising import LEXEME, Form, Normaliser
from hmer_pll.hmer.latex.oneof import all_candidates
from hmer_pll.hmer.latex.tree import LatexError, Malformed, TokenLimits
from hmer_pll.hmer.latex.written_sets import SET, SetError


@dataclass
class PerRow:
    """Rules by which each row is normalised by itself, whether it is typed or in tokens."""

    texts: Sequence[str]  # all of the file's
    label_format: str
    limits: TokenLimits
    known: frozenset[str]
    predictions: bool
    form: ClassVar[Form] = Form.STYLED

    def references(self) -> str | None:
        """What the texts stand for, if they are numbers in the place of formulas."""
        guessed = self.label_format == "auto" and not self.predictions
        return what_numbers_stand_for(self.texts) if guessed else None

    def read(self, text: str) -> Transcribed:
        if self.label_format == "tokens":
            return Transcribed(from_tokens(text, self.limits, self.known), False)
        text = transcription(text, self.predictions)
        if self.label_format == "latex":
            return from_latex(text, self.limits, self.form)
        # The model's own markers stay whole, so that a label which has one can be refused.
        return from_either(text, self.limits, self.known, MARKERS, self.form)

    def read_new(self, text: str) -> Transcribed:
        """Read a row of a file that the model's run never had."""
        return self.read(text)


class PlainRows(PerRow):
    """Rules by which a row loses its styles, its gaps and its arrays' columns."""

    form = Form.PLAIN


class PerFile(PlainRows):
    """Rules by which a whole file is in tokens, which stay, or is typed and partly respelt."""

    def references(self) -> None:
        return None

    def read(self, text: str) -> Transcribed:
        if self._typed:
            normaliser = Normaliser(self.limits, form=Form.BASIC)
            lexemes = normaliser.read(text)
            try:
                return Transcribed(normaliser.parse(lexemes), True)
            except Malformed as error:
                return Transcribed(self.limits.check(tuple(lexemes)), True, error)
        if self.label_format == "auto" and self._look(text) == "typed":
            raise LatexError("is typed LaTeX among tokens, which this checkpoint's run left out")
        return Transcribed(from_tokens(text, self.limits, self.known), False)

    def read_new(self, text: str) -> Transcribed:
        """Read a row as the run would have if the model can then write it, and else normalise."""
        with suppress(LatexError, SetError):
            if self.known.issuperset(all_candidates((found := self.read(text)).tokens)):
                return found
        return super().read(text)

    @cached_property
    def _typed(self) -> bool:
        if self.label_format != "auto":
            return self.label_format == "latex"
        looks = Counter(map(self._look, self.texts))
        if looks["typed"]:
            return looks["typed"] >= looks["tokens"] or looks["tokens"] < 0.5 * looks.total()
        return bool(looks["words"]) and not looks["tokens"]

    def _look(self, text: str) -> str:
        if any(found[1] is None for found in SET.finditer(text)):
            return "either"
        most = self.limits.max_tokens
        pieces = set(SET.sub("?", text).split(maxsplit=most)[:most])
        joined = [p for p in pieces - self.known if len(p) > 1 and not LEXEME.fullmatch(p)]
        if not all(piece.isalnum() for piece in joined):
            return "typed"
        if pieces & {"{", "}", "^", "_"}:
            return "tokens"
        return "words" if joined else "either"


RULES = {"styled": PerRow, "per_row": PlainRows, "per_file": PerFile}
CURRENT = "styled"
