r"""When two transcriptions are the same formula: a picture does not show how it was spelt."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby

from hmer_pll.core.errors import InputError
from hmer_pll.hmer.latex import commands
from hmer_pll.hmer.latex.commands import BEGIN, COLUMN, END, MATRIX, ROW, SCRIPTS
from hmer_pll.hmer.latex.meaning import in_face
from hmer_pll.hmer.latex.normalising import tokenise
from hmer_pll.hmer.latex.oneof import Tokens, candidates_of, one_of
from hmer_pll.hmer.latex.tree import Node, Parser, TokenLimits

ALIKE = {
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
_END_MATRIX = commands.end_of(MATRIX)
_ALIGNED = tuple(BEGIN + name for name in ("align", "split", "eqnarray"))
_LIMITS = TokenLimits(max_tokens=100_000)
# What a model writes that lacks the token.
_STAND_INS = {
    f"\\{name}": tuple(other.split(","))
    for name, _, other in (
        pair.partition(":")
        for pair in r"""Sigma:\sum Pi:\prod varphi:\phi vartheta:\theta varrho:\rho varkappa:\kappa
        imath:i jmath:j ell:l star:\ast bullet:\cdot bigcup:\cup bigcap:\cap bigvee:\vee
        bigwedge:\wedge bigoplus:\oplus bigotimes:\otimes langle:< rangle:> |:|,| parallel:|,|
        """.split()  # noqa: SIM905
    )
}
_STAND_INS |= {name: tuple(name[1:]) for name in commands.OPERATOR_NAMES - commands.FUNCTIONS}
OPTIONAL = frozenset([*_STAND_INS, *commands.STYLES, commands.TAG])


def look(tokens: Sequence[str], without: frozenset[str] = frozenset()) -> Tokens:
    r"""The tokens with one spelling for each look. Every table is a matrix, and no gap is left.

    `\|` and `\parallel` both stay, since their use tells a reader which to write. Malformed tokens
    stay as they are.

    Args:
        without: Those of `OPTIONAL` that give way to their argument, or to a plainer symbol.
    """
    try:
        rows = Parser(tokenise(" ".join(tokens), _LIMITS)).rows()
    except InputError:
        return tuple(tokens)
    return _row(chain(*rows), without)


def _row(nodes: Iterable[Node], without: frozenset[str]) -> Tokens:
    done: list[str] = []
    for kind, group in groupby(_units(nodes, without), lambda unit: unit[0] in SCRIPTS or unit[0]):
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


def _units(nodes: Iterable[Node], without: frozenset[str]) -> Iterator[Tokens]:
    aligned = [False]  # for each open table, whether its & only says where its rows line up
    for node in nodes:
        token = one_of(ALIKE.get(one, one) for one in candidates_of(node.token))
        if token == "{":
            yield from _units(node.arguments[0], without)
        elif token.startswith(BEGIN):
            aligned.append(token.startswith(_ALIGNED))
            yield (MATRIX,)
        elif token.startswith(END):
            aligned = aligned[:-1] or [False]
            yield (_END_MATRIX,)
        elif token not in (*commands.GAPS, r"\hline") and not (token == COLUMN and aligned[-1]):
            option = ("[", *_row(node.option, without), "]") if node.option else ()
            arguments = [_row(argument, without) for argument in node.arguments]
            yield _unit(token, option, arguments, without)


def _unit(token: str, option: Tokens, arguments: list[Tokens], without: frozenset[str]) -> Tokens:
    inside = tuple(chain(*arguments))
    if token == r"\boldsymbol" and in_face("".join(inside), r"\mathbf")[1:]:
        token = r"\mathbf"
    if token == commands.STACK:
        return (MATRIX, *inside, _END_MATRIX)
    if token in (r"\mod", r"\bmod", r"\pmod"):
        word = _unit(commands.UPRIGHT, (), [tuple("mod")], without)
        return ("(", *word, *inside, ")") if arguments else word
    if token in without:
        return ("(", *inside, ")") if token == commands.TAG else _STAND_INS.get(token, inside)
    return (token, *option, *(part for argument in arguments for part in ("{", *argument, "}")))
