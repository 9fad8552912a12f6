"""From tokens to MathML Core, which browsers typeset with no style sheet and Word takes as well.

It is well formed whatever the tokens are. A command that it does not know is shown as text.
"""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from html import escape
from typing import NamedTuple

from hmer_pll.hmer.latex import commands, signs
from hmer_pll.hmer.latex.commands import OPERATOR_NAMES, SCRIPTS, SIGNS, SIZES, named, table
from hmer_pll.hmer.latex.rendering.brackets import LARGE, PAIRS, with_tall_brackets
from hmer_pll.hmer.latex.tree import Bare, Node, Parser, Row

# ruff: disable[RUF001]
_SIGNS = signs.SIGNS | {"-": "−", "*": "∗", "'": "′"}
_ABOVE = table(
    "bar ¯ hat ^ widehat ^ tilde ~ widetilde ~ vec → dot ˙ ddot ¨ dddot ⋯ check ˇ breve ˘ acute ´ "
    "grave ` mathring ˚ overline ‾ overrightarrow → overleftarrow ← overleftrightarrow ↔ "
    "overbrace ⏞"
)
_ORDINARY = "∞∂∇∅∠□△%#$&_…⋯⋮⋱/."
# ruff: enable[RUF001]
_BELOW = table("underline _ underbrace ⏟ underrightarrow → underleftarrow ←")
_ARROWS = table("xrightarrow → xleftarrow ← xlongequal =")
_ALPHABETS = table(
    "mathbb DOUBLE-STRUCK mathcal SCRIPT mathscr SCRIPT mathfrak FRAKTUR mathbf BOLD "
    "boldsymbol BOLD_ITALIC mathsf SANS-SERIF mathtt MONOSPACE"
)
SPACES = table("! -0.17em , 0.17em : 0.22em > 0.22em ; 0.28em quad 1em qquad 2em")
_HEIGHTS = table("big 1.2em Big 1.8em bigg 2.4em Bigg 3em")
_CIRCLED = {str(number): sign for number, sign in enumerate("①②③④⑤⑥⑦⑧⑨⑩", 1)}
_MOST_RULES = 16  # under one more, which repeats them all
_RULE = {"height": "0.06em", "depth": "0", "mathbackground": "currentcolor"}
MATRICES = {"pmatrix": "()", "bmatrix": "[]", "Bmatrix": "{}", "vmatrix": "||", "Vmatrix": "‖‖"}
MATRICES |= {"cases": "{"}
_BRACKETS = {*PAIRS, *PAIRS.values()}
_WITH_LIMITS = LARGE | named("lim liminf limsup max min sup inf det gcd Pr underbrace overbrace")
_NAMESPACE = "http://www.w3.org/1998/Math/MathML"
_APPLIED = '<mo lspace="0" rspace="0.17em">&#x2061;</mo>'


class _Atom(NamedTuple):
    token: str  # that with which it began
    base: str
    scripts: dict[str, str]
    limits: bool = False

    def __str__(self) -> str:
        names = ("under", "over") if self.limits else ("sub", "sup")
        present = {
            n: self.scripts[s] for n, s in zip(names, "_^", strict=True) if s in self.scripts
        }
        whole = _tag(f"m{''.join(present)}", self.base, *present.values()) if present else self.base
        return whole + _APPLIED if self.token in OPERATOR_NAMES else whole


def to_mathml(tokens: Iterable[str], grow: bool = True) -> str:
    """The MathML of tokens. With `grow`, brackets grow around what is tall, as in `to_latex`."""
    row = Parser(list(tokens), matrices=True).formula()
    return _tag(
        "math", _row(with_tall_brackets(row) if grow else row), xmlns=_NAMESPACE, display="block"
    )


def _tag(name: str, *children: str, **attributes: str) -> str:
    written = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f"<{name}{written}>{''.join(children)}</{name}>"


def _row(row: Row) -> str:
    ahead, groups = row[::-1], [list[_Atom]()]
    while ahead:
        token, atoms = (node := ahead.pop()).token, groups[-1]
        if token in SCRIPTS:
            if not atoms or token in atoms[-1].scripts:
                atoms.append(_Atom("", _tag("mrow"), {}))
            atoms[-1].scripts[token] = _argument(*node.arguments)
            continue
        if token in commands.MODIFIERS:
            atoms[-1:] = [atom._replace(limits=token == r"\limits") for atom in atoms[-1:]]
            continue
        if token in SIZES and ahead:  # a bracket grows to the row that it is in
            size, token = token, ahead.pop().token
            base = _fence(token, size)
            if size == r"\left":
                groups.append([])
            elif size == r"\right" and groups[1:]:
                base = _tag("mrow", *map(str, groups.pop()), base)
        elif token in SIGNS and (not atoms or _wants_an_operand(atoms[-1])):
            base = _tag("mo", _SIGNS.get(token, token), form="prefix")
        elif token.isdecimal():
            while ahead and _continues_a_number(*(each.token for each in ahead[:-3:-1])):
                token += ahead.pop().token
            base = _tag("mn", token)
        else:
            base = _unit(node)
        groups[-1].append(_Atom(token, base, {}, token in _WITH_LIMITS))
    return _tag("mrow", *(str(atom) for atoms in groups for atom in atoms))


def _wants_an_operand(atom: _Atom) -> bool:
    ends_one = (*PAIRS.values(), "!", "'", r"\prime")
    return atom.base.startswith(("<mo ", "<mo>")) and atom.token not in ends_one


def _continues_a_number(token: str, following: str = "") -> bool:
    return token.isdecimal() or (token == "." and following.isdecimal())


