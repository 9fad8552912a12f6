import random
import re
from xml.etree import ElementTree

import pytest

from hmer_pll.hmer.data.synthesis.symbols import TOKENS
from hmer_pll.hmer.latex.normal_form.normalising import tokenise
from hmer_pll.hmer.latex.rendering.mathml import to_mathml

CHILDREN = {"msubsup": 3, "munderover": 3}
CHILDREN |= dict.fromkeys(["mfrac", "mroot", "msub", "msup", "munder", "mover"], 2)


def outline(element):
    """A row is its children side by side, and anything else is `tag(child, child)`."""
    name, children = element.tag.partition("}")[2], [outline(child) for child in element]
    assert len(children) == CHILDREN.get(name, len(children))
    if name in ("math", "mrow", "mtd"):
        return " ".join(children)
    return f"{name}({', '.join(children)})" if children else element.text or ""


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"\frac{12.5}{a} < 10^2", "mfrac(12.5, a) < msup(10, 2)"),
        (r"\sqrt[3]{x_i^2} \sqrt{\pi}", "mroot(msubsup(x, i, 2), 3) msqrt(π)"),
        (r"\sum_{i=1}^n \int_0^\infty", "munderover(∑, i = 1, n) msubsup(∫, 0, ∞)"),
        (r"\lim_{x \to 0} \log_2 x", "munder(lim, x → 0) \u2061 msub(log, 2) \u2061 x"),
        (r"\left\{\begin{matrix}a & b \\ c\end{matrix}\right.", "{ mtable(mtr(a, b), mtr(c))"),
        (r"\mathbb{R} \hat{x} \Omega", "\u211d mover(x, ^) Ω"),
        (r"\bowtie\bow 1.", r"⋈ \bow 1 ."),
    ],
)
def test_structure(latex, expected):
    assert outline(ElementTree.fromstring(to_mathml(tokenise(latex)))) == expected


def test_only_brackets_around_what_is_tall_grow():
    mathml = to_mathml(tokenise(r"(a) (\frac{a}{b}) \left[\begin{matrix}1\end{matrix}\right]"))
    assert re.findall(r'stretchy="true"[^>]*>(.)', mathml) == [*"()[]"]


def test_each_of_the_bundled_readers_tokens_has_a_sign():
    shown_as_text = [token for token in TOKENS[2:] if "mtext" in to_mathml([token])]
    assert shown_as_text == [r"\not", r"\text"]  # a stroke, and words that were not read


def test_any_tokens_give_sound_mathml_that_keeps_every_symbol():
    rng = random.Random(0)
    words = [*"{}{}^_[]&(z2<", r"\\", r"\frac", r"\sqrt", r"\begin{matrix}", r"\end{matrix}"]
    words += ["<script>", "\x00", r"\sum"]
    for _ in range(2000):
        tokens = rng.choices(words, k=rng.randrange(14))
        root = ElementTree.fromstring(to_mathml(tokens))
        outline(root)
        text = "".join(root.itertext())
        for symbol in ("z", "2", "<script>"):
            assert text.count(symbol) == tokens.count(symbol), tokens


def test_only_mathml_core_is_written_and_a_bar_needs_no_font():
    core = {*CHILDREN, "math", "mrow", "mi", "mn", "mo", "mpadded", "mphantom", "mtext"}
    latex = r"\overline{AB}\underline{x}\textcircled{1}\textcircled{25}\boxed{x}\cancel{y}"
    root = ElementTree.fromstring(to_mathml(tokenise(latex)))
    assert {element.tag.partition("}")[2] for element in root.iter()} <= core
    assert {"①", "◯"} <= set(root.itertext())
    assert "".join(root.find(".//*[@mathbackground]").itertext()) == "AB"


@pytest.mark.parametrize("opening", ["{", r"\begin{matrix}", r"\sqrt [", r"\overline {"])
def test_what_a_model_nests_without_end_is_still_shown(opening):
    assert "<mi>z</mi>" in to_mathml([*opening.split() * 250, "z"])
