r"""From tokens to LaTeX as a person would type it: `x ^ { 2 } + \sin y` becomes `x^2 + \sin y`.

It typesets whatever a model wrote: braces balance, and every command has its arguments.
"""

import re
from collections.abc import Iterable

from hmer_pll.hmer.latex.normalising import argument_count

_SCRIPTS = ("^", "_")
_ROW = r"\\"
_SIGNS = {"+", "-", r"\pm", r"\mp"}
_SPACED = _SIGNS | {"=", "<", ">"}
_SPACED |= {
    f"\\{name}"
    for name in ("leq", "geq", "neq", "approx", "equiv", "in", "times", "div", "cdot", "rightarrow")
}
_SPACED |= {_ROW, "&"}
_BEFORE_A_SIGN = _SPACED | {"", "(", "[", r"\{", ",", r"\begin{matrix}"}
_BRACKETS = {"(": ")", "[": "]", "|": "|", r"\{": r"\}"}
_ENDS_IN_COMMAND = re.compile(r"\\[a-zA-Z]+$")
_ENDS_IN_BARE_SCRIPT = re.compile(r"[_^]\w$")


def to_latex(tokens: Iterable[str]) -> str:
    kept, depth = [], 0
    for token in tokens:
        if token != "}" or depth:  # or it closes nothing
            kept.append(token)
            depth += (token == "{") - (token == "}")
    return _sequence(_with_tall_brackets(kept)[::-1])


def _with_tall_brackets(tokens: list[str]) -> list[str]:
    """Those around a matrix grow with it, and so does the lone brace of a system."""
    tokens, begun = [*tokens, ""], []
    for at, token in enumerate(tokens):
        if token == r"\begin{matrix}":
            begun.append(at)
        elif token == r"\end{matrix}" and begun and (start := begun.pop()):
            opening, closing = tokens[start - 1], tokens[at + 1]
            if _BRACKETS.get(opening) == closing:
                tokens[start - 1], tokens[at + 1] = rf"\left{opening}", rf"\right{closing}"
            elif opening == r"\{":
                tokens[start - 1], tokens[at] = r"\left\{", rf"{token}\right."
    return tokens[:-1]


def _sequence(ahead: list[str], closing: str = "}", tight: bool = False) -> str:
    """Takes tokens off the end of `ahead`, up to a closing one, which it leaves."""
    text, previous, scripts = "", "", ""
    while ahead and ahead[-1] not in ("}", closing):
        token = ahead[-1]
        unit = _unit(ahead, tight)
        if token in _SCRIPTS:
            if token in scripts:  # a second superscript needs something to stand on
                unit, scripts = "{}" + unit, ""
            scripts += token
        else:
            scripts = ""
            is_sign = token in _SIGNS and previous in _BEFORE_A_SIGN
            if token == "[" and previous == _ROW:  # or it would begin the row's optional argument
                unit = "{}["
            elif not tight and token in _SPACED and not is_sign:
                unit = f" {unit} "
            elif not tight and token == ",":
                unit = ", "
        text, previous = _joined(text, unit), token
    return text.strip()


def _unit(ahead: list[str], tight: bool) -> str:
    """The next token with its arguments, or the next group."""
    text = token = ahead.pop()
    if token == "{":
        return f"{{{_group(ahead, '}', tight)}}}"
    if token == r"\sqrt" and ahead[-1:] == ["["]:
        ahead.pop()
        index = _group(ahead, "]", tight=True)
        text += f"[{{{index}}}]" if "]" in index else f"[{index}]"
    for _ in range(argument_count(token)):
        argument = _argument(ahead, tight or token in _SCRIPTS)
        if token == r"\textcircled" and not argument.isalnum():  # its argument is text
            argument = f"${argument}$"
        bare = token in _SCRIPTS and len(argument) == 1 and argument.isalnum()
        text += argument if bare else f"{{{argument}}}"
    return text


def _group(ahead: list[str], closing: str, tight: bool) -> str:
    text = _sequence(ahead, closing, tight)
    if ahead[-1:] == [closing]:
        ahead.pop()
    return text


def _argument(ahead: list[str], tight: bool) -> str:
    if not ahead or ahead[-1] in ("}", *_SCRIPTS):
        return ""
    if ahead[-1] != "{":
        return _unit(ahead, tight)
    ahead.pop()
    return _group(ahead, "}", tight)


def _joined(text: str, more: str) -> str:
    if more[:1].isalnum() and (_ENDS_IN_COMMAND.search(text) or _ENDS_IN_BARE_SCRIPT.search(text)):
        return f"{text} {more}"
    return text.rstrip() + more if more.startswith((" ", *_SCRIPTS)) else text + more
