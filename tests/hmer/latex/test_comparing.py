import pytest

from hmer_pll.hmer.latex.comparing import as_read, in_style_of, writable
from hmer_pll.hmer.latex.normal_form.normalising import tokenise

KNOWN = frozenset([*"abcdgmrvxy12+=|{}^_", *tokenise(r"\ast\varepsilon\parallel\sum\tau")])
KNOWN |= {r"\overline", r"\overrightarrow", r"\mathbb"}


def is_right(label, reading, known=KNOWN, literal=False):
    read = tuple(reading.split())
    return as_read(tokenise(label), read, known | set(read), literal) == read


@pytest.mark.parametrize(
    ("label", "reading"),
    [
        (r"\tau^*", r"\tau ^ { \ast }"),
        (r"\bar x+\vec v", r"\overline { x } + \overrightarrow { v }"),
        (r"\overline{x}", r"\bar { x }"),
        (r"\oneof{\epsilon|c}", r"\varepsilon"),
        (r"\|x\|", r"\parallel x \parallel"),
        (r"\|x\|", "| | x | |"),
        (r"\mathbf{v}\mathcal{L}\quad 2{}^1", "v L 2 ^ { 1 }"),
        ("cm", r"\mathrm { c m }"),
        (r"\Sigma\arg x", r"\sum a r g x"),
        ("x_1^2", "x ^ { 2 } _ { 1 }"),
        (r"\begin{array}{l}x\\\end{array}", r"\begin{matrix} x \end{matrix}"),
        (r"\begin{aligned}x&=1\end{aligned}", r"\begin{matrix} x = 1 \end{matrix}"),
        (r"x\qquad(1)", r"x \tag { 1 }"),
    ],
)
def test_spellings_of_one_look_are_equal(label, reading):
    assert is_right(label, reading)


@pytest.mark.parametrize(
    ("label", "reading"),
    [
        (r"\mathbb{R}", "R"),
        ("v", r"\mathbf { v }"),
        (r"\bar x", "x"),
        (r"\sum+\Sigma", r"\Sigma + \sum"),
        (r"\frac{a}{b}", r"\frac { a } { b"),
        ("x^2", "x _ { 2 }"),
    ],
)
def test_what_looks_different_differs(label, reading):
    assert not is_right(label, reading)


def test_a_benchmarks_spelling_counts_only_if_the_model_can_write_it():
    assert is_right(r"\bar x", r"\overline { x }", literal=True)
    assert not is_right(r"\bar x", r"\overline { x }", KNOWN | {r"\bar"}, literal=True)


def test_a_misreading_is_not_charged_for_its_spelling():
    reading = (r"\vert", "y")
    assert as_read(("|", "x"), reading, KNOWN | {r"\vert"}) == (r"\vert", "x")


def test_only_what_a_vocabulary_lacks_is_dropped():
    label = tokenise(r"\mathbb{R}\mathbf{\bar v}\aleph")
    assert writable(label, KNOWN) == tokenise(r"\mathbb{R}\overline{v}\aleph")


@pytest.mark.parametrize(
    ("label", "corrected", "styled"),
    [
        (r"\mathbf{v}+\bar x\quad 1", r"v+\overline{x}2", r"\mathbf{v}+\bar x\quad 2"),
        (r"\mathbf{v}+1", "y+1", r"\mathbf{y}+1"),
        ("a^2+1", "a+1", "a+1"),
    ],
)
def test_a_correction_keeps_the_labels_style(label, corrected, styled):
    assert in_style_of(tokenise(label), tokenise(corrected), KNOWN) == tokenise(styled)
