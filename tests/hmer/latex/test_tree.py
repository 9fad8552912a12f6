import pytest

from hmer_pll.hmer.latex.tree import Malformed, Parser, TokenLimits


def outline(row):
    """A node is its token, then `[option]`, each `(argument)`, and `<cells>`."""
    return " ".join(
        node.token
        + ("" if node.option is None else f"[{outline(node.option)}]")
        + "".join(f"({outline(argument)})" for argument in node.arguments)
        + "".join(f"<{', '.join(map(outline, cells))}>" for cells in node.cells)
        for node in row
    )


def parsed(text, **settings):
    return " / ".join(map(outline, Parser(text.split(), **settings).rows()))


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        (r"\sqrt [ 3 ] x ^ { a b }", r"\sqrt[3](x) ^(a b)"),
        (r"2 { } ^ 1 \mathbf v", r"2 {() ^(1) \mathbf(v)"),
        (r"{ a \over b } c", r"{(\frac(a)(b)) c"),
        (r"\begin{array} { c c } 1 \end{array}", r"\begin{array}(c c) 1 \end{array}"),
    ],
)
def test_the_tree_keeps_what_normalising_leaves_out(text, tree):
    assert parsed(text, typed=TokenLimits()) == tree


@pytest.mark.parametrize(
    ("text", "mended", "fault"),
    [
        (r"\frac { a", r"\frac(a)()", "a { that is never closed"),
        ("x ^ _ 2", "x ^() _(2)", "lacks an argument"),
        ("a } b", "a / b", "closes nothing"),
        (r"{ \sqrt [ 3 } x", r"{(\sqrt[3]()) x", "closes nothing"),
    ],
)
def test_a_fault_is_mended_in_a_reading_and_refused_in_typed_latex(text, mended, fault):
    assert parsed(text) == mended
    with pytest.raises(Malformed, match=fault):
        parsed(text, typed=TokenLimits())


def test_a_matrixs_breaks_end_what_a_cell_left_open():
    text = r"\begin{matrix} x ^ { a & b \\ \sqrt \end{matrix} y"
    assert parsed(text, matrices=True) == r"\begin{matrix}<x ^(a), b><\sqrt()> y"


def test_a_node_knows_its_tokens_index():
    [[fraction, last]] = Parser([r"\frac", "{", "a", "}", "b", "c"]).rows()
    assert [node.index for [node] in fraction.arguments] == [2, 4]
    assert (fraction.index, last.index) == (0, 5)
