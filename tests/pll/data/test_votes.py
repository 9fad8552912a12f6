from pathlib import Path

import numpy as np
import pytest
import torch

from hmer_pll.core.errors import InputError
from hmer_pll.core.soft_targets import restricted_softmax
from hmer_pll.pll.data.candidates import Uniform
from hmer_pll.pll.data.drawn import draw_letters
from hmer_pll.pll.data.features import FeatureFiles
from hmer_pll.pll.data.votes import estimate_odds

BY_COLUMN = "x,annotator_1,annotator_2,annotator_3\n1,cat,cat,dog\n2,fox,,dog\n3,fox,fox,fox"
BY_ROW = "name,answer\na,cat\nb,fox\na,cat\na,dog\nb,dog\nc,fox\nc,fox\nc,fox"


def loaded(sheet, **settings):
    Path("votes.csv").write_text(sheet)
    Path("rows.csv").write_text("name,x\na,1\nb,2\nc,3")
    files = {"features": "rows.csv", "candidates": "votes.csv"}
    files = files if sheet == BY_ROW else {"features": "votes.csv"}
    data = FeatureFiles(**files, val_fraction=0, **settings)
    data.load()
    return data


@pytest.mark.parametrize("sheet", [BY_COLUMN, BY_ROW])
@pytest.mark.parametrize(
    ("answers", "weights"),
    [
        ("union", [[1, 1, 0], [0, 1, 1], [0, 0, 1]]),
        ("majority", [[1, 0, 0], [0, 1, 1], [0, 0, 1]]),  # a tie stays open
        ("votes", [[9, 3, 1], [1, 3, 3], [1, 1, 27]]),
    ],
)
def test_what_the_answers_become(sheet, answers, weights):
    evidence = loaded(sheet, answers=answers, vote_odds=3).evidence_of("train")
    expected = torch.tensor(weights) * torch.tensor([0.5, 0.3, 0.2])
    beliefs = restricted_softmax(torch.tensor([0.5, 0.3, 0.2]).log().expand(3, 3), evidence)
    torch.testing.assert_close(beliefs, expected / expected.sum(dim=1, keepdim=True))


def test_a_method_that_needs_sets_refuses_votes():
    with pytest.raises(InputError, match="cannot weigh votes"):
        loaded(BY_COLUMN, answers="votes").provide(frozenset({"sets"}))


def test_the_odds_are_recovered_from_agreement():
    chances = [0.7, *[0.3 / 4] * 4]
    votes = torch.tensor(np.random.default_rng(0).multinomial(3, chances, size=5000))
    assert estimate_odds(votes) == pytest.approx(chances[0] / chances[1], rel=0.05)
    assert estimate_odds(votes[:3]) is None
    assert estimate_odds((votes > 0).long()) is None


@pytest.mark.parametrize("rate", [0.0, 0.3])
def test_drawn_sets_miss_the_truth_at_the_set_rate_and_are_never_empty(rate):
    images, classes = draw_letters("", 1000, seed=0), list("0123456789")
    sets = Uniform(rate, miss_rate=0.2).draw(images, classes, seed=0)
    held = sets[range(1000), images.labels]
    assert held.float().mean() == pytest.approx(0.8, abs=0.04)
    assert sets.any(dim=1).all()
    assert torch.equal(sets[held], Uniform(rate).draw(images, classes, seed=0)[held])
