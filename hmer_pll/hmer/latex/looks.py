r"""When two transcriptions are the same formula: a picture does not show how it was spelt."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from hmer_pll.hmer.latex import commands
from hmer_pll.hmer.latex.commands import BEGIN, COLUMN, END, ROW, SCRIPTS
from hmer_pll.hmer.latex.meaning import in_face
from hmer_pll.hmer.latex.normalising import respelt
from hmer_pll.hmer.latex.oneof import Tokens, candidates_of, one_of
from hmer_pll.hmer.latex.tree import Node, Parser

_ALIKE = {
    other: usual
    for usual, others in {
        r"\ast": "*",
        r"\overline": r"\bar",
        r"\overrightarrow": r"\vec",
        r"\hat": r"\widehat",
        r"\tilde": r"\widetilde",
        r"\stackrel": r"\overset",
        r"\boxed": r"\fbox",
        r"\mathcal": r"\mathscr",
        r"\varepsilon": r"\epsilon",
        r"\Delta": r"\triangle \bigtriangleup \vartriangle \varDelta",
        r"\nabla": r"\bigtriangledown \triangledown",
        r"\bot": r"\perp",
        r"\dagger": r"\dag",
        r"\ddagger": r"\ddag",
        r"\leq": r"\leqslant \leqq",
        r"\geq": r"\geqslant \geqq",
        r"\emptyset": r"\varnothing",
        r"\setminus": r"\backslash \smallsetminus",
        r"\subsetneq": r"\varsubsetneq \subsetneqq",
        r"\sim": r"\thicksim",
        r"\approx": r"\thickapprox",
        r"\propto": r"\varpropto",
        r"\hbar": r"\hslash",
        r"\square": r"\Box",
        r"\ni": r"\owns",
        r"\cdot": r"\centerdot",
        r"\rightarrow": r"\longrightarrow",
        r"\leftarrow": r"\longleftarrow",
        r"\leftrightarrow": r"\longleftrightarrow",
        r"\Rightarrow": r"\Longrightarrow \implies",
        r"\Leftarrow": r"\Longleftarrow \impliedby",
        r"\Leftrightarrow": r"\Longleftrightarrow \iff",
        r"\mapsto": r"\longmapsto",
        "/": r"\slash",
        ".": r"\ldotp",
    }.items()
    for other in others.split()
}
_DOTS = {".": r"\ldots", r"\cdot": r"\cdots"}
_MATRIX, _END_MATRIX = r"\begin{matrix}", r"\end{matrix}"
_ALIGNED = tuple(BEGIN + name for name in ("align", "split", "eqnarray"))
_MOD = (commands.UPRIGHT, "{", *"mod", "}")


def look(tokens: Sequence[str]) -> Tokens:
    r"""The tokens with one spelling for each look. Every table is a matrix, and no gap is left.

    `\|` and `\parallel` both stay, since their use tells a reader which to write.
    """
    return _row(node for row in Parser(respelt(tokens)).rows() for node in row)


def _row(nodes: Iterable[Node]) -> Tokens:
    done: list[str] = []
    for kind, group in groupby(_units(nodes), lambda unit: unit[0] in SCRIPTS or unit[0]):
        run = list(group)
        if kind is True:  # with no base between them, scripts of one kind are one
            for sign in "_^":
                script = [token for unit in run if unit[0] == sign for token in unit[2:-1]]
                done += [sign, "{", *script, "}"] if script else []
        elif kind in _DOTS and run[2:]:
            done.append(_DOTS[kind])
        else:
            while kind == _END_MATRIX and done[-1:] == [ROW]:
                done.pop()
            done += [token for unit in run for token in unit]
    return tuple(done)


def _units(nodes: Iterable[Node]) -> Iterator[Tokens]:
    aligned = [False]  # for each open table, whether its & only says where its rows line up
    for node in nodes:
        token = one_of(_ALIKE.get(one, one) for one in candidates_of(node.token))
        arguments = [] if token == "{" else list(map(_row, node.arguments))
        if token == "{":
            yield from _units(node.arguments[0])
        elif token.startswith(BEGIN):
            aligned.append(token.startswith(_ALIGNED))
            yield (_MATRIX,)
        elif token.startswith(END):
            aligned = aligned[:-1] or [False]
            yield (_END_MATRIX,)
        elif token == commands.STACK:
            yield (_MATRIX, *arguments[0], _END_MATRIX)
        elif token in (r"\mod", r"\bmod", r"\pmod"):
            yield ("(", *_MOD, *arguments[0], ")") if arguments else _MOD
        elif token == r"\boldsymbol" and (bold := in_face("".join(arguments[0]), r"\mathbf"))[1:]:
            yield bold
        elif token not in (*commands.GAPS, r"\hline") and not (token == COLUMN and aligned[-1]):
            option = ("[", *_row(node.option), "]") if node.option else ()
            braced = (part for argument in arguments for part in ("{", *argument, "}"))
            yield (token, *option, *braced)
