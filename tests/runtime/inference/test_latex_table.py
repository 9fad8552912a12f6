"""The review page's script against our own typesetter, so that neither drifts from the other."""

import random
import re
from html import unescape

from hmer_pll.core.errors import InputError
from hmer_pll.core.review import page
from hmer_pll.hmer.latex.normal_form.meaning import KNOWN
from hmer_pll.hmer.latex.normal_form.normalising import LEXEME
from hmer_pll.hmer.latex.rendering.typesetting import typeset
from hmer_pll.runtime.inference.latex_table import latex_table

TYPED = [
    r"\frac{-b\pm\sqrt{b^2-4ac}}{2a}",
    r"\sum_{i=1}^n x_i^2 \le \int\limits_0^\infty f(t)\,dt",
    r"\left(\frac12\right]^{3} + \bigl| x \bigr|",
    r"\sqrt[3]{x+1} = {a \over b} \cdot \binom nk",
    r"\begin{cases} x & y>0 \\ 0 & \text{else} \end{cases}",
    r"\left[\begin{array}{cc} 1 & 2 \\ 3 & 4 \end{array}\right.",
    r"\lim_{x\to0} \sin x \\ \overline{AB} \perp \vec v",
    r"f'(x) + g''_1 \in \mathbb{R}, 5\%",
    r"$x² × √12 ≤ ½ π$",
    r"\mathbf{v} + {\bf w} \xrightarrow[a]{b} \{ \mathrm{d} \}",
]
SLIPS = [*"{}^_&%$[", r"\\", r"\frac", r"\left", r"\right", r"\frc", r"\end{cases}", r"\over"]
JUDGE = """
return ([table, texts]) => texts.map((text) => {
    const {shown, fault} = formulaLanguage(table).judge(text);
    return fault ? "" : shown.outerHTML;
});"""


def look(mathml):
    """Its symbols and its two-dimensional parts, in any order. A fault has none."""
    symbols = unescape(re.sub("<.*?>", "", mathml)).replace("\N{FUNCTION APPLICATION}", "")
    return sorted(symbols and [*symbols, *re.findall("<(mfrac|msqrt|mroot)", mathml)])


def pythons(text):
    try:
        return typeset(text)
    except InputError:
        return ""


def disagreements(browser, texts):
    script = "".join(page._modules(page._BROWSER / "formulas.js").values()).replace("export ", "")
    with browser.new_page() as tab:
        judge = f"(given) => (() => {{{script}{JUDGE}}})()(given)"
        scripts = tab.evaluate(judge, [latex_table(), texts])
    looks = zip(texts, map(look, scripts), (look(pythons(text)) for text in texts), strict=True)
    return {text: ("".join(one), "".join(other)) for text, one, other in looks if one != other}


def test_both_find_a_fault_or_show_the_same(browser):
    assert all(map(pythons, TYPED))
    rng, slips = random.Random(0), []
    for text in TYPED * 60:
        lexemes = LEXEME.findall(text)
        at = rng.randrange(len(lexemes))
        lexemes[at : at + rng.randrange(2)] = rng.choice([[], [rng.choice(SLIPS)]])
        slips.append(" ".join(lexemes))
    assert 200 < sum(not pythons(text) for text in slips) < 500
    commands = [use for word in sorted(KNOWN) for use in (f"{{a {word}{{b}}{{c}}}}", f"({word} )")]
    assert disagreements(browser, [*TYPED, *commands, *slips]) == {}
