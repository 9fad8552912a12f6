import itertools
import pickle
import random

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from hmer_pll.hmer.data.formula import Formula
from hmer_pll.hmer.data.look_alikes import LookAlikes
from hmer_pll.hmer.data.vocabulary import Vocabulary
from hmer_pll.hmer.latex.normal_form.normalising import tokenise
from hmer_pll.hmer.latex.oneof import candidates_of, nearest, one_of
from tests.hmer.data.formats.test_labels import FORMS, read
from tests.mutations import mutations

IN_TOKENS, TYPED = "ok\tx ^ { 2 }\nok2\tx _ { 1 }\n", "ok\tx^2\nok2\t\\frac12\n"


@pytest.mark.parametrize("others", ["", IN_TOKENS, TYPED])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"a \oneof{x|\times} b", r"a \oneof{\times|x} b"),
        (r"a \oneof { \times | x } b", r"a \oneof{\times|x} b"),
        (r"| \oneof{\vert|1|1} |", r"| \oneof{1|\vert} |"),
        (r"\oneof{\||\{|\}}", r"\oneof{\{|\||\}}"),
        (r"\oneof{x} \oneof{米|*}", r"x \oneof{*|米}"),
        (r"x \oneof{_|^} { \oneof{z|2} }", r"x \oneof{^|_} { \oneof{2|z} }"),
    ],
)
def test_a_set_is_one_position_however_it_is_written(others, text, expected):
    labels, faults = read(f"{others}a\t{text}")
    assert (labels["a"], faults) == (expected, [])


@pytest.mark.parametrize(
    ("typed", "tokens"),
    [
        (r"$a\oneof{x|×}b$", r"a \oneof{\times|x} b"),
        (r"x^\oneof{2|z}_i", r"x _ { i } ^ { \oneof{2|z} }"),
        (
            r"\frac\oneof{1|\mid}\oneof{\mathrm{c}|{C}}",
            r"\frac { \oneof{1|\vert} } { \oneof{C|c} }",
        ),
        (r"x\oneof{^|_}2", r"x \oneof{^|_} { 2 }"),
        (r"\oneof{\lt|\left(}y", r"\oneof{(|<} y"),
    ],
)
def test_in_typed_latex(typed, tokens):
    assert read(f"a\t{typed}") == ({"a": tokens}, [])
    assert tokenise(tokens) == tokenise(typed)


@pytest.mark.parametrize("form", FORMS)
def test_in_every_form_of_label_file(form):
    texts = [r"\oneof{,|.} a", r"| \oneof{1|\vert}", r"\oneof{:|;}"] * 4
    labels, faults = read(FORMS[form]([(f"v1.{n}", text) for n, text in enumerate(texts)]))
    assert (list(labels.values()), faults) == (texts, [])


@pytest.mark.parametrize("others", [IN_TOKENS, TYPED])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (r"a \oneof{x|y b", "braces are missing or open"),
        (r"\oneof x | y", "braces are missing or open"),
        (r"a \oneof", "braces are missing or open"),
        (r"x ^ { \oneof{2|z }", "never closed"),
        (r"\oneof{}", "an empty candidate"),
        (r"\oneof{x|}", "an empty candidate"),
        (r"\oneof{1||}", r"the token | is \vert"),
        (r"\oneof{x,y}", "x,y in"),
        (r"\oneof{x y|z}", "not one token"),
        (r"\oneof{12|z}", "not one token"),
        (r"\oneof{\frac{1}{2}|z}", "not one token"),
        (r"\oneof{x|\oneof{y|z}}", "a set within the set"),
        (r"\oneof{" + "x|" * 600 + "y}", "more than 1000 characters"),
    ],
)
def test_a_malformed_set_is_a_fault_with_its_line(others, text, cause):
    labels, [fault] = read(f"{others}a\t{text}")
    assert list(labels) == ["ok", "ok2"]
    assert fault.startswith("3: a has") and cause in fault


@pytest.mark.parametrize("text", [r"x\oneof{^|a}2", r"\oneof{\quad|a}1", r"a\oneof{\over|-}b"])
def test_a_typed_candidate_has_ink_and_the_others_arguments(text):
    labels, [fault] = read(f"a\t{text}")
    assert not labels and "candidate" in fault


def test_a_dictionary_says_what_is_one_token():
    assert read("a\t\\oneof{12|z}", known=frozenset({"12"})) == ({"a": r"\oneof{12|z}"}, [])


@pytest.mark.parametrize("label_format", ["tokens", "latex"])
def test_damaged_sets_are_faults_or_read_back_as_they_are_written(label_format):
    seeds = [r"a \oneof{x|\times} b", r"x ^ { \oneof{1|\vert|\}} } \oneof{c|C}"]
    outcomes = set()
    for text in mutations(seeds, [*"{}|\\ ^", r"\oneof", r"\oneof{", r"\vert"], 400):
        labels, faults = read(f"a\t{text}", label_format=label_format)
        outcomes.add(bool(faults))
        if not faults:
            assert read(f"a\t{labels['a']}", label_format=label_format) == (labels, [])
    assert outcomes == {True, False}


def test_a_set_reaches_a_loaders_workers():
    assert pickle.loads(pickle.dumps(one_of(["|", "1"]))).candidates == ("1", "|")


def test_the_nearest_transcription_is_that_of_trying_them_all():
    rng = random.Random(0)
    for _ in range(500):
        label = [one_of(rng.sample("abcd", rng.randint(1, 3))) for _ in range(rng.randint(1, 5))]
        reading = rng.choices("abcd", k=rng.randint(0, 6))
        allowed = list(itertools.product(*map(candidates_of, label)))
        found = nearest(label, reading)
        assert found in allowed
        least = min(Levenshtein.distance(one, reading) for one in allowed)
        assert Levenshtein.distance(found, reading) == least


def draw(tokens, rate, vocabulary="xXy+a"):
    look_alikes = LookAlikes(["x X y", "+ t"], rate)
    formulas = [Formula("f", tuple(tokens), None)]
    known = Vocabulary.from_transcriptions([vocabulary])
    return look_alikes.draw(formulas, known, np.random.default_rng(0))[0].tokens


def test_each_look_alike_joins_by_itself_with_the_rate():
    sets = [set(candidates_of(position)) for position in draw("x" * 5000, 0.7)]
    assert all("x" in found for found in sets)
    for others, chance in (({"X"}, 0.7), ({"y"}, 0.7), ({"X", "y"}, 0.49)):
        assert np.mean([others < found for found in sets]) == pytest.approx(chance, abs=0.025)


def test_a_drawn_set_tells_nothing_of_its_truth_and_holds_known_tokens():
    assert draw("xXy+a", 1) == (*[r"\oneof{X|x|y}"] * 3, "+", "a")
    assert draw("xXy+a", 0) == tuple("xXy+a")
