"""Showing typed LaTeX as it will compile, or naming the fault at which a compiler would stop."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from hmer_pll.hmer.latex import commands
from hmer_pll.hmer.latex.commands import BEGIN, COLUMN, END, ROW, SIZES, named
from hmer_pll.hmer.latex.normal_form.meaning import KNOWN
from hmer_pll.hmer.latex.normal_form.normalising import LEXEME, Form, Normaliser
from hmer_pll.hmer.latex.normal_form.spelling import with_negations, with_whole_names
from hmer_pll.hmer.latex.rendering.brackets import LEFT, PAIRS, RIGHT
from hmer_pll.hmer.latex.rendering.mathml import MATRICES, SPACES, to_mathml
from hmer_pll.hmer.latex.tree import Malformed, TokenLimits

_DELIMITERS = {*PAIRS, *PAIRS.values(), *"./<>"} | named(
    "Vert lVert rVert backslash uparrow downarrow"
)
ENVIRONMENTS = {*MATRICES, "matrix", "smallmatrix", "array", "aligned", "gathered", "split"}
ENVIRONMENTS |= {"equation", "equation*"}
_SHOWN = frozenset([*SPACES, *SIZES, *commands.MODIFIERS])
_SHOWN |= {f"{side}{name}}}" for side in (BEGIN, END) for name in MATRICES}
_OPENED_BY = {"}": "{", RIGHT: LEFT}


def typeset(latex: str) -> str:
    """The MathML of typed LaTeX, with nothing mended and nothing dropped.

    Raises:
        Malformed: If it would not compile with amsmath and the usual packages.
        LatexError: If it is past the limits of a transcription.
    """
    normaliser = Normaliser(TokenLimits(), _SHOWN, Form.VERBATIM)
    for fault in _faults(LEXEME.findall(with_whole_names(latex))):
        raise Malformed(fault)
    return to_mathml(with_negations(normaliser.parse(normaliser.read(latex))), grow=False)


def _faults(lexemes: Sequence[str]) -> Iterator[str]:
    opened = [""]
    for previous, lexeme in pairwise(["", *lexemes, ""]):
        name = lexeme.partition("{")[2].rstrip("}")
        if previous in SIZES and commands.SYNONYMS.get(lexeme, lexeme) not in _DELIMITERS:
            yield f"has a {previous} with no bracket after it"
        elif lexeme in ("%", "#"):
            yield f"has a bare {lexeme}; write \\{lexeme}"
        elif lexeme.startswith(BEGIN) and name not in ENVIRONMENTS:
            yield f"has the unknown environment {name}"
        elif lexeme[1:].isalpha() and (lexeme not in KNOWN or lexeme in (r"\begin", r"\end")):
            yield f"has the unknown command {lexeme}"
        elif previous == commands.ARRAY and lexeme != "{":
            yield "has an array with no columns"
        elif lexeme in ("{", LEFT) or lexeme.startswith(BEGIN):
            opened.append(lexeme)
        elif lexeme in _OPENED_BY or lexeme.startswith(END):
            if (last := opened.pop()) != _OPENED_BY.get(lexeme, lexeme.replace(END, BEGIN)):
                yield _unclosed(last) if last else f"has a {lexeme} that closes nothing"
        elif lexeme == COLUMN and not opened[-1].startswith(BEGIN):
            yield _unclosed(opened[-1]) if opened[2:] else r"has a & outside a table; write \&"
        elif lexeme in (ROW, "") and opened[-1] == LEFT:
            yield _unclosed(LEFT)
    if opened[1:] or lexemes.count("$") % 2:
        yield _unclosed(opened[-1] or "$")


def _unclosed(opening: str) -> str:
    return f"has a {opening} " + (f"with no {RIGHT}" if opening == LEFT else "that is never closed")
