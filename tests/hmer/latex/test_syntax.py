import random

import numpy as np
import pytest
from matplotlib.mathtext import MathTextParser

from hmer_pll.hmer.data.synthesis.symbols import TOKENS
from hmer_pll.hmer.latex.commands import argument_count
from hmer_pll.hmer.latex.normal_form.normalising import tokenise
from hmer_pll.hmer.latex.rendering.printing import to_latex
from hmer_pll.hmer.latex.syntax import Scope, Syntax


def syntax_of(tokens):
    return Syntax(tokens, {token: argument_count(token) for token in tokens})


SYNTAX = syntax_of(TOKENS)


def is_allowed(text):
    tokens = text.split()
    steps = zip(SYNTAX.scopes(tokens), [*tokens, "eos"], strict=True)
    return all(SYNTAX.allowed(scope)[TOKENS.index(token)] for scope, token in steps)


@pytest.mark.parametrize(
    "text",
    [
        r"\sqrt [ 3 ] { [ a ] }",
        r"x _ { i } ^ { 2 } y ^ { 2 }",
        r"^ { 1 4 } C",
        r"\{ \begin{matrix} a & b \\ \frac { 1 } { 2 } \end{matrix} ^ { 2 }",
    ],
)
def test_valid_latex_is_allowed(text):
    assert is_allowed(text)


@pytest.mark.parametrize(
    "text",
    [
        *("", "sos", "{ a }", "a }", "x ^ 2", "x ^ { }", "x ^ { a } ^ { b }", r"\frac { a }"),
        *(r"\frac [ a ] { b } { c }", r"a \\ b", "a & b", r"\begin{matrix} a", r"a \end{matrix}"),
        r"\begin{matrix} x ^ { a \\ b } \end{matrix}",
    ],
)
def test_anything_else_is_not(text):
    assert not is_allowed(text)


def test_the_anchors_are_the_last_symbol_and_the_owner():
    scopes = SYNTAX.scopes(tokenise(r"a \frac{b}{c^d} e"))
    assert [scope.last for scope in scopes] == [0, 1, 2, 2, 4, 2, 2, 7, 7, 7, 10, 7, 2, 13]
    assert [scope.owner for scope in scopes] == [0, 0, 0, 2, 2, 0, 2, 2, 2, 7, 7, 2, 0, 0]


def test_a_row_hangs_on_the_first_symbol_of_the_row_above():
    scopes = SYNTAX.scopes(tokenise(r"\{ \begin{matrix} ab \\ cd"))
    assert [scope.owner for scope in scopes[3:]] == [3, 3, 3, 6, 6]


def test_whatever_is_allowed_parses_and_typesets():
    tokens = ["eos", "sos", *"{}^_[]x2", r"\frac", r"\sqrt", r"\hat"]
    syntax, rng, parser = syntax_of(tokens), random.Random(0), MathTextParser("path")
    likings = np.array([3, 0, 1, 12, 0.5, 0.5, 0.5, 6, 3, 3, 0.3, 0.5, 0.2])
    for n in range(300):
        scope, written = Scope(), []
        while (token := rng.choices(tokens, likings * syntax.allowed(scope))[0]) != "eos":
            written.append(token)
            scope = syntax.after(scope, token, len(written))
        assert sorted(tokenise(" ".join(written))) == sorted(written)
        if n < 20 and "[" not in written:  # matplotlib takes only digits as a root's index
            parser.parse(f"${to_latex(written)}$")
