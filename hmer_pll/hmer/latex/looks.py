r"""When two transcriptions are the same formula: a picture does not show how it was spelt."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby

from hmer_pll.core.errors import InputError
from hmer_pll.hmer.latex import commands
from hmer_pll.hmer.latex.commands import BEGIN, COLUMN, END, MATRIX, ROW, SCRIPTS, table
from hmer_pll.hmer.latex.normal_form.meaning import in_face
from hmer_pll.hmer.latex.normal_form.normalising import tokenise
from hmer_pll.hmer.latex.oneof import Tokens, candidates_of, one_of
from hmer_pll.hmer.latex.tree import Node, Parser, TokenLimits

# Each command with the usual spelling of its look.
ALIKE = table(r"""
    bar \overline  vec \overrightarrow  widehat \hat  widetilde \tilde  overset \stackrel
    fbox \boxed  mathscr \mathcal  epsilon \varepsilon  triangle \Delta  bigtriangleup \Delta
    vartriangle \Delta  varDelta \Delta  bigtriangledown \nabla  triangledown \nabla  perp \bot
    dag \dagger  ddag \ddagger  leqslant \leq  leqq \leq  geqslant \geq  geqq \geq
    varnothing \emptyset  backslash \setminus  smallsetminus \setminus  varsubsetneq \subsetneq
    subsetneqq \subsetneq  thicksim \sim  thickapprox \approx  varpropto \propto  hslash \hbar
    Box \square  owns \ni  centerdot \cdot  longrightarrow \rightarrow  longleftarrow \leftarrow
    longleftrightarrow \leftrightarrow  Longrightarrow \Rightarrow  implies \Rightarrow
    Longleftarrow \Leftarrow  impliedby \Leftarrow  Longleftrightarrow \Leftrightarrow
    iff \Leftrightarrow  longmapsto \mapsto  slash /  ldotp .
""")
ALIKE["*"] = r"\ast"
_DOTS = {".": r"\ldots", r"\cdot": r"\cdots"}
_END_MATRIX = commands.end_of(MATRIX)
_ALIGNED = tuple(BEGIN + name for name in ("align", "split", "eqnarray"))
_LIMITS = TokenLimits(max_tokens=100_000)
# What a model writes that lacks the token.
_PLAINER = table(r"""
    Sigma \sum  Pi \prod  varphi \phi  vartheta \theta  varrho \rho  varkappa \kappa  imath i
    jmath j  ell l  star \ast  bullet \cdot  bigcup \cup  bigcap \cap  bigvee \vee  bigwedge \wedge
    bigoplus \oplus  bigotimes \otimes  langle <  rangle >
""")
_STAND_INS: dict[str, Tokens] = {token: (other,) for token, other in _PLAINER.items()}
_STAND_INS |= dict.fromkeys([r"\|", r"\parallel"], ("|", "|"))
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
