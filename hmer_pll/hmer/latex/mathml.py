"""From tokens to presentation MathML, which browsers typeset and Word takes as an equation.

It is well formed whatever the tokens are. A command that it does not know is shown as text.
"""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from html import escape
from itertools import takewhile
from typing import NamedTuple

from hmer_pll.hmer.latex.commands import BEGIN, FUNCTIONS, MODIFIERS, SCRIPTS, SIGNS, named
from hmer_pll.hmer.latex.tree import Bare, Node, Parser, Row


def _table(entries: str) -> dict[str, str]:
    words = entries.split()
    return {f"\\{name}": sign for name, sign in zip(words[::2], words[1::2], strict=True)}


# ruff: disable[RUF001]
_LETTERS = _table(
    "epsilon ϵ varepsilon ε phi ϕ varphi φ vartheta ϑ varrho ϱ varsigma ς lambda λ Lambda Λ "
    "infty ∞ partial ∂ nabla ∇ hbar ℏ ell ℓ emptyset ∅ varnothing ∅ aleph ℵ angle ∠ square □ "
    "triangle △ % % # # $ $ & & _ _ ldots … cdots ⋯ vdots ⋮ ddots ⋱"
) | {"/": "/", ".": "."}
_OPERATORS = _table(
    "times × div ÷ pm ± mp ∓ cdot ⋅ ast ∗ star ⋆ bullet ∙ circ ∘ cup ∪ cap ∩ setminus ∖ "
    "backslash ∖ wedge ∧ vee ∨ land ∧ lor ∨ oplus ⊕ otimes ⊗ odot ⊙ leq ≤ geq ≥ leqslant ⩽ "
    "geqslant ⩾ neq ≠ approx ≈ equiv ≡ sim ∼ simeq ≃ cong ≅ propto ∝ ll ≪ gg ≫ in ∈ notin ∉ ni ∋ "
    "subset ⊂ subseteq ⊆ subsetneq ⊊ supset ⊃ supseteq ⊇ bot ⊥ perp ⊥ top ⊤ parallel ∥ "
    "rightarrow → leftarrow ← leftrightarrow ↔ Rightarrow ⇒ Leftarrow ⇐ Leftrightarrow ⇔ "
    "longrightarrow ⟶ implies ⟹ iff ⟺ mapsto ↦ rightleftharpoons ⇌ uparrow ↑ downarrow ↓ "
    "prime ′ forall ∀ exists ∃ neg ¬ because ∵ therefore ∴ sum ∑ prod ∏ bigcup ⋃ bigcap ⋂ "
    "int ∫ iint ∬ iiint ∭ oint ∮"
) | {"-": "−", "*": "∗", "'": "′"}
_ABOVE = _table(
    "bar ¯ hat ^ widehat ^ tilde ~ widetilde ~ vec → dot ˙ ddot ¨ check ˇ breve ˘ "
    "acute ´ grave ` overrightarrow → overleftarrow ← overleftrightarrow ↔ overbrace ⏞"
)
# ruff: enable[RUF001]
_BELOW = _table("underbrace ⏟")
_AROUND = _table(
    "overline top underline bottom textcircled circle boxed box cancel updiagonalstrike"
)
_ARROWS = _table("xrightarrow → xleftarrow ← xlongequal =")
_OPENING = _table("{ { langle ⟨ lfloor ⌊ lceil ⌈ | ‖") | {sign: sign for sign in "([|"}
_CLOSING = _table("} } rangle ⟩ rfloor ⌋ rceil ⌉ | ‖") | {sign: sign for sign in ")]|"}
_ALPHABETS = _table("mathbb DOUBLE-STRUCK mathcal SCRIPT mathscr SCRIPT mathfrak FRAKTUR")
_MATRICES = {"pmatrix": "()", "bmatrix": "[]", "Bmatrix": "{}", "vmatrix": "||", "cases": "{"}
_WITH_LIMITS = named("lim max min sup inf det gcd sum prod bigcup bigcap underbrace overbrace")
_FUNCTIONS = FUNCTIONS | named("sup inf arg deg dim ker")
_NAMESPACE = "http://www.w3.org/1998/Math/MathML"
_APPLIED = '<mo lspace="0" rspace="0.17em">&#x2061;</mo>'


class _Atom(NamedTuple):
    token: str  # that with which it began
    base: str
    scripts: dict[str, str]

    def __str__(self) -> str:
        names = ("under", "over") if self.token in _WITH_LIMITS else ("sub", "sup")
        present = {
            n: self.scripts[s] for n, s in zip(names, "_^", strict=True) if s in self.scripts
        }
        whole = _tag(f"m{''.join(present)}", self.base, *present.values()) if present else self.base
        return whole + _APPLIED if self.token in _FUNCTIONS else whole


def to_mathml(tokens: Iterable[str]) -> str:
    rows = Parser([token for token in tokens if token not in MODIFIERS], matrices=True).rows()
    return _tag("math", *map(_row, rows), xmlns=_NAMESPACE, display="block")


