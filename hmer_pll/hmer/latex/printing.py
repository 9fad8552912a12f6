r"""From tokens to LaTeX as a person would type it: `x ^ { 2 } + \sin y` becomes `x^2 + \sin y`.

It typesets whatever a model wrote: braces balance, and every command has its arguments.
"""

import re
from collections.abc import Iterable

from hmer_pll.hmer.latex.commands import COLUMN, PROSE, ROW, SCRIPTS, SIGNS, named
from hmer_pll.hmer.latex.tree import Node, Parser, Row

_SPACED = {*SIGNS, *"=<>", ROW, COLUMN}
_SPACED |= named("leq geq neq approx equiv in times div cdot rightarrow")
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
    rows = Parser(_with_tall_brackets(kept)).rows()
    return "".join(map(_row, rows))


def _with_tall_brackets(tokens: list[str]) -> list[str]:
    """Make the brackets around a matrix grow with it, and the lone brace of a system too."""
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


def _row(row: Row, tight: bool = False) -> str:
    text, previous, scripts = "", "", ""
    for node in row:
        token, unit = node.token, _unit(node, tight)
        if token in SCRIPTS:
            if token in scripts:  # a second superscript needs something to stand on
                unit, scripts = "{}" + unit, ""
            scripts += token
        else:
            scripts = ""
            is_sign = token in SIGNS and previous in _BEFORE_A_SIGN
            if token == "[" and previous == ROW:  # or it would begin the row's optional argument
                unit = "{}["
            elif not tight and token in _SPACED and not is_sign:
                unit = f" {unit} "
            elif not tight and token == ",":
                unit = ", "
        text, previous = _joined(text, unit), token
    return text.strip()


def _unit(node: Node, tight: bool) -> str:
    text = {"{": "", PROSE: r"\text{…}"}.get(token := node.token, token)
    if node.option is not None:
        option = _row(node.option, tight=True)
        text += f"[{{{option}}}]" if "]" in option else f"[{option}]"
    for row in node.arguments:
        argument = _row(row, tight or token in SCRIPTS)
        if token == r"\textcircled" and not argument.isalnum():  # its argument is text
            argument = f"${argument}$"
        bare = token in SCRIPTS and len(argument) == 1 and argument.isalnum()
        text += argument if bare else f"{{{argument}}}"
    return text


def _joined(text: str, more: str) -> str:
    if more[:1].isalnum() and (_ENDS_IN_COMMAND.search(text) or _ENDS_IN_BARE_SCRIPT.search(text)):
        return f"{text} {more}"
    return text.rstrip() + more if more.startswith((" ", *SCRIPTS)) else text + more
