"""Bringing LaTeX as people type it to the tokens of CROHME's captions.

One formula should have one transcription. So what says nothing goes, synonyms get one name, every
argument gets braces, no other braces stay, and a subscript comes before a superscript.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import chain, groupby, islice, pairwise, takewhile

from hmer_pll.core.errors import InputError
from hmer_pll.hmer.latex import commands
from hmer_pll.hmer.latex.characters import as_latex
from hmer_pll.hmer.latex.commands import ARRAY, argument_count
from hmer_pll.hmer.latex.normal_form import meaning, spelling
from hmer_pll.hmer.latex.oneof import Tokens, one_of
from hmer_pll.hmer.latex.tree import LatexError, Malformed, Parser, Row, TokenLimits
from hmer_pll.hmer.latex.written_sets import SET, SetError, WrittenSet

LEXEME = re.compile(r"\\(?:begin|end)\{[a-zA-Z]+\*?\}|\\[a-zA-Z]+|\\.|\S", re.DOTALL)
_SET_OR_LEXEME = re.compile(f"{SET.pattern}|{LEXEME.pattern}", re.DOTALL)
# So much may leave no ink for each token that does. It bounds the work on endless input.
_LEXEMES_A_TOKEN, _CHARACTERS_A_TOKEN = 10, 200


class Form(IntEnum):
    """The normal forms, of which each does more than the one before. Stored runs keep theirs."""

    BASIC = 0  # only the spellings of `commands.py` are known
    PLAIN = 1  # those of `spelling.py` too
    STYLED = 2  # and what `meaning.py` keeps stays
    VERBATIM = 3  # as do every gap and an upright letter, to be shown


def tokenise(latex: str, limits: TokenLimits | None = None, form: Form = Form.STYLED) -> Tokens:
    """The tokens of typed LaTeX. Tokenising them again, joined by spaces, changes nothing."""
    normaliser = Normaliser(limits or TokenLimits(), form=form)
    return spelling.with_negations(normaliser.parse(normaliser.read(latex)))


def lexemes(latex: str, limits: TokenLimits) -> Tokens:
    """The lexemes of typed LaTeX, which are as near to tokens as malformed LaTeX gets."""
    return tuple(Normaliser(limits).read(latex))


@dataclass(frozen=True)
class Normaliser:
    """Splits text into lexemes, each in its one spelling, and renders their tree as tokens.

    Args:
        kept: Lexemes that stay as they are.
    """

    limits: TokenLimits
    kept: frozenset[str] = frozenset()
    form: Form = Form.STYLED
    subscript_first: bool = True

    @property
    def styled(self) -> bool:
        return self.form >= Form.STYLED

    def read(self, latex: str) -> list[str]:
        if len(latex) > _CHARACTERS_A_TOKEN * self.limits.max_tokens:
            raise self.limits.too_long()
        if self.styled:
            latex = meaning.with_bold(latex)
        if self.form >= Form.PLAIN:
            latex = spelling.with_whole_names(as_latex(latex))
        if self.styled:
            latex = meaning.with_spaces_of_text(latex)
        return self.spelt(found[0] for found in _SET_OR_LEXEME.finditer(latex))

    def spelt(self, written: Iterable[str]) -> list[str]:
        most = _LEXEMES_A_TOKEN * self.limits.max_tokens
        found = [self._one_of(lexeme) for lexeme in islice(written, most + 2)]
        if len(found) > most + 1:
            raise self.limits.too_long()
        if self.form is Form.BASIC:
            return list(self._inked(found))
        whole = self.kept
        if self.styled:
            found, whole = list(meaning.respelt(found, whole)), whole | {r"\leftrightarrows"}
        inked = self._inked(spelling.respelt(found, whole))
        return spelling.with_primes(list(inked), self.kept)

    def parse(self, lexemes: Sequence[str]) -> Tokens:
        try:
            known = meaning.KNOWN if self.styled else frozenset()
            rows = Parser(lexemes, typed=self.limits, known=known).rows()
            tokens = self._flat(self._units([*chain(*rows)], face=""))
            return self.limits.check(tokens, tables=self.styled)
        except RecursionError:  # where the limit was raised past Python's own
            raise LatexError("has braces nested too deeply to read") from None

    def _units(self, nodes: Row, face: str) -> list[Tokens]:
        """Each token with its arguments. A group or a face gives way to what it holds."""
        units: list[Tokens] = []
        for at, node in enumerate(nodes, 1):
            token, unit = node.token, [node.token]
            if node.option is not None:
                if ("]",) in (option := self._units(node.option, face)):
                    raise Malformed(f"has a ] inside the [ ] of {token}")
                unit += ["[", *self._flat(option), "]"]
            inner = meaning.FACES.get(token, face) if self.styled else ""
            arguments = [
                self._units(one, "" if token == ARRAY else inner) for one in node.arguments
            ]
            if self.styled and token == "{" and _doubles_a_script(arguments[0], nodes[at:]):
                units.append(("{", *self._flat(arguments[0]), "}"))
            elif self.styled and (kept := self._styled(token, arguments, face)):
                units += kept
            elif token == "{" or (self.styled and token in meaning.FACES):
                units += arguments[0]
            elif token in commands.FACES:
                function = "\\" + "".join(chain(*arguments[0]))
                units += [(function,)] if function in commands.FUNCTIONS else arguments[0]
            elif token == ARRAY:  # without its columns' alignment
                units.append((token,))
            elif token not in commands.INKLESS_WITH_ARGUMENT:
                for argument in arguments:
                    unit += ["{", *self._flat(argument), "}"]
                units.append(tuple(unit))
        shortest = 1 if self.form is Form.VERBATIM else 2
        return list(meaning.with_words(units, shortest)) if face == commands.UPRIGHT else units

    def _styled(self, token: str, arguments: list[list[Tokens]], face: str) -> list[Tokens]:
        """The units of a node that the styled form alone keeps, if it is one."""
        if not arguments:
            return [meaning.in_face(token, face)]
        first = arguments[0]
        if token == ARRAY:
            columns = "".join(chain(*first))
            return [(f"{token}{{{columns}}}",)] if re.fullmatch("[lcr|]+", columns) else []
        if token == r"\atop":
            return [
                (commands.STACK, "{", *self._flat([*first, (commands.ROW,), *arguments[1]]), "}")
            ]
        if token == commands.PROSE and first in ([], [(r"\ldots",)]):
            return [(token if first else commands.NARROW,)]
        if token == r"\hspace" and ("-",) not in first:
            return [(commands.WIDE,)]
        is_empty = token in (r"\phantom", r"\vphantom") or (token == "{" and not first)
        return [(commands.NO_BASE,)] if is_empty else []

    def _flat(self, units: Sequence[Tokens]) -> Tokens:
        if self.form is Form.STYLED:
            units = list(meaning.with_needed_gaps(units))
        if self.subscript_first:
            runs = groupby(units, key=lambda unit: unit[0] in commands.SCRIPTS)
            units = [u for _, run in runs for u in sorted(run, key=lambda unit: unit[0] == "^")]
        if self.form is Form.VERBATIM:
            for first, second in pairwise(unit[0] for unit in units):
                if first == second and first in commands.SCRIPTS:
                    raise Malformed(f"has a second {first} on one symbol; add braces")
        return tuple(chain.from_iterable(units))

    def _inked(self, lexemes: Iterable[str]) -> Iterator[str]:
        sized = False
        for lexeme in lexemes:
            # `\ ` is a space, also where trimming has left only the backslash.
            inkless = (
                lexeme in commands.INKLESS or lexeme in commands.SIZES or lexeme.rstrip() == "\\"
            )
            stays = lexeme in self.kept or (self.styled and lexeme in commands.GAPS)
            if stays and not (sized and lexeme == "."):
                yield lexeme
            elif not inkless and not (sized and lexeme == "."):
                yield commands.SYNONYMS.get(lexeme, lexeme)
            sized = lexeme in commands.SIZES and lexeme not in self.kept

    def _one_of(self, lexeme: str) -> str:
        if not (lexeme.startswith(r"\oneof") and (found := SET.match(lexeme))):
            return lexeme
        written, candidates = WrittenSet(found), list[str]()
        plain = replace(self, form=min(self.form, Form.PLAIN))  # a candidate is one token
        for text in written.candidates():
            tokens: Sequence[str] = [text] if text in self.kept else plain.read(text)
            if tokens[1:]:  # as \mathrm{d} has
                with suppress(Malformed):
                    tokens = plain.parse(tokens)
            if len(tokens) != 1 or tokens[0] in commands.NO_TOKENS:
                raise written.not_one_token(text)
            candidates += tokens
        if len(set(map(argument_count, candidates))) > 1:
            raise SetError(f"has candidates that take different arguments in {written}")
        return one_of(candidates)


def _doubles_a_script(group: Sequence[Tokens], after: Row) -> bool:
    """Whether a group's braces matter, as those of `{x^2}^3` do."""
    ends = (unit[0] for unit in reversed(group)), (node.token for node in after)
    inner, outer = (set(takewhile(commands.SCRIPTS.__contains__, end)) for end in ends)
    return bool(inner & outer)


def retokenised(tokens: Sequence[str]) -> Tokens:
    """The tokens in the normal spelling. Those that are no sound LaTeX stay as they are."""
    try:
        return tokenise(" ".join(tokens), TokenLimits(max_tokens=100_000, max_nesting=100_000))
    except InputError:
        return tuple(tokens)
