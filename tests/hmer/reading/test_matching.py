import math

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

import hmer_pll
from hmer_pll.core.errors import InputError
from hmer_pll.hmer.latex.near_misses import NearMisses
from hmer_pll.hmer.latex.normal_form.normalising import tokenise
from hmer_pll.hmer.reading.correcting import examine, suggest
from hmer_pll.hmer.reading.matching import rescore_tokens
from tests.helpers import EXAMPLE, EXAMPLE_LATEX, EXAMPLE_TOKENS
from tests.readers import set_on

TOKENS = tuple(EXAMPLE_TOKENS.split())


@pytest.fixture(scope="module")
def read():
    return hmer_pll.load()


@pytest.fixture(scope="module")
def found(read):
    return read(EXAMPLE)


def test_the_truth_matches_and_a_changed_digit_is_found_where_it_stands(read, found):
    true, wrong = (read.score(found, t) for t in (EXAMPLE_LATEX, EXAMPLE_LATEX.replace("4", "7")))
    assert true.match > 0.9 > 0.1 > wrong.match
    assert [symbol.at for symbol in true.symbols[:-1]] == [symbol.at for symbol in found.symbols]
    assert sum(s.log_probability for s in wrong.symbols) == pytest.approx(wrong.log_probability)
    (four,) = (symbol for symbol in found.symbols if symbol.token == "4")
    assert (wrong.worst.token, wrong.worst.position) == ("7", four.position)
    assert math.dist(wrong.worst.at, four.at) < 10


def test_an_answer_that_stops_early_fails_at_its_end_and_one_good_answer_is_enough(read, found):
    short = read.expect(found, "x")
    assert short.match < 0.1 and short.worst.token is None
    another, near = read.expect(found, ["x+12", EXAMPLE_LATEX.replace("4", "7")]).answers
    assert another.match < near.match
    either = read.expect(found, ["x", TOKENS, r"x={-b\pm\sqrt{b^2-4ac}\over 2a}"])
    assert either.expected == EXAMPLE_LATEX
    assert either.match == pytest.approx(either.answers[1].match, abs=1e-3)


def test_a_symbol_that_the_model_lacks_is_never_confirmed(read, found):
    checked = read.expect(found, EXAMPLE_LATEX.replace("x", r"\beth"))
    assert checked.match < 1e-9 and checked.worst.token == r"\beth" and r"\beth" in checked.hint


@pytest.mark.parametrize("answers", ["", r"\frac{1}{", "x" * 2000, [], ["x"] * 21], ids=range(5))
def test_bad_answers_are_refused(read, found, answers):
    with pytest.raises(InputError):
        read.expect(found, answers)


def test_cans_log_probability_is_its_softmax(tmp_path):
    read = hmer_pll.load(
        set_on(tmp_path / "can.ckpt", eos=math.log(5), x=math.log(3), y=math.log(2))
    )
    fit = read.score(EXAMPLE, "xy")
    np.testing.assert_allclose(
        np.exp([s.log_probability for s in fit.symbols]), [0.3, 0.2, 0.5], 1e-4
    )
    (decoding,) = read.reader.rescore(
        np.asarray(read(EXAMPLE).image), [[read.reader.vocabulary.index("x")]]
    )
    assert [read.reader.vocabulary[index] for index in decoding.runners_up] == ["eos", "x"]


@pytest.mark.parametrize(
    "label", [EXAMPLE_TOKENS.replace("4", "9"), EXAMPLE_TOKENS.replace("4 ", ""), "y + 1 2"]
)
def test_the_suggestion_mends_a_label_or_replaces_one_of_another_picture(read, found, label):
    assert suggest(read.reader, found.crop.pixels, tuple(label.split())) == TOKENS


@pytest.mark.parametrize(("right", "wrong"), [("4 a c", "4 a ^ { c }"), ("b ^ { 2 }", "b 2")])
def test_a_suggestion_drops_or_adds_a_script_with_its_braces(read, found, right, wrong):
    class NeverReads(type(read.reader)):
        def read(self, images):
            raise AssertionError("One edit should have mended it.")

    label = tuple(EXAMPLE_TOKENS.replace(right, wrong).split())
    assert label != TOKENS
    assert suggest(NeverReads(**vars(read.reader)), found.crop.pixels, label) == TOKENS


def test_a_near_miss_is_one_symbol_away_and_still_sound():
    labels = [
        TOKENS,
        ("x", "^", "{", "2", "}"),
        tokenise(r"\sqrt[3]{7}+\begin{matrix}1&2\end{matrix}"),
    ]
    near_miss = NearMisses(labels)
    misses = [(label, near_miss(label)) for label in labels * 60]
    assert {Levenshtein.distance(*pair) for pair in misses} == {1}
    assert {len(miss) - len(label) for label, miss in misses} == {-1, 0, 1}
    assert all(tokenise(" ".join(miss)) == miss for _, miss in misses)


def test_a_label_that_the_decoder_has_by_heart_is_still_doubted_and_mended(read, found):
    label = tuple(EXAMPLE_TOKENS.replace("4", "9").split())

    class ByHeart(type(read.reader)):
        def rescore(self, pixels, readings):
            decodings = super().rescore(pixels, readings)
            scores = [np.maximum(one.log_probabilities, -0.01) for one in decodings]
            return [v._replace(log_probabilities=s) for v, s in zip(decodings, scores, strict=True)]

    reader, pixels = ByHeart(**vars(read.reader)), found.crop.pixels
    wrong, true = (np.array(v.log_probabilities) for v in examine(reader, pixels, [label, TOKENS]))
    assert label[wrong.argmin()] == "9" and wrong.min() < true.min() - 3
    assert suggest(reader, pixels, label) == TOKENS


def test_an_answer_matches_without_its_style_and_comes_back_with_it(read, found):
    checked = read.expect(found, styled := EXAMPLE_LATEX.replace("x", r"\mathbf{x}"))
    assert checked.match == pytest.approx(read.expect(found, EXAMPLE_LATEX).match)
    assert (checked.expected, checked.hint) == (styled, None)


def test_long_answers_are_rescored_in_small_batches_and_only_as_far_as_they_may_match(read, found):
    class Counting(type(read.reader)):
        def rescore(self, pixels, readings):
            sizes.append(sum(map(len, readings)))
            return [known._replace(ids=r, log_probabilities=[0] * (len(r) + 1)) for r in readings]

    sizes, (known,) = [], rescore_tokens(read.reader, found.crop.pixels, [["x"]])
    counting = type(read)(Counting(**vars(read.reader)))
    checked = counting.expect(found, [f"{n}" + "+1" * 494 for n in range(10, 30)])
    assert max(sizes) <= 600 and sum(sizes) < 2500
    assert checked.match < 1e-9 and checked.answers[0].symbols[-2].position == 989
