# ruff: noqa: RUF001
import pytest

from hmer_pll.hmer.latex.normal_form.captions import from_either
from hmer_pll.hmer.latex.normal_form.normalising import tokenise
from hmer_pll.hmer.latex.tree import LatexError, TokenLimits
from tests.mutations import mutations

EXAMPLES = {
    r"$a^n$": r"a ^ { n }",
    r"\frac1p": r"\frac { 1 } { p }",
    r"x^2_i": r"x _ { i } ^ { 2 }",
    r"\left( 12 \right)": r"( 1 2 )",
    r"\Big(12\Biggr)": r"( 1 2 )",
    r"\sum\limits_{i}\!x": r"\sum _ { i } x",
    r"\mathrm{m}\mbox{m}\text{ 米 }": r"m m 米",
    r"\lt\lbrack\to\gt\rbrack\le≥": r"< [ \rightarrow > ] \leq \geq",
    r"{a+b}c": r"a + b c",
    r"\sqrt[3]x": r"\sqrt [ 3 ] { x }",
    r"\sqrt{[x]}": r"\sqrt { [ x ] }",
    r"\[\left.\dfrac{a}b\right|_0\,\hspace{-1cm}\ ~y\]": r"\frac { a } { b } | _ { 0 } y",
    r"e^\frac12": r"e ^ { \frac { 1 } { 2 } }",
    r"{x^2}_i": r"x _ { i } ^ { 2 }",
    r"x^{a\over b}": r"x ^ { \frac { a } { b } }",
    r"\operatorname{sin}\vec v\alpha{b}": r"\sin \vec { v } \alpha b",
    r"\left\{50%\right\}": r"\{ 5 0 \% \}",
    r"\begin{array}{cc}1&2\\3\end{array}": r"\begin{array}{cc} 1 & 2 \\ 3 \end{array}",
    "x ^ 2": "x ^ { 2 }",
    r"\left\{\begin {matrix}x\\y\end{ matrix }\right.": r"\{ \begin{matrix} x \\ y \end{matrix}",
    r"\begin{cases}x\\y\end{cases}": r"\{ \begin{matrix} x \\ y \end{matrix}",
    r"\begin{equation*}\begin{pmatrix}1\end{pmatrix}\end{equation*}": (
        r"( \begin{matrix} 1 \end{matrix} )"
    ),
    r"a\ltw": "a < w",
    r"\angleABC\sinx\pirr": r"\angle A B C \sin x \pi r r",
    r"\top\int\ltimes\simeq\sinh\length": r"\top \int \ltimes \simeq \sinh \length",
    "f'(x)": r"f ^ { \prime } ( x )",
    "f''_1 g^' h^{'} y'^2 z'^{n}": (
        r"f _ { 1 } ^ { \prime \prime } g ^ { \prime } h ^ { \prime } y ^ { \prime 2 } "
        r"z ^ { \prime n }"
    ),
    r"x\sp2\sb i": "x _ { i } ^ { 2 }",
    r"\operatorname*{lim}_{n}a": r"\lim _ { n } a",
    r"{\cal L}_x\cal{M}y{\rm sin}\Bbb R": (
        r"\mathcal { L } _ { x } \mathcal { M } y \sin \mathbb { R }"
    ),
    r"a\not=b\not\in C": r"a \neq b \notin C",
    "πr²": r"\pi r ^ { 2 }",
    "（x＋1）＝2，｛a｝。": r"( x + 1 ) = 2 , \{ a \} 。",
    "x₁²⁺ⁿ–½": r"x _ { 1 } ^ { 2 + n } - \frac { 1 } { 2 }",
    "√12+√(x+1)+∛y": r"\sqrt { 1 2 } + \sqrt { x + 1 } + \sqrt [ 3 ] { y }",
    "3°+4^°+5℃": r"3 ^ { \circ } + 4 ^ { \circ } + 5 ^ { \circ } C",
    "𝑥∈ℝ①µf′": r"x \in \mathbb { R } \textcircled { 1 } \mu f ^ { \prime }",
    "\xe9e\u0301x\u0304\u200b\xa0=\u0338": "\xe9 \xe9 \\bar { x } \\neq",
}


@pytest.mark.parametrize("typed", EXAMPLES)
def test_examples(typed):
    assert " ".join(tokenise(typed)) == EXAMPLES[typed]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("x^{2", "never closed"),
        ("x^2}", "closes nothing"),
        (r"\frac1", "lacks an argument"),
        ("x^_2", "lacks an argument"),
        (r"\sqrt[3", "never closed"),
    ],
)
def test_malformed(typed, cause):
    with pytest.raises(LatexError, match=cause):
        tokenise(typed)


def test_twice_is_once_and_nothing_else_is_raised():
    pieces = [*"{}[]^_\\$. x1", "{}", r"\sqrt", r"\frac", r"\left", r"\over", r"\mathrm", r"\,"]
    pieces += [*"'²°√＝\u0338\u0302", r"\not", r"\cal", r"\begin", r"\vert", r"\lt"]
    sound = 0
    for typed in mutations(list(EXAMPLES), pieces, 8000):
        try:
            once = tokenise(typed)
        except LatexError:
            continue
        sound += 1
        assert tokenise(" ".join(once)) == once, typed
        caption = from_either(typed, TokenLimits()).tokens
        assert from_either(" ".join(caption), TokenLimits()).tokens == caption, typed
    assert sound > 2000