def _tag(name: str, *children: str, **attributes: str) -> str:
    written = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f"<{name}{written}>{''.join(children)}</{name}>"


def _row(row: Row) -> str:
    ahead, atoms = row[::-1], list[_Atom]()
    while ahead:
        token = (node := ahead.pop()).token
        if token in SCRIPTS:
            if not atoms or token in atoms[-1].scripts:
                atoms.append(_Atom("", _tag("mrow"), {}))
            atoms[-1].scripts[token] = _argument(*node.arguments)
            continue
        if node.cells:  # the brackets around a matrix grow with it
            left = _OPENING[atoms.pop().token] if atoms and _is_bare_opening(atoms[-1]) else ""
            closed = left and ahead and ahead[-1].token in _CLOSING
            base = _fenced(left, _matrix(node), _CLOSING[ahead.pop().token] if closed else "")
        elif token in SIGNS and (not atoms or _wants_an_operand(atoms[-1])):
            base = _tag("mo", _OPERATORS.get(token, token), form="prefix")
        elif token.isdecimal():
            while ahead and _continues_a_number(*(each.token for each in ahead[:-3:-1])):
                token += ahead.pop().token
            base = _tag("mn", token)
        else:
            base = _unit(node)
        atoms.append(_Atom(token, base, {}))
    return _tag("mrow", *map(str, atoms))


def _is_bare_opening(atom: _Atom) -> bool:
    return atom.token in _OPENING and not atom.scripts


def _wants_an_operand(atom: _Atom) -> bool:
    return atom.base.startswith("<mo") and atom.token not in (*_CLOSING, "!", "'", r"\prime")


def _continues_a_number(token: str, following: str = "") -> bool:
    return token.isdecimal() or (token == "." and following.isdecimal())


def _argument(row: Row) -> str:
    return _tag("mrow", _unit(*row)) if isinstance(row, Bare) else _row(row)


def _unit(node: Node) -> str:
    token = node.token
    if not node.arguments:
        return _tag("mn", token) if token.isdecimal() else _symbol(token)
    if token == "{":
        return _row(*node.arguments)
    if token in _ALPHABETS and not isinstance(node.arguments[0], Bare):
        for letter in takewhile(lambda each: each.token.isalnum(), node.arguments[0]):
            letter.token = _in_alphabet(letter.token, _ALPHABETS[token])
    option = "" if node.option is None else _row(node.option)
    return _command(token, option, *map(_argument, node.arguments))


def _command(token: str, option: str, first: str, second: str = "") -> str:
    if token in _ABOVE:
        return _tag("mover", first, _tag("mo", _ABOVE[token]), accent="true")
    if token in _BELOW:
        return _tag("munder", first, _tag("mo", _BELOW[token]), accentunder="true")
    if token in _AROUND:
        return _tag("menclose", first, notation=_AROUND[token])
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
    return first if token in _ALPHABETS else _tag("mrow", _symbol(token), first, second)


def _matrix(node: Node) -> str:
    rows = [_tag("mtr", *(_tag("mtd", _row(cell)) for cell in cells)) for cells in node.cells]
    brackets = _MATRICES.get(node.token.removeprefix(BEGIN).rstrip("}"), "")
    return _fenced(brackets[:1], _tag("mtable", *rows), brackets[1:])


def _fenced(left: str, inside: str, right: str) -> str:
    left, right = (sign and _tag("mo", sign, stretchy="true") for sign in (left, right))
    return _tag("mrow", left, inside, right) if left else inside


def _symbol(token: str) -> str:
    if token in _FUNCTIONS:
        return _tag("mi", token[1:])
    if bracket := _OPENING.get(token) or _CLOSING.get(token):
        return _tag("mo", bracket, stretchy="false", lspace="0", rspace="0")
    if token in _OPERATORS:
        return _tag("mo", _OPERATORS[token], **({"stretchy": "false"} if "arrow" in token else {}))
    if letter := _LETTERS.get(token) or _greek(token):
        return _tag("mi", escape(letter), **({"mathvariant": "normal"} if letter.isupper() else {}))
    text = escape("".join(sign if sign.isprintable() else "�" for sign in token))
    return _tag("mtext" if len(token) > 1 else "mi" if token.isalpha() else "mo", text)


def _greek(token: str) -> str:
    name = token[1:] if token.startswith("\\") and token.isascii() else ""
    with suppress(KeyError):
        return unicodedata.lookup(f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name}")
    return ""


def _in_alphabet(letter: str, alphabet: str) -> str:
    """The letter in an alphabet, of which Unicode has some outside its mathematical block."""
    name = f"{alphabet} {'SMALL' if letter.islower() else 'CAPITAL'} {letter}"
    for whole in (f"MATHEMATICAL {name}", name):
        with suppress(KeyError):
            return unicodedata.lookup(whole)
    return letter
