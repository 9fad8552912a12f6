import pytest

from hmer_pll.hmer.evaluation.error_analysis import by_length, by_symbol
from hmer_pll.hmer.evaluation.metrics import structure


@pytest.mark.parametrize(
    ("label", "reading", "same"),
    [
        ("x ^ { 2 } + 1", r"y ^ { z } - \pi", True),
        (r"\frac { a } { b }", r"\frac { 1 } { \sin }", True),
        (r"\sqrt [ 3 ] { x }", r"\sqrt [ n ] { 2 }", True),
        ("[ a ]", "( b )", True),
        ("x ^ { 2 }", "x _ { 2 }", False),
        ("x ^ { 2 }", "x 2", False),
        ("a + b", "a b", False),
        (r"\sqrt { x }", r"\overline { x }", False),
        (r"\sqrt [ 3 ] { x }", r"\sqrt { x }", False),
        (r"\begin{matrix} a & b \end{matrix}", r"\begin{matrix} a \\ b \end{matrix}", False),
    ],
)
def test_the_structure_ignores_symbols_and_nothing_else(label, reading, same):
    assert (structure(label.split()) == structure(reading.split())) == same


def test_by_length():
    pairs = [("a" * 10, "a" * 10), ("a", "b"), ("a" * 11, "a" * 11), ("a" * 51, "")]
    found = [(row["tokens"], row["count"], row["exprate"]) for row in by_length(pairs)]
    assert found == [("1 to 10", 2, 0.5), ("11 to 20", 1, 1), ("over 50", 1, 0)]


def test_by_symbol():
    rows = by_symbol([("x+1", "x+l"), ("1=1", "l=1"), ("x+y", "xy"), ("y", "y.")])
    assert [tuple(row.values()) for row in rows] == [
        ("1", 3, 2, 0, 0, "l"),
        ("+", 2, 0, 1, 0, ""),
        (".", 0, 0, 0, 1, ""),
    ]
