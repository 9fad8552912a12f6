"""Bringing LaTeX as people type it to the tokens of CROHME's captions.

One picture should have one transcription. So what leaves no ink goes, synonyms get one name, every
argument gets braces, no other braces stay, and a subscript comes before a superscript.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, groupby

from hmer_pll.core.errors import InputError
from hmer_pll.hmer.latex.oneof import BRACES, Tokens, candidates_of, one_of
from hmer_pll.hmer.latex.written_sets import SET, SetError, WrittenSet

LEXEME = re.compile(r"\\(?:begin|end)\{[a-zA-Z]+\*?\}|\\[a-zA-Z]+|\\.|\S", re.DOTALL)
_SET_OR_LEXEME = re.compile(f"{SET.pattern}|{LEXEME.pattern}", re.DOTALL)


def _commands(names: str) -> frozenset[str]:
    return frozenset(f"\\{name}" for name in names.split())


_SIZES = _commands("left right middle") | {
    f"\\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r", "m")
}
_INKLESS = {"$", "~"} | _commands(
    "( ) [ ] ! , : ; > quad qquad enspace thinspace medspace thickspace space limits nolimits "
    "displaystyle textstyle scriptstyle scriptscriptstyle rm it bf sf tt nonumber"
)
_INKLESS_WITH_ARGUMENT = _commands("hspace vspace phantom hphantom vphantom color textcolor label")
# Handwriting does not show these faces, so their argument stands for itself.
_FACES = _commands(
    "mathrm mbox hbox text textrm textit textbf mathit mathbf mathsf mathtt mathnormal boldsymbol "
    "bm operatorname mathop mathrel mathbin"
)
_FUNCTIONS = _commands(
    "sin cos tan cot sec csc sinh cosh tanh arcsin arccos arctan log lg ln exp lim max min det gcd"
)
_ONE_ARGUMENT = {"^", "_"} | _commands(
    "sqrt overline underline bar hat widehat tilde widetilde vec dot ddot check breve acute grave "
    "overrightarrow overleftarrow overleftrightarrow overbrace underbrace mathbb mathcal mathfrak "
    "mathscr boxed textcircled cancel pmod xrightarrow xleftarrow xlongequal"
)
_TWO_ARGUMENTS = _commands("frac binom overset underset stackrel")
_OPTIONAL_ARGUMENT = _commands("sqrt xrightarrow xleftarrow xlongequal")
_INFIX = {r"\over": r"\frac", r"\choose": r"\binom"}
_NO_TOKENS = BRACES | _FACES | _INKLESS_WITH_ARGUMENT | set(_INFIX)
_SYNONYMS = {
    synonym: name
    for name, synonyms in {
        "<": r"\lt",
        ">": r"\gt",
        "[": r"\lbrack",
        "]": r"\rbrack",
        "|": r"\vert \lvert \rvert \mid",
        "-": "−",
        r"\{": r"\lbrace",
        r"\}": r"\rbrace",
        r"\%": "%",
        r"\leq": r"\le ≤",
        r"\geq": r"\ge ≥",
        r"\neq": r"\ne ≠",
        r"\times": "×",
        r"\div": "÷",
        r"\pm": "±",
        r"\cdot": "·",
        r"\rightarrow": r"\to →",
        r"\leftarrow": r"\gets",
        r"\ldots": r"\dots …",
        r"\frac": r"\dfrac \tfrac \cfrac",
        r"\binom": r"\dbinom \tbinom",
    }.items()
    for synonym in synonyms.split()
}
# So much may leave no ink for each token that does. It bounds the work on endless input.
_LEXEMES_A_TOKEN = 10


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
    return (token in _ONE_ARGUMENT) + 2 * (token in _TWO_ARGUMENTS)


def tokenise(latex: str, limits: TokenLimits | None = None) -> Tokens:
    """Doing it again to the result, joined by spaces, changes nothing."""
    limits = limits or TokenLimits()
    try:
        return limits.check(_flat(_Parser(latex, limits).sequence(None, depth=0)))
    except RecursionError:  # where the limit was raised past Python's own
        raise LatexError("has braces nested too deeply to read") from None


def lexemes(latex: str, limits: TokenLimits) -> Tokens:
    """As near to tokens as malformed LaTeX gets."""
    return tuple(_lexemes(latex, limits))


def _lexemes(latex: str, limits: TokenLimits) -> Iterator[str]:
    previous = ""
    for count, match in enumerate(_SET_OR_LEXEME.finditer(latex)):
        if count > _LEXEMES_A_TOKEN * limits.max_tokens:
            raise limits.too_long()
        lexeme = _typed_set(WrittenSet(match), limits) if SET.match(match[0]) else match[0]
        # `\ ` is a space, also where trimming has left only the backslash.
        inkless = lexeme in _INKLESS or lexeme in _SIZES or lexeme.rstrip() == "\\"
        if not inkless and not (lexeme == "." and previous in _SIZES):
            yield _SYNONYMS.get(lexeme, lexeme)
        previous = lexeme


def _typed_set(written: WrittenSet, limits: TokenLimits) -> str:
    candidates: list[str] = []
    for text in written.candidates():
        tokens = lexemes(text, limits)
        if tokens[1:]:  # as \mathrm{d} has
            with suppress(Malformed):
                tokens = tokenise(text, limits)
        if len(tokens) != 1 or tokens[0] in _NO_TOKENS:
            raise written.not_one_token(text)
        candidates += tokens
    if len(set(map(argument_count, candidates))) > 1:
        raise SetError(f"has candidates that take different arguments in {written}")
    return one_of(candidates)


def _flat(units: Iterable[Tokens]) -> Tokens:
    """Each unit is a token with its arguments."""
    runs = groupby(units, key=lambda unit: unit[0] in ("^", "_"))
    ordered = (unit for _, run in runs for unit in sorted(run, key=lambda unit: unit[0] == "^"))
    return tuple(token for unit in ordered for token in unit)


class _Parser:
    def __init__(self, latex: str, limits: TokenLimits) -> None:
        self.limits = limits
        self.ahead = list(_lexemes(latex, limits))[::-1]

    def next_is(self, *lexemes: str) -> bool:
        return bool(self.ahead) and self.ahead[-1] in lexemes

    def sequence(self, closing: str | None, depth: int) -> list[Tokens]:
        """The units up to `closing`, which is used up, or else to the end."""
        if depth > self.limits.max_nesting:
            raise self.limits.too_deep()
        units: list[Tokens] = []
        while self.ahead and self.ahead[-1] != closing:
            if self.next_is(*_INFIX):
                command = _INFIX[self.ahead.pop()]
                below = self.sequence(closing, depth + 1)
                return [(command, "{", *_flat(units), "}", "{", *_flat(below), "}")]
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
        if lexeme in _FACES:
            content = self.argument(lexeme, depth)
            function = "\\" + "".join(_flat(content))
            return [(function,)] if function in _FUNCTIONS else content
        if lexeme in _INKLESS_WITH_ARGUMENT:
            self.argument(lexeme, depth)
            return []
        if lexeme == r"\begin{array}" and self.next_is("{"):
            self.argument(lexeme, depth)  # the columns' alignment
        unit = [lexeme]
        if lexeme in _OPTIONAL_ARGUMENT and self.next_is("["):
            self.ahead.pop()
            index = self.sequence("]", depth + 1)
            if ("]",) in index:
                raise Malformed(f"has a ] inside the [ ] of {lexeme}")
            unit += ["[", *_flat(index), "]"]
        for _ in range(argument_count(lexeme)):
            unit += ["{", *_flat(self.argument(lexeme, depth)), "}"]
        return [tuple(unit)]

    def argument(self, command: str, depth: int) -> list[Tokens]:
        if not self.ahead or self.next_is("}", "^", "_", *_INFIX):
            raise Malformed(f"has a {command} that lacks an argument")
        if depth >= self.limits.max_nesting:
            raise self.limits.too_deep()
        return self.units(depth if self.next_is("{") else depth + 1)
