import pytest

from hmer_pll.hmer.latex.normalising import LatexError, tokenise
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
    r"\[\left.\dfrac{a}b\right|_0\quad\hspace{1cm}\ ~y\]": r"\frac { a } { b } | _ { 0 } y",
    r"e^\frac12": r"e ^ { \frac { 1 } { 2 } }",
    r"{x^2}_i": r"x _ { i } ^ { 2 }",
    r"x^{a\over b}": r"x ^ { \frac { a } { b } }",
    r"\operatorname{sin}\vec v\alpha{b}": r"\sin \vec { v } \alpha b",
    r"\left\{50%\right\}": r"\{ 5 0 \% \}",
    r"\begin{array}{cc}1&2\\3\end{array}": r"\begin{array} 1 & 2 \\ 3 \end{array}",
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
    sound = 0
    for typed in mutations(list(EXAMPLES), pieces, 20_000):
        try:
            once = tokenise(typed)
        except LatexError:
            continue
        sound += 1
        assert tokenise(" ".join(once)) == once, typed
    assert sound > 5000
