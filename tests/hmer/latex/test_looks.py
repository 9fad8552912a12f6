import pytest

from hmer_pll.hmer.latex.looks import look
from hmer_pll.hmer.latex.normal_form.normalising import tokenise


@pytest.mark.parametrize(
    ("typed", "normal", "seen"),
    [
        (r"\mathbf{v}+v", r"\mathbf { v } + v", ""),
        (r"{\bf Ab\alpha}c", r"\mathbf { A } \mathbf { b } \alpha c", ""),
        (r"\bm{\hat x}", r"\hat { \boldsymbol { x } }", r"\hat { \mathbf { x } }"),
        (r"1\quad 2", r"1 \quad 2", "1 2"),
        (r"x=1\ y=2,\qquad z\,w\quad", r"x = 1 \; y = 2 , z w", "x = 1 y = 2 , z w"),
        ("2{}^{14}C", "2 {} ^ { 1 4 } C", "2 ^ { 1 4 } C"),
        ("R^a{}_b{}^c", "R ^ { a } {} _ { b } {} ^ { c }", "R _ { b } ^ { a c }"),
        (
            r"\begin{array}{c|l}1&2\\\end{array}",
            r"\begin{array}{c|l} 1 & 2 \\ \end{array}",
            r"\begin{matrix} 1 & 2 \end{matrix}",
        ),
        (r"\operatorname*{argmax}\mathrm{tr}\mathrm{d}", r"\arg \max \mathrm { t r } d", ""),
        (r"x\text{ if }y", r"x \; \mathrm { i f } \; y", r"x \mathrm { i f } y"),
        (r"\text{…}x\tag{1.2}", r"\text x \tag { 1 . 2 }", ""),
        (r"\left<\bar x\right>", r"\langle \bar { x } \rangle", r"\langle \overline { x } \rangle"),
        (r"\epsilon^*...", r"\epsilon ^ { * } . . .", r"\varepsilon ^ { \ast } \ldots"),
    ],
)
def test_the_normal_form_keeps_the_meaning_and_the_look_keeps_the_ink(typed, normal, seen):
    assert " ".join(tokens := tokenise(typed)) == normal
    assert tokenise(normal) == tokens
    assert " ".join(look(tokens)) == (seen or normal)
