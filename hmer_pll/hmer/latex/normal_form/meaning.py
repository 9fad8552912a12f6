r"""What the normal form keeps, although CROHME's captions have none of it: styles, words and gaps.

A style is on each letter, as in `\mathbf { A } \mathbf { B }`. An upright word is `\mathrm { t r }`
or a function, while one upright letter is just that letter. A gap stays where what it parts would
otherwise run together.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from hmer_pll.hmer.latex import commands
from hmer_pll.hmer.latex.commands import BEGIN, COLUMN, END, NARROW, ROW, UPRIGHT, WIDE, named
from hmer_pll.hmer.latex.normal_form import spelling
from hmer_pll.hmer.latex.oneof import Tokens, candidates_of
from hmer_pll.hmer.latex.signs import SIGNS

CAPITAL_GREEK = named("Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega")
_SMALL_GREEK = named(
    "alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa varkappa lambda "
    "mu nu xi pi varpi rho varrho sigma varsigma tau upsilon phi varphi chi psi omega"
)
_ALSO_STYLED = {
    r"\mathbf": CAPITAL_GREEK,
    r"\boldsymbol": CAPITAL_GREEK | _SMALL_GREEK | named("nabla partial ell imath jmath"),
}
# The face that a command gives its argument. That of "" is the usual one.
FACES = {style: style for style in commands.STYLES} | {r"\textbf": r"\mathbf"}
FACES |= dict.fromkeys(named("mbox hbox text textrm textit operatorname"), UPRIGHT)
FACES |= dict.fromkeys(named("mathit mathnormal"), "") | {r"\bm": r"\boldsymbol"}

_SWITCHES = {rf"\{name}": rf"\math{name}" for name in ("rm", "bf", "sf", "tt", "it")}
_SWITCHES |= {r"\mit": r"\mathit", r"\sl": r"\mathit", r"\em": r"\mathit"}
_RESPELT = {r"\pmb": r"\boldsymbol", r"\textsf": r"\mathsf", r"\texttt": r"\mathtt"}
_RESPELT |= dict.fromkeys(named("mathord ensuremath smash lefteqn"), r"\mathop")  # only a group
_RESPELT |= dict.fromkeys(named("qquad enspace enskip hfill"), WIDE)
_RESPELT |= dict.fromkeys(["~", r"\space", r"\thickspace", "\\ ", "\\"], NARROW)
_RESPELT |= dict.fromkeys(named("/ - protect relax smallskip medskip bigskip"), r"\,")
_RESPELT |= {sign: name for name, sign in reversed(SIGNS.items()) if not sign.isascii()}
_ANGLES = {"<": r"\langle", ">": r"\rangle"}

KNOWN = frozenset().union(
    spelling.STANDARD,
    SIGNS,
    _SWITCHES,
    _RESPELT,
    commands.OPERATOR_NAMES,
    commands.LATER_ARGUMENT,
    named("begin end atop bmod mod hline"),
)

_ALPHANUMERIC = re.compile("[\U0001d400-\U0001d7ff]")
_TEXT = re.compile(r"(\\(?:text(?:rm|it|bf|normal|up)?|[mh]box)\s*+\{)([^{}$\\]*+)(?=\})")
_PARTING = {",", ";", "=", COLUMN, ROW, "", r"\hline", commands.TAG}


def with_bold(latex: str) -> str:
    """Spell out the style of Unicode's bold letters."""

    def styled(found: re.Match[str]) -> str:
        is_bold = "BOLD" in unicodedata.name(found[0], "")
        return rf"{{\boldsymbol{{{found[0]}}}}}" if is_bold else found[0]

    return _ALPHANUMERIC.sub(styled, latex)


def with_spaces_of_text(latex: str) -> str:
    r"""Make gaps of the spaces around the words in a `\text`, which lexing would drop."""

    def spaced(found: re.Match[str]) -> str:
        has_words = re.search("[a-zA-Z]{2}", found[2])
        return found[1] + (
            f" {NARROW} ".join(re.split(r"\s+", found[2])) if has_words else found[2]
        )

    return _TEXT.sub(spaced, latex)


def respelt(lexemes: Sequence[str], kept: frozenset[str]) -> Iterator[str]:
    r"""The lexemes with one name for each gap and style. A switch such as `\bf` becomes a group."""
    switches = [0]  # for each open group, how many reach to its end
    for previous, lexeme in zip(["", *lexemes], lexemes, strict=False):
        if lexeme in ("}", COLUMN, ROW) or lexeme.startswith(END):
            yield from "}" * switches[-1]
            switches[-1:] = [] if lexeme == "}" and switches[1:] else [0]
        if lexeme == "{":
            switches.append(0)
        if previous in commands.SIZES and lexeme in _ANGLES:
            yield _ANGLES[lexeme]
        elif lexeme in kept:
            yield lexeme
        elif lexeme in _SWITCHES and previous not in commands.SCRIPTS:
            switches[-1] += 1
            yield from (_SWITCHES[lexeme], "{")
        else:
            yield _RESPELT.get(lexeme, lexeme)
    yield from "}" * switches[0]


def in_face(symbol: str, face: str) -> Tokens:
    """A symbol in a style, if LaTeX has it in that style."""
    first = candidates_of(symbol)[0]
    fits = _is_letter(first) or (first.isdigit() and face != r"\mathcal")
    styled = face not in ("", UPRIGHT) and (fits or first in _ALSO_STYLED.get(face, ()))
    return (face, "{", symbol, "}") if styled else (symbol,)


def _is_letter(token: str) -> bool:
    return token.isascii() and token.isalpha()


def with_words(units: Iterable[Tokens], shortest: int) -> Iterator[Tokens]:
    """Join each run of upright letters."""
    for is_letter, run in groupby(units, lambda unit: _is_letter(unit[0])):
        if is_letter:
            yield from _word([unit[0] for unit in run], shortest)
        else:
            yield from run


def _word(letters: list[str], shortest: int) -> list[Tokens]:
    if (name := "\\" + "".join(letters)) in commands.OPERATOR_NAMES:
        return [(name,)]
    if name in (r"\argmax", r"\argmin"):
        return [(r"\arg",), (f"\\{name[4:]}",)]
    return [(UPRIGHT, "{", *letters, "}") if len(letters) >= shortest else (letters[0],)]


def with_needed_gaps(units: Sequence[Tokens]) -> Iterator[Tokens]:
    """A row with one gap for each run of them that says something, and no other."""
    equals = [at for at, unit in enumerate(units) if unit[0] == "="] or [0]
    firsts, at = [*(unit[0] for unit in units), ""], 0
    for is_gap, group in groupby(units, lambda unit: unit[0] in commands.GAPS):
        run = list(group)
        before, after = firsts[at - 1], firsts[(at := at + len(run))]
        if not is_gap:
            yield from run
            continue
        parted = {before, after} & _PARTING or before.startswith(BEGIN) or after.startswith(END)
        in_numbers = before.isdigit() and (after.isdigit() or equals[0] < at < equals[-1])
        if not parted and ((WIDE,) in run or run.count((NARROW,)) > 2):
            yield (WIDE,)
        elif not parted and (NARROW,) in run and (in_numbers or UPRIGHT in (before, after)):
            yield (NARROW,)
        elif after in commands.SCRIPTS and before and (commands.NO_BASE,) in run:
            yield (commands.NO_BASE,)
