"""A feature that gives the answers away is named. One that is only good is not."""

from pathlib import Path

import numpy as np
import pytest

from hmer_pll.core.errors import InputError
from hmer_pll.pll.data.features import FeatureFiles

RNG = np.random.default_rng(0)
Y = RNG.integers(4, size=200)
ONE_HOT = np.eye(4)[Y]
SETS = (ONE_HOT + np.eye(4)[(Y + RNG.integers(1, 4, size=200)) % 4]) > 0
NOISE = np.column_stack([RNG.normal(size=200), RNG.integers(2, size=(200, 2))])

LEAKS = {
    "a copy": Y,
    "other numbers": np.array([17.5, -3, 0.25, 8])[Y],
    "with a few slips": np.where(np.arange(200) % 50, Y, (Y + 1) % 4),
    "with a few unknown": np.where(np.arange(200) % 50, Y, -1),
    "one-hot": ONE_HOT,
    "one-hot, scaled and without the first": 3 * ONE_HOT[:, 1:] - 1,
    "the id of a source": Y + 4 * RNG.integers(5, size=200),
    "the row's number when they were sorted": Y.argsort(kind="stable").argsort() + 1,
}
HONEST = {
    "a measurement that parts all classes": Y + RNG.normal(0, 0.05, 200),
    "the same in whole numbers": 20 * Y + RNG.integers(5, size=200),
    "a property of one class": Y == 2,
    "a property of two": Y < 2,
    "a good guess": np.where(RNG.random(200) < 0.85, Y, RNG.integers(4, size=200)),
    "the row's number": np.arange(200),
}


def table(extra, labelled=True, **settings):
    rows = np.column_stack([NOISE, extra])
    titles = [f"f{at}" for at in range(rows.shape[1])]
    lines = [",".join([*titles, "candidates", "label"])]
    for row, own, label in zip(rows, SETS, Y, strict=True):
        answers = "|".join(np.array([*"abcd"])[own]), "abcd"[label] if labelled else ""
        lines.append(",".join([*map(str, row), *answers]))
    Path("t.csv").write_text("\n".join(lines))
    return FeatureFiles(features="t.csv", **settings)


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("coding", LEAKS)
def test_a_column_that_gives_the_label_away_is_named(coding, labelled):
    with pytest.raises(InputError, match=r"away in the feature f3(,f[456])*, so"):
        table(LEAKS[coding], labelled).load()


def test_so_are_the_candidates_as_features():
    with pytest.raises(InputError, match="candidates away in the feature f3,f4,f5,f6, so"):
        table(SETS).load()


def test_a_matrix_names_it_by_its_number():
    np.savez("t.npz", X=np.column_stack([Y, NOISE]), candidates=SETS, y=Y)
    with pytest.raises(InputError, match=r"data.trusted_features=\[1\]"):
        FeatureFiles(features="t.npz").load()
    FeatureFiles(features="t.npz", trusted_features=[1]).load()


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("feature", HONEST)
def test_a_strong_feature_stays(feature, labelled):
    (data := table(HONEST[feature], labelled)).load()
    assert data.spec["features"] == 4


def test_a_run_that_began_with_such_a_column_resumes():
    (began := table(Y, trusted_features=["f3"])).load()
    (resumed := table(Y)).load(began.spec)
    assert resumed.spec == began.spec


@pytest.mark.parametrize("name", ["lost", "msrc-v2", "bird-song"])
def test_the_fields_tables_pass(real_data, name):
    (data := FeatureFiles(features=real_data / f"partial-labels/{name}.mat")).load()
    assert data.sizes["train"] > 1000
