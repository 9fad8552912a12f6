"""The tokens that synthesis writes, and where each stands on the line.

Lengths are in digit heights, and y points down from the baseline.
"""

import string

from hmer_pll.hmer.data.vocabulary import MARKERS, SOS, STRUCTURE


def _commands(names: str) -> list[str]:
    return [f"\\{name}" for name in names.split()]


# A symbol outside the vocabulary is labelled with the one token that no reading may hold. What a
# model gives to that token is then missing from every reading's probability.
UNKNOWN = MARKERS[SOS]

DIGITS = list(string.digits)
LATIN = list(string.ascii_letters)
GREEK = _commands(
    "alpha beta gamma delta varepsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau phi "
    "varphi chi psi omega Gamma Delta Theta Lambda Xi Phi Psi Omega"
)
FUNCTIONS = _commands(
    "sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh log lg ln exp lim max min sup inf "
    "det gcd"
)
OPERATORS = [
    *"+-",
    *_commands("times div pm mp cdot ast cup cap setminus wedge vee oplus otimes"),
]
RELATIONS = [
    *"=<>:",
    *_commands(
        "leq geq neq approx equiv sim simeq cong propto ll gg in notin subset subseteq subsetneq "
        "supset supseteq bot parallel rightarrow leftarrow leftrightarrow Rightarrow Leftarrow "
        "Leftrightarrow mapsto rightleftharpoons"
    ),
]
LARGE = _commands("sum prod int iint oint")
BRACKETS = {
    "(": ")",
    "[": "]",
    "|": "|",
    r"\{": r"\}",
    r"\langle": r"\rangle",
    r"\lfloor": r"\rfloor",
    r"\lceil": r"\rceil",
}
SIGNS = [
    *"/.,;!?",
    *_commands(
        "% prime circ infty partial nabla hbar ell angle odot square emptyset forall exists neg "
        "because therefore uparrow downarrow ldots cdots vdots ddots"
    ),
]
ACCENTS = _commands("overline overrightarrow hat tilde dot ddot")
BEGIN, END, ROW, COLUMN = r"\begin{matrix}", r"\end{matrix}", r"\\", "&"
TOKENS = [
    *MARKERS,
    *(*DIGITS, *LATIN, *GREEK, *FUNCTIONS, *OPERATORS, *RELATIONS, *LARGE, *SIGNS, *ACCENTS),
    *dict.fromkeys([*BRACKETS, *BRACKETS.values()]),
    *_commands("frac sqrt textcircled mathbb xrightarrow"),
    *(BEGIN, END, ROW, COLUMN, *STRUCTURE),
]

X_HEIGHT = 0.68
_BANDS = {
    (-X_HEIGHT, 0.0): r"a c e m n o r s u v w x z \alpha \varepsilon \kappa \nu \pi \sigma \tau "
    r"\omega \cos",
    (-X_HEIGHT, 0.4): r"g p q y \gamma \eta \mu \rho \varphi \chi",
    (-0.95, 0.38): r"j",
    (-1.05, 0.3): r"f \beta \zeta \xi \phi \psi \log",
    (-1.12, 0.15): r"( ) [ ] \{ \} | / \langle \rangle \lfloor \rfloor \lceil \rceil \setminus "
    r"\uparrow \downarrow",
    (-1.5, 0.55): r"\int \iint \oint",
    (-1.25, 0.3): r"\sum \prod",
    (-0.12, 0.25): ",",
    (-0.65, 0.25): ";",
    (-0.7, -0.05): ":",
    (-0.9, -0.1): r"\prime",
    (-0.85, 0.0): r"\angle \bot \parallel \odot \square \vdots \ddots",
}
_BAND = {token: band for band, tokens in _BANDS.items() for token in tokens.split()}
_LENGTHS = {
    0.07: r". \cdot",
    0.55: r"\circ \ast",
    0.62: r"- + = \times \neg",
    0.72: r"< > \div \sim \in \cup \cap \wedge \vee \because \therefore",
    1.05: r"\ldots \cdots \infty \propto \ll \gg",
    1.25: r"\rightarrow \leftarrow \leftrightarrow \Rightarrow \Leftarrow \Leftrightarrow \mapsto "
    r"\rightleftharpoons",
}
_LENGTH = {token: length for length, tokens in _LENGTHS.items() for token in tokens.split()}


def band(token: str) -> tuple[float, float]:
    """The top and bottom of a symbol that is sized by its height."""
    return _BAND.get(token, (-1.0, 0.0))


def length(token: str) -> float | None:
    """The longer side of a symbol that is sized by its length, as flat ones must be."""
    if token in _BAND:
        return None
    return _LENGTH.get(token, 0.85 if token in OPERATORS or token in RELATIONS else None)


# Detexify's names for what is written alike.
SYNONYMS = {
    synonym: token
    for token, synonyms in {
        r"\Delta": "triangle bigtriangleup vartriangle",
        r"\nabla": "triangledown bigtriangledown",
        r"\theta": "vartheta",
        r"\rho": "varrho",
        r"\sum": "Sigma",
        r"\prod": "Pi",
        r"\leq": "leqslant",
        r"\geq": "geqslant",
        r"\bot": "perp",
        r"\parallel": "| shortparallel",
        r"\emptyset": "varnothing",
        r"\cup": "bigcup",
        r"\cap": "bigcap",
        r"\vee": "bigvee",
        r"\wedge": "bigwedge",
        r"\oplus": "bigoplus",
        r"\otimes": "bigotimes",
        r"\odot": "bigodot",
        r"\circ": "bigcirc",
        r"\setminus": "backslash smallsetminus",
        r"\subsetneq": "varsubsetneq subsetneqq",
        r"\sim": "thicksim backsim",
        r"\approx": "thickapprox",
        r"\propto": "varpropto",
        r"\hbar": "hslash",
        r"\cdots": "dotsb dots",
        r"\ldots": "dotsc mathellipsis",
        r"\rightarrow": "longrightarrow",
        r"\leftrightarrow": "longleftrightarrow",
        r"\Rightarrow": "Longrightarrow",
        r"\Leftarrow": "Longleftarrow",
        r"\Leftrightarrow": "Longleftrightarrow",
        r"\mapsto": "longmapsto",
        r"\rightleftharpoons": "rightleftarrows",
    }.items()
    for synonym in _commands(synonyms)
}
# Those of Detexify's other symbols that are written as `UNKNOWN`. They look like none of ours.
# The rest are never trained on, so that they can measure the confidence on unknown symbols.
STRANGERS = frozenset(
    _commands(
        "# & Bumpeq Cap Game Im P Re Rrightarrow Subset Uparrow Vdash aleph amalg asymp barwedge "
        "between bigstar blacksquare blacktriangle boxplus boxtimes circlearrowleft circledR "
        "circledast clubsuit curlyvee curvearrowright ddagger diamondsuit divideontimes doteq "
        "eth flat gtrless heartsuit hookrightarrow leftrightsquigarrow lessdot lesssim "
        "looparrowright ltimes maltese mathsterling measuredangle mho models multimap nRightarrow "
        "natural ncong nearrow nexists nleq nsubseteq pitchfork preceq rightarrowtail "
        "rightrightarrows rightthreetimes sqsubseteq succsim swarrow trianglelefteq triangleq "
        "twoheadrightarrow uplus veebar wp"
    )
)
