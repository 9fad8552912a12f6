import itertools
from dataclasses import replace
from pathlib import Path

import pytest

from hmer_pll.core.errors import InputError
from hmer_pll.hmer.data.files import FormulaFiles
from tests.helpers import drawn
from tests.layouts import save_images


@pytest.fixture(autouse=True)
def images():
    """a, b, and c, whose pixels `copy` has too."""
    formulas = [replace(f, name=name) for f, name in zip(drawn(3), "abc", strict=True)]
    save_images(Path("images"), formulas)
    save_images(Path("images"), [replace(formulas[2], name="copy")], ".bmp")


def read(rows, **settings):
    Path("labels").write_text("\n".join(rows))
    settings = {"duplicates": "candidates", "skip_invalid": True} | settings
    data = FormulaFiles(images="images", labels="labels", val_fraction=0, **settings)
    data.load()
    labels = {formula.name: " ".join(formula.tokens) for formula in data.sets["train"]}
    return labels, [f"{fault.line}: {fault.message}" for fault in data.audit.faults]


def test_positions_that_differ_become_sets_in_any_order():
    rows = ["a\t2 x | c", "a.png\tz x 1 c", "a\t2 x \\oneof{l|1} c", "b\tx"]
    for order in itertools.permutations(rows):
        assert read(order) == ({"a": r"\oneof{2|z} x \oneof{1|l|\vert} c", "b": "x"}, [])


def test_typed_transcriptions_are_compared_as_tokens():
    assert read(["a\tx^2", "a\t$x^{z}$", "b\t\\le", "b\t\\leq"])[0] == {
        "a": r"x ^ { \oneof{2|z} }",
        "b": r"\leq",
    }


def test_images_with_the_same_pixels_share_their_sets():
    labels, _ = read(["c\t1 x", "copy\t1 X", "a\t1 y"])
    assert labels == {"a": "1 y", "c": r"1 \oneof{X|x}", "copy": r"1 \oneof{X|x}"}


def test_another_length_is_reported_and_the_commonest_is_kept():
    labels, [fault] = read(["a\t1 1 x", "a\tu x", "a\tn x"])
    assert labels == {"a": r"\oneof{n|u} x"}
    assert fault == "1: a cannot be merged with the same image's line 2: it has 3 tokens, not 2"


@pytest.mark.parametrize(("other", "cause"), [("x 2", "tokens, not"), ("x + 1 - 2", "braces")])
def test_with_no_majority_neither_is_kept(other, cause):
    rows = ["a\tx ^ { 2 }", f"a\t{other}", "b\ty"]
    labels, faults = read(rows)
    assert labels == {"b": "y"}
    assert [(fault[0], cause in fault) for fault in faults] == [("1", True), ("2", True)]
    with pytest.raises(InputError, match=r"labels, line 2: a cannot be merged"):
        read(rows, skip_invalid=False)


def test_an_image_in_two_splits_stays_a_fault():
    _, faults = read(["image,label,split", "a,x,train", "a,X,test"])
    assert faults == ["3: a is on line 2 too"]


@pytest.mark.parametrize("name", ["a", "a.png"])
def test_by_default_the_fault_names_the_setting(name):
    with pytest.raises(InputError, match=r"line 1( too)?; data\.duplicates=candidates"):
        read(["a\tx", f"{name}\tX"], duplicates="refuse", skip_invalid=False)


def test_another_choice_is_refused():
    with pytest.raises(InputError, match="'refuse' or 'candidates'"):
        read(["a\tx"], duplicates="merge")
