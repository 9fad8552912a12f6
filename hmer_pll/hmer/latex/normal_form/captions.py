r"""A transcription's tokens, whether it is typed LaTeX or has spaces between its tokens already.

Every row is normalised, and by itself, so nothing is guessed about its file. But CROHME's and
HME100K's captions have a few spellings that normalising would change, and published scores count
them. A row in tokens keeps those: `\limits`, `\vert`, `\mid`, `^ { ' }`, and the order of scripts.
"""

import re
from dataclasses import replace
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple, Self

from hmer_pll.hmer.latex.characters import as_latex
from hmer_pll.hmer.latex.normal_form.normalising import LEXEME, Form, Normaliser, tokenise
from hmer_pll.hmer.latex.normal_form.spelling import with_negations, with_whole_names
from hmer_pll.hmer.latex.oneof import Tokens, one_of
from hmer_pll.hmer.latex.tree import Malformed, TokenLimits
from hmer_pll.hmer.latex.written_sets import SET, SetError, WrittenSet

SIZED_BRACKET = re.compile(r"\\(?:left|right)(?:\\[{}|]|[.()\[\]|])")
OF_CAPTIONS = frozenset({r"\limits", r"\vert", r"\mid", "'"})
_JOINED = re.compile(r"\{\}|\\begin\{array\}\{.*")
_PIECE = re.compile(rf"{SET.pattern}(?!\S)|\S+", re.DOTALL)


class Transcribed(NamedTuple):
    tokens: Tokens
    typed: bool  # so none of the captions' spellings is left in it
    malformed: Malformed | None = None  # then `tokens` are as near as it gets
    ungrouped: Tokens = ()  # a row in tokens with its own braces, where they are too few or many

    def sound(self) -> Self:
        """Refuses malformed typed LaTeX. A row in tokens stands: published datasets have a few."""
        if self.malformed and self.typed:
            raise self.malformed
        return self


def from_either(
    text: str,
    limits: TokenLimits,
    known: frozenset[str] = frozenset(),
    whole: Tokens = (),
    form: Form = Form.STYLED,
) -> Transcribed:
    """Read a row that is typed LaTeX or in tokens, whichever it looks like.

    A row in tokens keeps a vocabulary's `known` tokens, however they look, and those of `whole`.
    """
    kept = known or OF_CAPTIONS
    pieces = [found[0] for found in islice(_PIECE.finditer(text), 10 * limits.max_tokens + 2)]
    # A resume knows the tokens that normalising has joined, and must read as its run began.
    joined = {piece for piece in pieces if form is Form.STYLED and _JOINED.fullmatch(piece)}
    others = [p for p in pieces if (p not in kept or p in joined) and p not in whole]
    if not all(map(_is_token, others)) or with_whole_names(text) != text:
        return from_latex(text, limits, form)
    written = (
        lexeme
        for piece in pieces
        for lexeme in (LEXEME.findall(piece) if _is_sized(piece) and piece not in kept else [piece])
    )
    normaliser, lexemes = Normaliser(limits, kept, form), list[str]()
    try:
        lexemes = normaliser.spelt(written)
        tokens = replace(normaliser, subscript_first=False).parse(lexemes)
        if len(tokens) != len(lexemes):  # its braces were not a caption's, so its order need not be
            tokens = normaliser.parse(lexemes)
        ungrouped = tuple(lexemes) if _regrouped(lexemes, tokens) else ()
        return Transcribed(with_negations(tokens), False, None, ungrouped)
    except SetError:  # where nothing needs parsing, candidates need not take the same arguments
        return Transcribed(from_tokens(text, limits, known), False)
    except Malformed as error:
        tokens = from_tokens(text, limits, known) if SET.search(text) else tuple(lexemes)
        return Transcribed(limits.check(tokens), False, error)


def _regrouped(lexemes: list[str], parsed: Tokens) -> bool:
    """Whether parsing did more to a row's braces than give a bare script its own."""
    if "{" not in lexemes or len(lexemes) == len(parsed):
        return False
    bare_scripts = sum(a in ("^", "_") and b != "{" for a, b in pairwise(lexemes))
    return parsed.count("{") != lexemes.count("{") + bare_scripts


def from_latex(text: str, limits: TokenLimits, form: Form) -> Transcribed:
    try:
        return Transcribed(tokenise(text, limits, form), True)
    except Malformed as error:
        lexemes = Normaliser(limits, form=form).read(text)
        return Transcribed(limits.check(tuple(lexemes)), True, error)


def from_tokens(text: str, limits: TokenLimits, known: frozenset[str] = frozenset()) -> Tokens:
    """Split a row at its spaces into tokens, and change nothing."""
    tokens: list[str] = []
    end, doubtful = 0, False
    for found in islice(SET.finditer(text), limits.max_tokens + 1):
        tokens += text[end : found.start()].split(maxsplit=limits.max_tokens)
        tokens.append(_one_of(WrittenSet(found), known))
        # A set that was left open ends at the brace that was to close its group.
        end, doubtful = found.end(), doubtful or found[0][-2].isspace()
    tokens += text[end:].split(maxsplit=limits.max_tokens)
    if doubtful and tokens.count("{") > tokens.count("}"):
        raise SetError(r"has a \oneof{ or a { that is never closed")
    return limits.check(tuple(tokens))


def _one_of(written: WrittenSet, known: frozenset[str]) -> str:
    candidates = written.candidates()
    for text in candidates:
        if text == "\\" or not (text in known or LEXEME.fullmatch(text)):
            raise written.not_one_token(text)
    return one_of(candidates)


@lru_cache(maxsize=4096)
def _is_sized(piece: str) -> bool:
    return bool(SIZED_BRACKET.fullmatch(piece))


@lru_cache(maxsize=4096)
def _is_token(piece: str) -> bool:
    whole = LEXEME.fullmatch(piece) or SET.fullmatch(piece) or _is_sized(piece)
    return bool(whole) and piece != "$" and as_latex(piece) == piece
