"""A report's headline figures as a booktabs table."""

from collections.abc import Mapping, Sequence

from hmer_pll.core.tables.writing import Rows
from hmer_pll.runtime.report.groups import Group
from hmer_pll.runtime.report.tables import paper_rows

_NAMED = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater"}
_ESCAPES = str.maketrans(
    {sign: rf"\text{name}{{}}" for sign, name in (_NAMED | {"|": "bar", "±": "pm"}).items()}
    | {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # after a row's end they would be its argument
    | dict.fromkeys(map(chr, range(32)), " ")
)


def booktabs(groups: Sequence[Group], names: Rows, tests: Sequence[Mapping[str, float]]) -> str:
    rows = [[cell.translate(_ESCAPES) for cell in row] for row in paper_rows(groups, names, tests)]
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    columns = "l" * len(names[0]) + "r" * (len(rows[0]) - len(names[0]))
    lines = [r"% Needs \usepackage{booktabs}. results.md says what the figures are."]
    lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
