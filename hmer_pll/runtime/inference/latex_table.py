"""What the review page must know of LaTeX to typeset an edit, found by trying our own typesetter.

The page has no server, so its script has a grammar of its own. All else comes from here.
"""

import re
import string
from functools import cache
from typing import Any

from hmer_pll.core.errors import InputError
from hmer_pll.hmer.latex import commands
from hmer_pll.hmer.latex.characters import as_latex
from hmer_pll.hmer.latex.normal_form.meaning import KNOWN
from hmer_pll.hmer.latex.rendering.typesetting import ENVIRONMENTS, typeset
from hmer_pll.hmer.latex.tree import TokenLimits

_ALPHABET = string.ascii_letters + string.digits
_STYLED_LETTER = re.compile('(<mrow>)*<mi mathvariant="normal">.</mi>(</mrow>)*')
_FIRST, _SECOND, _OPTION = "{甲}", "{乙}", "[丙]"  # the script puts the arguments in their place


@cache
def latex_table() -> dict[str, Any]:
    signs = map(chr, [*range(0xA0, 0x2C00), *range(0xFF00, 0xFF5F)])
    tables = {name: rf"\begin{{{name}}}甲\end{{{name}}}" for name in ENVIRONMENTS}
    tables["array"] = r"\begin{array}{c}甲\end{array}"
    return {
        "lexemes": {lexeme: _entry(lexeme) for lexeme in {*KNOWN, *_ALPHABET, *string.punctuation}},
        "environments": {name: _markup(latex) for name, latex in tables.items()},
        "characters": {sign: latex for sign in signs if (latex := as_latex(sign)) != sign},
        "sizes": list(commands.SIZES),
        "alphabet": _ALPHABET,
    } | vars(TokenLimits())


def _entry(lexeme: str) -> dict[str, Any]:
    alone = "" if lexeme in commands.FACES else _markup(lexeme)
    uses = alone, _markup(lexeme + _FIRST), _markup(lexeme + _FIRST + _SECOND)
    takes, markup = next((use for use in enumerate(uses) if use[1]), (0, ""))
    is_face = _STYLED_LETTER.fullmatch(_markup(f"{{{lexeme} A}}"))
    entry = {
        "takes": takes,
        "markup": markup,
        "withOption": lexeme in commands.OPTIONAL_ARGUMENT and _markup(lexeme + _OPTION + _FIRST),
        "infix": lexeme in (*commands.INFIX, r"\atop") and _markup(f"甲{lexeme} 乙"),
        "bracket": _markup(rf"\left{lexeme}\right."),
        "limits": not takes and "<munder>" in _markup(f"{lexeme}_x"),
        "letters": is_face and re.sub("<.*?>", "", _markup(f"{{{lexeme}{{{_ALPHABET}}}}}")),
    }
    return {key: value for key, value in entry.items() if value or key == "takes"}


def _markup(latex: str) -> str:
    """What is within its `math`, or nothing if it has a fault."""
    try:
        return re.sub("</?math.*?>", "", typeset(latex))
    except InputError:
        return ""
