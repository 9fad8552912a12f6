"""Bringing LaTeX as people type it to the tokens of CROHME's captions.

One picture should have one transcription. So what leaves no ink goes, synonyms get one name, every
argument gets braces, no other braces stay, and a subscript comes before a superscript.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby, islice

from hmer_pll.core.errors import InputError
from hmer_pll.hmer.latex import commands, spelling
from hmer_pll.hmer.latex.characters import as_latex
from hmer_pll.hmer.latex.commands import argument_count
from hmer_pll.hmer.latex.oneof import Tokens, one_of
from hmer_pll.hmer.latex.tree import LatexError, Malformed, Node, Parser, TokenLimits
from hmer_pll.hmer.latex.written_sets import SET, SetError, WrittenSet

LEXEME = re.compile(r"\\(?:begin|end)\{[a-zA-Z]+\*?\}|\\[a-zA-Z]+|\\.|\S", re.DOTALL)
_SET_OR_LEXEME = re.compile(f"{SET.pattern}|{LEXEME.pattern}", re.DOTALL)
# So much may leave no ink for each token that does. It bounds the work on endless input.
_LEXEMES_A_TOKEN, _CHARACTERS_A_TOKEN = 10, 200


def tokenise(latex: str, limits: TokenLimits | None = None) -> Tokens:
    """The tokens of typed LaTeX. Tokenising them again, joined by spaces, changes nothing."""
    lexer = Lexer(limits or TokenLimits())
    return spelling.with_negations(parse(lexer.read(latex), lexer.limits))


def lexemes(latex: str, limits: TokenLimits) -> Tokens:
    """The lexemes of typed LaTeX, which are as near to tokens as malformed LaTeX gets."""
    return tuple(Lexer(limits).read(latex))


def parse(lexemes: Sequence[str], limits: TokenLimits, subscript_first: bool = True) -> Tokens:
    """The tokens that lexemes give: their tree, rendered in the normal form."""
    try:
        nodes = chain.from_iterable(Parser(lexemes, typed=limits).rows())
        return limits.check(_flat(_units(nodes, subscript_first), subscript_first))
    except RecursionError:  # where the limit was raised past Python's own
        raise LatexError("has braces nested too deeply to read") from None


def _units(nodes: Iterable[Node], subscript_first: bool) -> list[Tokens]:
    """Each token with its arguments. A group or a face gives way to what it holds."""
    units: list[Tokens] = []
    for node in nodes:
        token, unit = node.token, [node.token]
        if node.option is not None:
            if ("]",) in (option := _units(node.option, subscript_first)):
                raise Malformed(f"has a ] inside the [ ] of {token}")
            unit += ["[", *_flat(option, subscript_first), "]"]
        arguments = [_units(argument, subscript_first) for argument in node.arguments]
        if token == "{":
            units += arguments[0]
        elif token in commands.FACES:
            function = "\\" + "".join(chain(*arguments[0]))
            units += [(function,)] if function in commands.FUNCTIONS else arguments[0]
        elif token == commands.ARRAY:  # without its columns' alignment
            units.append((token,))
        elif token not in commands.INKLESS_WITH_ARGUMENT:
            for argument in arguments:
                unit += ["{", *_flat(argument, subscript_first), "}"]
            units.append(tuple(unit))
    return units


def _flat(units: Iterable[Tokens], subscript_first: bool) -> Tokens:
    if subscript_first:
        runs = groupby(units, key=lambda unit: unit[0] in commands.SCRIPTS)
        units = (u for _, run in runs for u in sorted(run, key=lambda unit: unit[0] == "^"))
    return tuple(chain.from_iterable(units))


@dataclass(frozen=True)
class Lexer:
    """Splits text into the lexemes that leave ink or give structure, each in its one spelling.

    Args:
        kept: Lexemes that stay as they are.
        respell: Without it, only the spellings of `commands.py` are known.
    """

    limits: TokenLimits
    kept: frozenset[str] = frozenset()
    respell: bool = True

    def read(self, latex: str) -> list[str]:
        if len(latex) > _CHARACTERS_A_TOKEN * self.limits.max_tokens:
            raise self.limits.too_long()
        if self.respell:
            latex = spelling.with_whole_names(as_latex(latex))
        return self.spelt(found[0] for found in _SET_OR_LEXEME.finditer(latex))

    def spelt(self, written: Iterable[str]) -> list[str]:
        most = _LEXEMES_A_TOKEN * self.limits.max_tokens
        found = [self._one_of(lexeme) for lexeme in islice(written, most + 2)]
        if len(found) > most + 1:
            raise self.limits.too_long()
        if not self.respell:
            return list(self._inked(found))
        inked = self._inked(spelling.respelt(found, self.kept))
        return spelling.with_primes(list(inked), self.kept)

    def _inked(self, lexemes: Iterable[str]) -> Iterator[str]:
        sized = False
        for lexeme in lexemes:
            # `\ ` is a space, also where trimming has left only the backslash.
            inkless = (
                lexeme in commands.INKLESS or lexeme in commands.SIZES or lexeme.rstrip() == "\\"
            )
            if lexeme in self.kept and not (sized and lexeme == "."):
                yield lexeme
            elif not inkless and not (sized and lexeme == "."):
                yield commands.SYNONYMS.get(lexeme, lexeme)
            sized = lexeme in commands.SIZES and lexeme not in self.kept

    def _one_of(self, lexeme: str) -> str:
        if not (lexeme.startswith(r"\oneof") and (found := SET.match(lexeme))):
            return lexeme
        written, candidates = WrittenSet(found), list[str]()
        for text in written.candidates():
            tokens: Sequence[str] = [text] if text in self.kept else self.read(text)
            if tokens[1:]:  # as \mathrm{d} has
                with suppress(Malformed):
                    tokens = parse(tokens, self.limits)
            if len(tokens) != 1 or tokens[0] in commands.NO_TOKENS:
                raise written.not_one_token(text)
            candidates += tokens
        if len(set(map(argument_count, candidates))) > 1:
            raise SetError(f"has candidates that take different arguments in {written}")
        return one_of(candidates)


def respelt(tokens: Sequence[str]) -> Tokens:
    """The tokens in the normal spelling. Those that are no sound LaTeX stay as they are."""
    try:
        return tokenise(" ".join(tokens), TokenLimits(max_tokens=100_000, max_nesting=100_000))
    except InputError:
        return tuple(tokens)
