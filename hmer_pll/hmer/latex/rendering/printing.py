r"""From tokens to LaTeX as a person would type it: `x ^ { 2 } + \sin y` becomes `x^2 + \sin y`.

It typesets whatever a model wrote: braces balance, and every command has its arguments.
"""

import re
from collections.abc import Iterable

from hmer_pll.hmer.latex import commands
from hmer_pll.hmer.latex.commands import ARRAY, MATRIX, SCRIPTS, SIGNS, TAG, named
from hmer_pll.hmer.latex.rendering.brackets import INTEGRALS, LARGE, PAIRS, with_tall_brackets
from hmer_pll.hmer.latex.tree import Node, Parser, Row

_SPACED = {*SIGNS, *"=<>"} | named("leq geq neq approx equiv in times div cdot rightarrow")
_BEFORE_A_SIGN = _SPACED | {"", ",", *commands.GAPS, *PAIRS} - {"|", r"\|"}
_OPERATORS = LARGE | INTEGRALS | commands.OPERATOR_NAMES
_AROUND_TEXT = named("textcircled tag fbox")
_TEXT_ACCENTS = named("b c d")
_WIDER = {r"\hat": r"\widehat", r"\tilde": r"\widetilde"}
_SPELT = {"{": "", commands.PROSE: r"\text{…}", "%": r"\%", "#": r"\#", "$": r"\$"}
_MATRIX_COLUMNS = 10  # amsmath allows no more
_ENDS_IN_COMMAND = re.compile(r"\\[a-zA-Z]+$")
_ENDS_IN_BARE_SCRIPT = re.compile(r"[_^]\w$")
_NOT_ASCII = re.compile(r"(?<!\\text\{)[^\0-\x7f]+")


def to_latex(tokens: Iterable[str]) -> str:
    row = with_tall_brackets(Parser(list(tokens), matrices=True).formula())
    # LaTeX allows one tag, and none within a group.
    tag = _command(row.pop(), tight=True) if row and row[-1].token == TAG else ""
    return _NOT_ASCII.sub(lambda words: rf"\text{{{words[0]}}}", f"{_row(row)} {tag}".strip())


def _row(row: Row, tight: bool = False) -> str:
    text, previous, scripts = "", "", ""
    for node in row:
        token = node.token
        unit = _table(node, tight) if node.cells else _command(node, tight)
        if token in SCRIPTS:
            if token in scripts or not text:  # it needs something to stand on
                unit, scripts = "{}" + unit, ""
            scripts += token
        else:
            scripts = ""
            is_sign = token in SIGNS and previous in _BEFORE_A_SIGN
            if token in commands.MODIFIERS and previous not in _OPERATORS:
                continue
            if previous in _TEXT_ACCENTS and not unit.strip("{}").isalnum():
                unit = f"{{${unit}$}}"
            elif token == TAG:
                unit = rf"\qquad({_row(node.arguments[0], tight=True)})"
            elif not tight and token in _SPACED and not is_sign:
                unit = f" {unit} "
            elif not tight and token == ",":
                unit = ", "
        text, previous = _joined(text, unit), token
    return text.strip()


def _command(node: Node, tight: bool) -> str:
    text = _SPELT.get(token := node.token, token)
    if token in _WIDER and sum(each.token not in SCRIPTS for each in node.arguments[0]) > 1:
        text = _WIDER[token]
    if node.option is not None:
        option = _row(node.option, tight=True)
        text += f"[{{{option}}}]" if "]" in option else f"[{option}]"
    for row in node.arguments:
        argument = _row(row, tight or token in SCRIPTS)
        if token in _AROUND_TEXT and re.search("[^a-zA-Z0-9.]", argument):
            argument = f"${argument}$"
        bare = token in SCRIPTS and len(argument) == 1 and argument.isascii() and argument.isalnum()
        text += argument if bare else f"{{{argument}}}"
    return text


def _table(node: Node, tight: bool) -> str:
    rows = [("&" if tight else " & ").join(_row(c, tight) for c in cells) for cells in node.cells]
    # After a break, either would be taken for its option.
    rows[1:] = ["{}" + row if row.startswith(("[", "*")) else row for row in rows[1:]]
    body, begin = r" \\ ".join(rows).strip(), node.token
    if begin == commands.STACK:
        return f"{begin}{{{body}}}"
    width, columns = max(map(len, node.cells)), begin.removeprefix(ARRAY).strip("{}")
    if begin == MATRIX and width > _MATRIX_COLUMNS:
        begin, columns = ARRAY, ""
    if begin.startswith(ARRAY):
        begin = f"{ARRAY}{{{columns}{'c' * (width - len(columns.replace('|', '')))}}}"
    return begin + body + commands.end_of(begin)


def _joined(text: str, more: str) -> str:
    end = text[-30:]
    if more[:1].isalnum() and (_ENDS_IN_COMMAND.search(end) or _ENDS_IN_BARE_SCRIPT.search(end)):
        return f"{text} {more}"
    return text.rstrip() + more if more.startswith((" ", *SCRIPTS)) else text + more
