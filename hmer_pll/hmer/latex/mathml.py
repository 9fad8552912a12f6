"""From tokens to presentation MathML, which browsers typeset and Word takes as an equation.

It is well formed whatever the tokens are. A command that it does not know is shown as text.
"""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from html import escape
from typing import NamedTuple

from hmer_pll.hmer.latex.normalising import argument_count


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
_WITH_LIMITS = {f"\\{n}" for n in ("lim", "max", "min", "sup", "inf", "det", "gcd")}
_FUNCTIONS = _WITH_LIMITS | {
    f"\\{name}"
    for name in (
        *("sin", "cos", "tan", "cot", "sec", "csc", "arcsin", "arccos", "arctan"),
        *("sinh", "cosh", "tanh", "log", "lg", "ln", "exp", "arg", "deg", "dim", "ker"),
    )
}
_WITH_LIMITS |= {r"\sum", r"\prod", r"\bigcup", r"\bigcap", r"\underbrace", r"\overbrace"}
_SIGNS = ("+", "-", r"\pm", r"\mp")
_BEGIN, _END, _ROW, _COLUMN = r"\begin{", r"\end{", r"\\", "&"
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
        return whole + _APPLIED * (self.token in _FUNCTIONS)


def to_mathml(tokens: Iterable[str]) -> str:
    ahead, rows = [t for t in tokens if t not in (r"\limits", r"\nolimits")][::-1], []
    while ahead:
        rows.append(_row(ahead))
        del ahead[-1:]  # it closes nothing
    return (
        f'<math xmlns="http://www.w3.org/1998/Math/MathML" display="block">{"".join(rows)}</math>'
    )


def _tag(name: str, *children: str, **attributes: str) -> str:
    written = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f"<{name}{written}>{''.join(children)}</{name}>"


def _ends_a_row(token: str) -> bool:
    return token in ("}", _ROW, _COLUMN) or token.startswith(_END)


def _row(ahead: list[str], closing: str = "}") -> str:
    """Takes tokens off the end of `ahead`, up to one that ends it, which it leaves."""
    atoms: list[_Atom] = []
    while ahead and ahead[-1] != closing and not _ends_a_row(token := ahead[-1]):
        if token in ("_", "^"):
            if not atoms or token in atoms[-1].scripts:
                atoms.append(_Atom("", _tag("mrow"), {}))
            ahead.pop()
            atoms[-1].scripts[token] = _argument(ahead)
        elif token.startswith(_BEGIN):
            opening = atoms.pop().token if atoms and _is_bare_opening(atoms[-1]) else ""
            atoms.append(_Atom(token, _matrix(ahead, opening), {}))
        elif token in _SIGNS and (not atoms or _wants_an_operand(atoms[-1])):
            sign = _OPERATORS.get(ahead.pop(), token)
            atoms.append(_Atom(token, _tag("mo", sign, form="prefix"), {}))
        else:
            atoms.append(_Atom(token, _unit(ahead), {}))
    return _tag("mrow", *map(str, atoms))


def _is_bare_opening(atom: _Atom) -> bool:
    return atom.token in _OPENING and not atom.scripts


def _wants_an_operand(atom: _Atom) -> bool:
    return atom.base.startswith("<mo") and atom.token not in (*_CLOSING, "!", "'", r"\prime")


def _argument(ahead: list[str]) -> str:
    if not ahead or _ends_a_row(ahead[-1]) or ahead[-1] in ("_", "^"):
        return _tag("mrow")
    return _tag("mrow", _unit(ahead, alone=True)) if ahead[-1] != "{" else _unit(ahead)


def _unit(ahead: list[str], alone: bool = False) -> str:
    """The next group, number, or token with its arguments. An argument's digit stands `alone`."""
    token = ahead.pop()
    if token == "{":
        return _group(ahead, "}")
    if token.isdecimal():
        while ahead and not alone and _continues_a_number(ahead):
            token += ahead.pop()
        return _tag("mn", token)
    if not (count := argument_count(token)):
        return _symbol(token)
    option = ""
    if (token == r"\sqrt" or token in _ARROWS) and ahead[-1:] == ["["]:
        ahead.pop()
        option = _group(ahead, "]")
    if token in _ALPHABETS and ahead[-1:] == ["{"]:
        for at in range(len(ahead) - 2, -1, -1):
            if not ahead[at].isalnum():
                break
            ahead[at] = _in_alphabet(ahead[at], _ALPHABETS[token])
    return _command(token, option, *[_argument(ahead) for _ in range(count)])


def _continues_a_number(ahead: list[str]) -> bool:
    return ahead[-1].isdecimal() or (ahead[-1] == "." and "".join(ahead[-2:-1]).isdecimal())


def _group(ahead: list[str], closing: str) -> str:
    row = _row(ahead, closing)
    if ahead[-1:] == [closing]:
        ahead.pop()
    return row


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


def _matrix(ahead: list[str], opening: str) -> str:
    """With the brackets around it, which grow with it."""
    name, rows = ahead.pop().removeprefix(_BEGIN).rstrip("}"), [list[str]()]
    while ahead:
        rows[-1].append(_row(ahead))
        if (after := ahead.pop() if ahead else _END) == _ROW:
            rows.append([])
        elif after != _COLUMN:
            break
    left = _OPENING.get(opening, "")
    right = _CLOSING[ahead.pop()] if left and ahead and ahead[-1] in _CLOSING else ""
    table = _tag("mtable", *(_tag("mtr", *(_tag("mtd", cell) for cell in row)) for row in rows))
    own = _MATRICES.get(name, "")
    return _fenced(left, _fenced(own[:1], table, own[1:]), right)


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
    """Unicode has most of an alphabet in its mathematical block, and some letters outside it."""
    name = f"{alphabet} {'SMALL' if letter.islower() else 'CAPITAL'} {letter}"
    for whole in (f"MATHEMATICAL {name}", name):
        with suppress(KeyError):
            return unicodedata.lookup(whole)
    return letter
