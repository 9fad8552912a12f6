"""What LaTeX's commands do to a formula's ink.

Stored runs read their labels by the tables down to `SYNONYMS`, which therefore must not change.
"""

from hmer_pll.hmer.latex.oneof import BRACES, candidates_of

BEGIN, END, ROW, COLUMN, ARRAY = r"\begin{", r"\end{", r"\\", "&", r"\begin{array}"
SCRIPTS = ("^", "_")
SIGNS = ("+", "-", r"\pm", r"\mp")
MODIFIERS = (r"\limits", r"\nolimits")


def named(names: str) -> frozenset[str]:
    return frozenset(f"\\{name}" for name in names.split())


def table(entries: str) -> dict[str, str]:
    """A table from pairs of words, of which the first is a command's name."""
    words = entries.split()
    return {f"\\{name}": value for name, value in zip(words[::2], words[1::2], strict=True)}


SIZES = named("left right middle") | {
    f"\\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r", "m")
}
INKLESS = {"$", "~"} | named(
    "( ) [ ] ! , : ; > quad qquad enspace thinspace medspace thickspace space limits nolimits "
    "displaystyle textstyle scriptstyle scriptscriptstyle rm it bf sf tt nonumber"
)
INKLESS_WITH_ARGUMENT = named("hspace vspace phantom hphantom vphantom color textcolor label")
# Handwriting does not show these faces, so their argument stands for itself.
FACES = named(
    "mathrm mbox hbox text textrm textit textbf mathit mathbf mathsf mathtt mathnormal boldsymbol "
    "bm operatorname mathop mathrel mathbin"
)
FUNCTIONS = named(
    "sin cos tan cot sec csc sinh cosh tanh arcsin arccos arctan log lg ln exp lim max min det gcd"
)
ONE_ARGUMENT = {*SCRIPTS} | named(
    "sqrt overline underline bar hat widehat tilde widetilde vec dot ddot check breve acute grave "
    "overrightarrow overleftarrow overleftrightarrow overbrace underbrace mathbb mathcal mathfrak "
    "mathscr boxed textcircled cancel pmod xrightarrow xleftarrow xlongequal"
)
TWO_ARGUMENTS = named("frac binom overset underset stackrel")
OPTIONAL_ARGUMENT = named("sqrt xrightarrow xleftarrow xlongequal")
INFIX = {r"\over": r"\frac", r"\choose": r"\binom"}
NO_TOKENS = BRACES | FACES | INKLESS_WITH_ARGUMENT | set(INFIX)
SYNONYMS = {
    synonym: name
    for name, synonyms in {
        "<": r"\lt",
        ">": r"\gt",
        "[": r"\lbrack",
        "]": r"\rbrack",
        "|": r"\vert \lvert \rvert \mid",
        "-": "−",
        r"\{": r"\lbrace",
        r"\}": r"\rbrace",
        r"\%": "%",
        r"\leq": r"\le ≤",
        r"\geq": r"\ge ≥",
        r"\neq": r"\ne ≠",
        r"\times": "×",
        r"\div": "÷",
        r"\pm": "±",
        r"\cdot": "·",
        r"\rightarrow": r"\to →",
        r"\leftarrow": r"\gets",
        r"\ldots": r"\dots …",
        r"\frac": r"\dfrac \tfrac \cfrac",
        r"\binom": r"\dbinom \tbinom",
    }.items()
    for synonym in synonyms.split()
}

UPRIGHT, PROSE = r"\mathrm", r"\text"  # with no argument, it stands for words that were not read
MATRIX, STACK, TAG = r"\begin{matrix}", r"\substack", r"\tag"
WIDE, NARROW, NO_BASE = GAPS = r"\quad", r"\;", "{}"
STYLES = named("mathrm mathbf boldsymbol mathcal mathscr mathbb mathfrak mathsf mathtt")
OPERATOR_NAMES = FUNCTIONS | named("arg coth deg dim hom inf ker liminf limsup Pr sup")
# These have their argument in the styled form alone.
LATER_ARGUMENT = (STYLES - ONE_ARGUMENT) | named(
    "tag substack fbox mathring dddot underrightarrow underleftarrow"
)


def end_of(begin: str) -> str:
    r"""The token that ends an environment. Its first may have columns: `\begin{array}{cc}`."""
    return f"{END}{begin.removeprefix(BEGIN).partition('}')[0]}}}"


def argument_count(token: str) -> int:
    """How many arguments a token takes in braces. A typed set's candidates all take as many."""
    token = candidates_of(token)[0]
    return 2 if token in TWO_ARGUMENTS else int(token in ONE_ARGUMENT or token in LATER_ARGUMENT)
