import pytest

from hmer_pll.hmer.latex.rendering.typesetting import typeset
from hmer_pll.hmer.latex.tree import LatexError, Malformed


@pytest.mark.parametrize(
    ("latex", "fault"),
    [
        (r"2\timesy", r"unknown command \timesy"),
        (r"\frc{1}{2}", r"unknown command \frc"),
        (r"\oneof{x|y", r"unknown command \oneof"),
        (r"\left( x", r"\left with no \right"),
        (r"{\left( x}\right)", r"\left with no \right"),
        (r"x\right)", "closes nothing"),
        (r"\left x\right)", "no bracket"),
        (r"\frac{1}", "lacks an argument"),
        ("x^", "lacks an argument"),
        ("x^a_i^b", "second ^"),
        ("a & b", "outside a table"),
        ("50%", "bare %"),
        (r"\begin{matrix}x\end{array}", "never closed"),
        (r"\begin{array}1\end{array}", "no columns"),
    ],
)
def test_what_would_not_compile_is_a_fault(latex, fault):
    with pytest.raises(Malformed) as raised:
        typeset(latex)
    assert fault in str(raised.value)


@pytest.mark.parametrize(("opening", "closing"), [(r"\begin{matrix}", r"\end{matrix}"), "{}"])
def test_deep_nesting_is_refused(opening, closing):
    with pytest.raises(LatexError, match="nested"):
        typeset(opening * 250 + "x" + closing * 250)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (r"\mathrm{d}x", "dx"),
        (r"1\,2", "12"),
        (r"a,\quad b", "a,b"),
        (r"\left(\frac ab\right)", r"(\frac ab)"),
        (r"\begin{pmatrix}1\end{pmatrix}", r"(\begin{matrix}1\end{matrix})"),
        (r"\int\limits_0", r"\int_0"),
    ],
)
def test_what_compiles_differently_is_shown_differently(one, other):
    assert typeset(one) != typeset(other)
