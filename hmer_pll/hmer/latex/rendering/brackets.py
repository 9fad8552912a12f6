r"""Which brackets grow with what they hold, as they do after `\left` and `\right`."""

from hmer_pll.hmer.latex.commands import BEGIN, SCRIPTS, SIZES, named
from hmer_pll.hmer.latex.tree import Bare, Node, Row

LEFT, RIGHT = r"\left", r"\right"
PAIRS = {"(": ")", "[": "]", r"\{": r"\}", "|": "|", r"\|": r"\|", r"\langle": r"\rangle"}
PAIRS |= {r"\lfloor": r"\rfloor", r"\lceil": r"\rceil"}
LARGE = named("sum prod coprod bigcup bigcap bigoplus bigotimes bigodot bigvee bigwedge bigsqcup")
INTEGRALS = named("int iint iiint oint")
_TALL = LARGE | INTEGRALS | named("frac binom")
_BARS = ("|", r"\|")
_BEFORE_AN_OPERAND = {*"+-=<>,", *named("leq geq neq cdot times")}


def with_tall_brackets(row: Row) -> Row:
    """Size each matching pair around something tall, and a lone brace beside a matrix."""
    for node in row:
        node.arguments = list(map(with_tall_brackets, node.arguments))
        node.cells = [list(map(with_tall_brackets, cells)) for cells in node.cells]
    tokens = ["", *(node.token for node in row), ""]
    if isinstance(row, Bare) or SIZES.intersection(tokens):  # whoever wrote it has chosen
        return row
    sized, opened = [[node] for node in row], list[int]()
    for at, node in enumerate(row):
        token = node.token
        if token in PAIRS.values() and token not in _BARS:
            while opened and row[opened[-1]].token in _BARS:  # as in P(A|B)
                opened.pop()
        matches = opened and PAIRS[row[opened[-1]].token] == token
        if matches and not (token in _BARS and tokens[at] in _BEFORE_AN_OPERAND):
            if _is_tall(row[(start := opened.pop()) : at]):
                sized[start].insert(0, Node(LEFT, start))
                sized[at].insert(0, Node(RIGHT, at))
        elif token in PAIRS:
            opened.append(at)
        elif token == r"\}" and tokens[at].startswith(BEGIN):
            sized[at - 1][:0] = Node(LEFT, at), Node(".", at)
            sized[at].insert(0, Node(RIGHT, at))
        elif token in (")", "]") and opened and row[opened[-1]].token in "([":  # as in [0, 1)
            opened.pop()
    for at in opened:
        if row[at].token in (r"\{", "[") and tokens[at + 2].startswith(BEGIN):
            sized[at].insert(0, Node(LEFT, at))
            sized[at + 1] += Node(RIGHT, at), Node(".", at)
    return [node for nodes in sized for node in nodes]


def _is_tall(row: Row) -> bool:
    inner = (argument for node in row if node.token not in SCRIPTS for argument in node.arguments)
    return any(node.token in _TALL or node.cells for node in row) or any(map(_is_tall, inner))
