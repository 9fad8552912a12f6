"""Bringing LaTeX as people type it to the tokens of CROHME's captions.

One picture should have one transcription. So what leaves no ink goes, synonyms get one name, every
argument gets braces, no other braces stay, and a subscript comes before a superscript.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, chain, groupby, islice

from hmer_pll.core.errors import InputError
from hmer_pll.hmer.latex import commands, spelling
from hmer_pll.hmer.latex.characters import as_latex
from hmer_pll.hmer.latex.oneof import Tokens, candidates_of, one_of
from hmer_pll.hmer.latex.written_sets import SET, SetError, WrittenSet

LEXEME = re.compile(r"\\(?:begin|end)\{[a-zA-Z]+\*?\}|\\[a-zA-Z]+|\\.|\S", re.DOTALL)
_SET_OR_LEXEME = re.compile(f"{SET.pattern}|{LEXEME.pattern}", re.DOTALL)
# So much may leave no ink for each token that does. It bounds the work on endless input.
_LEXEMES_A_TOKEN, _CHARACTERS_A_TOKEN = 10, 200


class LatexError(InputError):
    """The message goes on from a sample's name, as in "has a { that is never closed"."""


class Malformed(LatexError):
    """Not a matter of limits."""


@dataclass(frozen=True)
class TokenLimits:
    max_tokens: int = 1000
    max_nesting: int = 100

    def too_long(self) -> LatexError:
        return LatexError(f"has more tokens than data.max_tokens={self.max_tokens}")

    def too_deep(self) -> LatexError:
        return LatexError(f"has braces nested deeper than data.max_nesting={self.max_nesting}")

    def check(self, tokens: Tokens) -> Tokens:
        if len(tokens) > self.max_tokens:
            raise self.too_long()
        steps = ((token == "{") - (token == "}") for token in tokens)
        if len(tokens) > self.max_nesting and max(accumulate(steps)) > self.max_nesting:
            raise self.too_deep()
        return tokens


def argument_count(token: str) -> int:
    """Of those in braces. A typed set's candidates all take as many."""
    token = candidates_of(token)[0]
    return (token in commands.ONE_ARGUMENT) + 2 * (token in commands.TWO_ARGUMENTS)


def tokenise(latex: str, limits: TokenLimits | None = None) -> Tokens:
    """Doing it again to the result, joined by spaces, changes nothing."""
    lexer = Lexer(limits or TokenLimits())
    return spelling.with_negations(parse(lexer.read(latex), lexer.limits))


def lexemes(latex: str, limits: TokenLimits) -> Tokens:
    """As near to tokens as malformed LaTeX gets."""
    return tuple(Lexer(limits).read(latex))


def parse(lexemes: Sequence[str], limits: TokenLimits, subscript_first: bool = True) -> Tokens:
    try:
        parser = _Parser(lexemes, limits, subscript_first)
        return limits.check(parser.flat(parser.sequence(None, depth=0)))
    except RecursionError:  # where the limit was raised past Python's own
        raise LatexError("has braces nested too deeply to read") from None


@dataclass(frozen=True)
class Lexer:
    """From text to the lexemes that leave ink or give structure, each in its one spelling.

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


class _Parser:
    def __init__(self, lexemes: Sequence[str], limits: TokenLimits, subscript_first: bool) -> None:
        self.limits, self.subscript_first = limits, subscript_first
        self.ahead = list(reversed(lexemes))

    def flat(self, units: Iterable[Tokens]) -> Tokens:
        """Each unit is a token with its arguments."""
        if self.subscript_first:
            runs = groupby(units, key=lambda unit: unit[0] in ("^", "_"))
            units = (u for _, run in runs for u in sorted(run, key=lambda unit: unit[0] == "^"))
        return tuple(chain.from_iterable(units))

    def next_is(self, *lexemes: str) -> bool:
        return bool(self.ahead) and self.ahead[-1] in lexemes

    def sequence(self, closing: str | None, depth: int) -> list[Tokens]:
        """The units up to `closing`, which is used up, or else to the end."""
        if depth > self.limits.max_nesting:
            raise self.limits.too_deep()
        units: list[Tokens] = []
        while self.ahead and self.ahead[-1] != closing:
            if self.next_is(*commands.INFIX):
                command = commands.INFIX[self.ahead.pop()]
                below = self.sequence(closing, depth + 1)
                return [(command, "{", *self.flat(units), "}", "{", *self.flat(below), "}")]
            units += self.units(depth)
        if closing:
            if not self.ahead:
                raise Malformed(f"has a {'{' if closing == '}' else '['} that is never closed")
            self.ahead.pop()
        return units

    def units(self, depth: int) -> list[Tokens]:
        """What the next lexeme gives, with all that belongs to it."""
        lexeme = self.ahead.pop()
        if lexeme == "{":
            return self.sequence("}", depth + 1)
        if lexeme == "}":
            raise Malformed("has a } that closes nothing")
        if lexeme in commands.FACES:
            content = self.argument(lexeme, depth)
            function = "\\" + "".join(self.flat(content))
            return [(function,)] if function in commands.FUNCTIONS else content
        if lexeme in commands.INKLESS_WITH_ARGUMENT:
            self.argument(lexeme, depth)
            return []
        if lexeme == r"\begin{array}" and self.next_is("{"):
            self.argument(lexeme, depth)  # the columns' alignment
        unit = [lexeme]
        if lexeme in commands.OPTIONAL_ARGUMENT and self.next_is("["):
            self.ahead.pop()
            index = self.sequence("]", depth + 1)
            if ("]",) in index:
                raise Malformed(f"has a ] inside the [ ] of {lexeme}")
            unit += ["[", *self.flat(index), "]"]
        for _ in range(argument_count(lexeme)):
            unit += ["{", *self.flat(self.argument(lexeme, depth)), "}"]
        return [tuple(unit)]

    def argument(self, command: str, depth: int) -> list[Tokens]:
        if not self.ahead or self.next_is("}", "^", "_", *commands.INFIX):
            raise Malformed(f"has a {command} that lacks an argument")
        if depth >= self.limits.max_nesting:
            raise self.limits.too_deep()
        return self.units(depth if self.next_is("{") else depth + 1)


def respelt(tokens: Sequence[str]) -> Tokens:
    """In the normal spelling. Tokens that are no sound LaTeX stay as they are."""
    try:
        return tokenise(" ".join(tokens), TokenLimits(max_tokens=100_000, max_nesting=100_000))
    except InputError:
        return tuple(tokens)
