import random
import re

import pytest

from hmer_pll.hmer.latex.normal_form.normalising import tokenise
from hmer_pll.hmer.latex.rendering.printing import to_latex


@pytest.mark.parametrize(
    "latex",
    [
        r"x = \frac{-b \pm \sqrt{b^2 - 4ac}}{2a}",
        r"\sum_{i=1}^n x_i^2",
        r"\lim_{x\rightarrow 0}\sin x",
        r"\sqrt[3]{x} = -1",
        r"f(x, y) \leq e^{-x}",
        r"x^2 3 + a_{12}",
        r"e^{\pi}",
        r"\{a, -b\}",
        r"\left\{\begin{matrix}x = 1 \\ -y\end{matrix}\right.",
        r"\left(\begin{matrix}1 & 0 \\ {}[a] & 1\end{matrix}\right)^T",
        r"\mathbf{v} + v",
        r"x = 1\quad y = 2\quad 3",
        r"2{}^{14}C + {x^2}^3",
        r"\begin{array}{c|l}1 & 2\end{array}",
        r"\left[\frac{1}{2}(a + b)\right]^2 + [0, \frac{1}{2}) + P\left(A|\sum_i x\right)",
        r"\text{…}\norm{x + y}\mathrm{softmax} \tag{1.2}",
        r"\textcircled{1}\textcircled{$\alpha$}",
    ],
)
def test_what_a_person_typed_comes_back(latex):
    assert to_latex(tokenise(latex)) == latex


@pytest.mark.parametrize(
    ("tokens", "latex"),
    [
        (r"\frac { a", r"\frac{a}{}"),
        ("a } + b", "a + b"),
        ("x ^", "x^{}"),
        ("x ^ { a } ^ { b }", "x^a{}^b"),
        ("x ^ { a } } ^ { b }", "x^a{}^b"),
        (r"\sqrt [ 3", r"\sqrt[3]{}"),
        (r"\begin{array} 1 & 2", r"\begin{array}{cc}1 & 2\end{array}"),
        (r"x \\ y", r"\begin{matrix}x \\ y\end{matrix}"),
        (r"x \tag { 1 } y \limits", r"x\qquad(1)y"),
        ("", ""),
    ],
)
def test_malformed_tokens_are_mended(tokens, latex):
    assert to_latex(tokens.split()) == latex


def test_any_tokens_give_latex_that_parses_and_keeps_every_symbol():
    rng = random.Random(0)
    words = [*"{}{}^_[]x2+,", r"\frac", r"\sqrt", r"\alpha", r"\{"]
    for _ in range(2000):
        tokens = rng.choices(words, k=rng.randrange(14))
        latex = to_latex(tokens)
        if "[{" not in latex:  # a ] within a root's index is sound, but has no tokens
            tokenise(latex)
        pattern = r"x|2|\+|\\alpha(?![a-z])"
        assert re.findall(pattern, latex) == re.findall(pattern, " ".join(tokens))


def test_crohmes_transcriptions_mean_the_same(crohme_200):
    for formula in crohme_200:
        assert tokenise(to_latex(formula.tokens)) == tokenise(" ".join(formula.tokens))


def test_an_arrows_optional_argument_stays_one():
    assert to_latex([r"\xrightarrow", r"[", r"a", r"]", r"{", r"b", r"}"]) == r"\xrightarrow[a]{b}"