def _argument(row: Row) -> str:
    return _tag("mrow", _unit(*row)) if isinstance(row, Bare) else _row(row)


def _unit(node: Node) -> str:
    token = node.token
    if node.cells:
        return _matrix(node)
    if not node.arguments:
        return _tag("mn", token) if token.isdecimal() else _symbol(token)
    inside = [each.token for each in node.arguments[0]]
    text = "".join(_SIGNS.get(each, each) for each in inside)
    if text.isalnum() and token in commands.STYLES:
        styled = (_in_alphabet(letter, _ALPHABETS.get(token, "")) for letter in text)
        return _tag("mi", *styled, mathvariant="normal")
    if token == r"\textcircled" and text in _CIRCLED:
        return _tag("mtext", _CIRCLED[text])
    option = "" if node.option is None else _row(node.option)
    return _command(token, option, *map(_argument, node.arguments))


def _command(token: str, option: str, first: str, second: str = "") -> str:
    if sign := _ABOVE.get(token) or _BELOW.get(token):
        place, kind = ("mover", "accent") if token in _ABOVE else ("munder", "accentunder")
        mark = {"stretchy": str(token.startswith((r"\over", r"\under", r"\wide"))).lower()}
        if token.endswith("line") and first.count("<mphantom>") < _MOST_RULES:
            # Few fonts stretch a bar. So a rule is painted, and the sign is left for Word.
            rule = _tag("mpadded", _tag("mphantom", first), **_RULE)
            first, mark["mathcolor"] = _tag(place, first, rule, **{kind: "true"}), "transparent"
        return _tag(place, first, _tag("mo", sign, **mark), **{kind: "true"})
    if token in _ARROWS:
        return _tag("munderover", _tag("mo", _ARROWS[token]), option or _tag("mrow"), first)
    match token[1:]:
        case "frac":
            return _tag("mfrac", first, second)
        case "binom":
            return _fenced("(", _tag("mfrac", first, second, linethickness="0"), ")")
        case "sqrt":
            return _tag("mroot", first, option) if option else _tag("msqrt", first)
        case "overset" | "stackrel":
            return _tag("mover", second, first)
        case "underset":
            return _tag("munder", second, first)
        case "tag" | "pmod":
            word = _symbol(r"\bmod") if token == r"\pmod" else ""
            return _tag("mrow", _symbol(commands.WIDE), _fenced("(", word + first, ")"))
        case "boxed" | "fbox":
            return _fenced("|", _command(r"\overline", "", _command(r"\underline", "", first)), "|")
        case "textcircled" | "cancel":  # a mark with no height, centred on the baseline
            sign = _tag("mn", "/" if token == r"\cancel" else "◯", mathsize="140%")
            centred = _tag("mpadded", sign, height="0", depth="0")
            return _tag("munder", _tag("mpadded", first, depth="0"), centred, accentunder="true")
    shown = "" if token == "{" or token in commands.STYLES else _symbol(token)
    return _tag("mrow", shown, first, second)


def _matrix(node: Node) -> str:
    rows = [_tag("mtr", *(_tag("mtd", _row(cell)) for cell in cells)) for cells in node.cells]
    brackets = MATRICES.get(node.token.removeprefix(commands.BEGIN).rstrip("}"), "")
    return _fenced(brackets[:1], _tag("mtable", *rows), brackets[1:])


def _fenced(left: str, inside: str, right: str) -> str:
    return _tag("mrow", _fence(left), inside, _fence(right)) if left else inside


def _fence(token: str, size: str = "") -> str:
    if token in (".", ""):
        return ""
    height = _HEIGHTS.get(size.rstrip("lrm"))
    fixed = {"minsize": height, "maxsize": height} if height else {}
    return _tag("mo", _text(token), stretchy="true", lspace="0", rspace="0", **fixed)


def _symbol(token: str) -> str:
    text = _text(token)
    if token in OPERATOR_NAMES:
        return _tag("mi", token[1:])
    if token in (*SPACES, commands.NO_BASE, r"\hline"):
        return _tag("mspace", width=SPACES.get(token, "0"))
    if token in (r"\bmod", r"\mod"):
        return _tag("mo", "mod", lspace="0.22em", rspace="0.22em")
    if token == r"\not":
        return _tag("mpadded", _tag("mtext", text), width="0", lspace="0.4em")
    if token in _BRACKETS:
        return _tag("mo", text, stretchy="false", lspace="0", rspace="0")
    if token == commands.PROSE or (token[1:] and token not in _SIGNS):
        return _tag("mtext", "…" if token == commands.PROSE else text)
    if text.isalpha() or _SIGNS.get(token, token) in _ORDINARY:
        upright = text.isupper() and token in _SIGNS
        return _tag("mi", text, **({"mathvariant": "normal"} if upright else {}))
    return _tag("mo", text, **({"stretchy": "false"} if "arrow" in token else {}))


def _text(token: str) -> str:
    return escape("".join(sign if sign.isprintable() else "�" for sign in _SIGNS.get(token, token)))


def _in_alphabet(letter: str, alphabet: str) -> str:
    """The letter in an alphabet, of which Unicode has some outside its mathematical block."""
    own = re.sub("LATIN |GREEK |LETTER ", "", unicodedata.name(letter, ""))
    name = f"{alphabet.replace('_', ' ')} {own}"
    for whole in (f"MATHEMATICAL {name}", name, name.replace("FRAKTUR", "BLACK-LETTER")):
        with suppress(KeyError):
            return unicodedata.lookup(whole)
    return letter
