"""The characters of keyboards, word processors and web pages, as the LaTeX that draws them."""

import re
import unicodedata
from functools import lru_cache
from itertools import groupby

_SIGNS = """
    × times  ✕ times  ⨯ times  ÷ div  ± pm  ∓ mp  · cdot  ⋅ cdot  ∙ cdot  • cdot  ・ cdot  ∗ ast
    ≤ leq  ≥ geq  ≦ leq  ≧ geq  ⩽ leqslant  ⩾ geqslant  ≠ neq  ≈ approx  ≡ equiv  ∼ sim  ～ sim
    ∽ sim  ≃ simeq  ≅ cong  ≌ cong  ∝ propto  ≪ ll  ≫ gg  ∈ in  ∊ in  ∉ notin  ∋ ni  ⊂ subset
    ⊃ supset  ⊆ subseteq  ⊇ supseteq  ⊊ subsetneq  ∪ cup  ∩ cap  ∖ setminus  ∅ emptyset  ∧ wedge
    ∨ vee  ¬ neg  ∀ forall  ∃ exists  ∵ because  ∴ therefore  ⊕ oplus  ⊗ otimes  ⊙ odot  ∘ circ
    ⊥ bot  ⟂ bot  ∥ parallel  ∠ angle  △ triangle  ∆ Delta  □ square  ∞ infty  ∂ partial  ∇ nabla
    ℏ hbar  ħ hbar  ℓ ell  ℵ aleph  ∑ sum  ∏ prod  ∫ int  ∬ iint  ∭ iiint  ∮ oint  → rightarrow
    ← leftarrow  ↔ leftrightarrow  ⇒ Rightarrow  ⇐ Leftarrow  ⇔ Leftrightarrow  ↦ mapsto
    ⟶ longrightarrow  ⟹ Longrightarrow  ↑ uparrow  ↓ downarrow  ⇌ rightleftharpoons  … ldots
    ⋯ cdots  ⋮ vdots  ⋱ ddots  ⟨ langle  ⟩ rangle  〈 langle  〉 rangle  ⌊ lfloor  ⌋ rfloor
    ⌈ lceil  ⌉ rceil  ‖ |  ｛ {  ｝ }  ＃ #  ＆ &
    α alpha  β beta  γ gamma  δ delta  ε varepsilon  ϵ epsilon  ζ zeta  η eta  θ theta  ϑ vartheta
    ι iota  κ kappa  λ lambda  μ mu  ν nu  ξ xi  π pi  ϖ varpi  ρ rho  ϱ varrho  σ sigma
    ς varsigma  τ tau  υ upsilon  φ varphi  ϕ phi  χ chi  ψ psi  ω omega  Γ Gamma  Δ Delta
    Θ Theta  Λ Lambda  Ξ Xi  Π Pi  Σ Sigma  Υ Upsilon  Φ Phi  Ψ Psi  Ω Omega
""".split()  # noqa: RUF001, SIM905
COMMANDS = dict(zip(_SIGNS[::2], _SIGNS[1::2], strict=True))
NAMES = frozenset(f"\\{name}" for name in COMMANDS.values())

_LATEX = {sign: f"\\{name} " for sign, name in COMMANDS.items()}
# Greek letters that look like Latin ones have no command.
_LATEX |= dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))  # noqa: RUF001
_LATEX |= dict.fromkeys("−‐‑‒–—―", "-") | dict.fromkeys("′’‘ʹ´", "'")  # noqa: RUF001
_LATEX |= dict.fromkeys("°º˚", r"^{\circ}") | dict.fromkeys("∕⁄", "/")  # noqa: RUF001
_LATEX |= {"∣": "|", "∶": ":", "【": "[", "】": "]"}  # noqa: RUF001
_ROOTS = {"√": r"\sqrt", "∛": r"\sqrt[3]", "∜": r"\sqrt[4]"}
_ACCENTS = {
    "\u0302": "hat",
    "\u0303": "tilde",
    "\u0304": "bar",
    "\u0305": "overline",
    "\u0307": "dot",
    "\u20d7": "vec",
}
_FACES = {"DOUBLE-STRUCK": "mathbb", "SCRIPT": "mathcal", "FRAKTUR": "mathfrak"}
_SCRIPTS = {"<super>": "^", "<sub>": "_"}

_RAISED_DEGREE = re.compile(r"\^\s*+(?:°|\{\s*+°\s*+\})")
_ACCENTED = re.compile(f"(\\w)([{''.join(_ACCENTS)}])")
# With no bar to show its reach, a root takes a whole number, or what the brackets after it hold.
_ROOT = re.compile(r"([√∛∜])\s*+(?:([0-9]++(?:\.[0-9]++)?)|\(((?:[^()]|\([^()]*+\)){1,500}+)\))?")
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")


def as_latex(text: str) -> str:
    """The text with its signs as LaTeX. What LaTeX has no name for stays, in composed form."""
    before = ""
    # One change may make way for another, as where a full-width = meets a combining stroke.
    while text != before and not text.isascii():
        before, text = text, _RAISED_DEGREE.sub("°", unicodedata.normalize("NFC", text))
        text = _ACCENTED.sub(lambda found: f"\\{_ACCENTS[found[2]]}{{{found[1]}}}", text)
        text = _NOT_ASCII.sub(lambda run: _run(run[0]), text)
        text = _ROOT.sub(_root, text)
    return text


def _root(found: re.Match[str]) -> str:
    content = found[2] or found[3]
    return _ROOTS[found[1]] + (f"{{{content}}}" if content else " ")


def _run(characters: str) -> str:
    parts = ((script, "".join(map(_one, run))) for script, run in groupby(characters, _script))
    return "".join(f"{script}{{{text}}}" if script else text for script, text in parts)


def _script(character: str) -> str:
    kind = unicodedata.decomposition(character).partition(" ")[0]
    return "" if character in _LATEX else _SCRIPTS.get(kind, "")


@lru_cache(maxsize=4096)
def _one(character: str) -> str:
    if character in _LATEX:
        return _LATEX[character]
    name = unicodedata.name(character, "")
    if unicodedata.category(character) == "Cf" or name.startswith("VARIATION SELECTOR"):
        return ""  # no ink, as a space of no width has none
    usual, kind = unicodedata.normalize("NFKC", character), unicodedata.decomposition(character)
    if kind.startswith("<fraction>"):
        return r"\frac{{{}}}{{{}}}".format(*usual.split("\N{FRACTION SLASH}"))
    if kind.startswith("<circle>"):
        return rf"\textcircled{{{usual}}}"
    if kind.startswith("<font>") and (faces := [f for word, f in _FACES.items() if word in name]):
        return rf"\{faces[0]}{{{usual}}}"
    base, *marks = list(unicodedata.normalize("NFD", character))
    if len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{base}}}"
    return usual
