"""The less usual ways to type a formula, brought to the usual ones before it is parsed."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from hmer_pll.hmer.latex import characters, commands
from hmer_pll.hmer.latex.commands import named
from hmer_pll.hmer.latex.oneof import Tokens

_PRIME = r"\prime"
_SAME = {
    spelling: tuple(usual.split())
    for usual, spellings in {
        "^": r"\sp",
        "_": r"\sb",
        ":": r"\colon",
        r"\|": r"\Vert \lVert \rVert",
        r"\vee": r"\lor",
        r"\wedge": r"\land",
        r"\neg": r"\lnot",
        r"\ldots": r"\dotsc \dotso \textellipsis",
        r"\cdots": r"\dotsb \dotsm \dotsi",
        r"\cdot": r"\cdotp",
        r"\\": r"\cr \newline",
        r"\mathbb": r"\Bbb \mathds",
        r"\mathfrak": r"\frak",
        r"\mathrm": r"\textsf \texttt \textnormal \textup \emph \pmb \mathord \ensuremath",
        r"^ { \circ }": r"\degree \textdegree",
        r"\,": r"\negthinspace \negmedspace \negthickspace \mathstrut \strut \boldmath \notag "
        r"\allowbreak \hfill \tiny \scriptsize \footnotesize \small \normalsize \large \Large "
        r"\LARGE \huge \Huge",
    }.items()
    for spelling in spellings.split()
}
_SAME |= {
    f"\\{side}{{{name}{star}}}": (r"\,",)
    for side in ("begin", "end")
    for name in ("equation", "displaymath", "math")
    for star in ("", "*")
}
# A matrix's brackets are ink, and are tokens as any others are.
for _name, (_opening, _closing) in {
    "cases": (r"\{", r"\,"),
    "pmatrix": ("(", ")"),
    "bmatrix": ("[", "]"),
    "Bmatrix": (r"\{", r"\}"),
    "vmatrix": ("|", "|"),
    "Vmatrix": (r"\|", r"\|"),
    "smallmatrix": (r"\,", r"\,"),
}.items():
    _SAME[rf"\begin{{{_name}}}"] = (_opening, r"\begin{matrix}")
    _SAME[rf"\end{{{_name}}}"] = (r"\end{matrix}", _closing)

_SWITCHES = {r"\cal": r"\mathcal", r"\scr": r"\mathscr", r"\rm": r"\mathrm"}
_STARRED = named("operatorname hspace vspace")
_NEGATED = {"=": r"\neq", r"\in": r"\notin"}
_ENVIRONMENT = re.compile(r"(?<!\\)((?:\\\\)*+\\(?:begin|end))\s*+\{([a-zA-Z\s]++\*?)\s*+\}")

# Those that people run into the next letter, as in \ltw, \pir and \angleABC.
_RUN_ON = characters.NAMES | commands.FUNCTIONS | commands.ONE_ARGUMENT | named("lt gt le ge ne to")
STANDARD = frozenset().union(
    _RUN_ON,
    _SAME,
    _SWITCHES,
    commands.SYNONYMS,
    commands.SIZES,
    commands.INKLESS,
    commands.NO_TOKENS,
    commands.TWO_ARGUMENTS,
)
# Most would otherwise be taken for one of `_RUN_ON` and a letter or two.
KNOWN = STANDARD | (
    named(
        "begin end oneof not prime sup inf perp varnothing "
        "top coth sech csch sinc cosec cotg logit expm leqq geqq lneq gneq lneqq lll ggg llap less "
        "approxeq circeq triangleq doteq veeeq wedgeq subsetneqq subseteqq supseteqq intop ointop "
        "ind inv num mult minus next len let etal vect hatch alphaup betaup muup piup phiup"
    )
)


def with_whole_names(latex: str) -> str:
    r"""Close the spaces in `\begin {matrix}`, so that it is one lexeme too."""
    if "\\begin" not in latex and "\\end" not in latex:
        return latex
    return _ENVIRONMENT.sub(lambda found: f"{found[1]}{{{''.join(found[2].split())}}}", latex)


def respelt(lexemes: Sequence[str], kept: frozenset[str]) -> Iterator[str]:
    switches: list[int] = []  # for each open group, how many switches reach to its end
    for at, lexeme in enumerate(lexemes):
        previous = lexemes[at - 1] if at else ""
        if lexeme == "{":
            switches.append(0)
        elif lexeme == "}" and switches:
            yield from "}" * switches.pop()
        if lexeme == "*" and previous in _STARRED:
            continue
        if lexeme in kept or lexeme[0] != "\\":
            yield lexeme
        elif lexeme in _SWITCHES:
            # People also write \cal{L} and \cal L, and mean that letter alone.
            if previous == "{" and switches and lexemes[at + 1 : at + 2] != ["{"]:
                switches[-1] += 1
                yield from (_SWITCHES[lexeme], "{")
            elif lexeme not in commands.INKLESS:
                yield _SWITCHES[lexeme]
        else:
            yield from _SAME.get(lexeme) or _apart(lexeme)


@lru_cache(maxsize=4096)
def _apart(command: str) -> Tokens:
    """Split an unknown command into a known one and a letter or two, or a figure's name."""
    if command in KNOWN or not command[1:].isalpha():
        return (command,)
    for end in range(min(len(command) - 1, 20), 2, -1):
        name, letters = command[:end], command[end:]
        if name in _RUN_ON and (len(letters) <= 2 or (letters.isupper() and len(letters) <= 4)):
            return (name, *letters)
    return (command,)


def with_primes(lexemes: list[str], kept: frozenset[str]) -> list[str]:
    r"""Spell `f'`, `f^'` and `f^{'}` as `f^{\prime}`, and `f'^2` as `f^{\prime 2}`, like TeX."""
    if "'" not in lexemes:
        return lexemes
    done: list[str] = []
    ahead = lexemes[::-1]
    while ahead:
        if ahead[-1] != "'":
            done.append(ahead.pop())
            continue
        count = 0
        while ahead and ahead[-1] == "'":
            count += len(ahead.pop())
        if not done or done[-2:] == ["^", "{"] or done[-1] == _PRIME:
            done += ["'" if "'" in kept else _PRIME] * count
        elif done[-1] in ("^", "_"):
            done += ["{", *[_PRIME] * count, "}"]
        else:
            done += ["^", "{", *[_PRIME] * count]
            if ahead[-2:] == ["{", "^"]:
                del ahead[-2:]
            elif len(ahead) > 1 and ahead[-1] == "^" and ahead[-2].isalnum():
                done += [ahead[-2], "}"]
                del ahead[-2:]
            else:
                done.append("}")
    return done


def with_negations(tokens: Tokens) -> Tokens:
    r"""Spell `\not =` as `\neq`, and `\not \in` as `\notin`."""
    if r"\not" not in tokens:
        return tokens
    done: list[str] = []
    for token in tokens:
        if done[-1:] == [r"\not"] and token in _NEGATED:
            done[-1] = _NEGATED[token]
        else:
            done.append(token)
    return tuple(done)
