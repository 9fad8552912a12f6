"""Tables of numbers as people keep them: each is read as a clean one, or its fault is named."""

from pathlib import Path

import numpy as np
import pytest
from scipy import io, sparse

from hmer_pll.core.data.datamodule import Mode
from hmer_pll.core.errors import InputError
from hmer_pll.pll.data.features import FeatureFiles

ROWS = np.arange(14.0).reshape(7, 2) ** 2 / 4
LABELS = np.arange(7) % 3
TRUE = np.eye(3, dtype=int)[LABELS]
SETS = TRUE | np.roll(TRUE, 1, axis=1) * (np.arange(7)[:, None] < 4)
CELLS = ["|".join(map(str, np.flatnonzero(row))) for row in SETS]


def loaded(features, **settings):
    data = FeatureFiles(features=features, val_fraction=0, **settings)
    data.load()
    return data


def assert_clean(data):
    np.testing.assert_array_equal(data.sets["train"].features, ROWS)
    np.testing.assert_array_equal(data.sets["train"].named, SETS)


def write_csv(header="a,b,candidates", row="{a},{b},{cell}", rows=ROWS, cells=CELLS, name="t.csv"):
    pairs = enumerate(zip(rows, cells, strict=True))
    lines = [row.format(n=n, a=a, b=b, cell=cell) for n, ((a, b), cell) in pairs]
    Path(name).write_text("\n".join([header, *lines]))
    return name


@pytest.mark.parametrize(
    "turned", [(), ("data",), ("target", "partial_target"), ("data", "target")]
)
def test_a_mat_file_either_way_round(turned):
    arrays = {"data": ROWS, "target": TRUE.T, "partial_target": sparse.csc_matrix(SETS.T * 1.0)}
    io.savemat("t.mat", {key: array.T if key in turned else array for key, array in arrays.items()})
    data = loaded("t.mat")
    assert_clean(data)
    assert data.sets["train"].labels.tolist() == LABELS.tolist()
    assert data.spec["classes"] == ["1", "2", "3"]  # as MATLAB counts


def test_numpys_files():
    np.savez("t.npz", X=ROWS, candidates=SETS.astype(bool))
    np.save("x.npy", ROWS)
    np.save("s.npy", SETS)
    np.savetxt("x.txt", ROWS)
    assert_clean(loaded("t.npz"))
    assert_clean(loaded("x.npy", candidates="s.npy"))
    assert_clean(loaded("x.txt", candidates="s.npy"))


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("a,b,candidates", "{a},{b},{cell}"),
        (",a,b,candidates", "{n},{a},{b},{cell}"),  # pandas numbers its rows
        ("Birds\na,b,candidates", "{a},{b},{cell}"),
        ("Birds,,\n,,\nby Ann,,\na,b,candidates", "{a},{b},{cell}"),
        ("Birds, spring 2024\na,b,candidates", "{a},{b},{cell}"),
        ("sep=,\na,b,candidates", "{a},{b},{cell}"),
        ("a,b,candidates,,", "{a},{b},{cell},,"),
        ("Candidates\tname\ta\tb", "{cell}\tr{n}\t{a}\t{b}"),
    ],
)
def test_a_sheet(header, row):
    assert_clean(loaded(write_csv(header, row)))


@pytest.mark.parametrize("above", ["", "sep=;\n", "Vögel\n", "Klasse 3, Herbst;;\n"])
def test_semicolons_and_decimal_commas(above):
    path = Path(write_csv(f"{above}a;b;candidates", "{a};{b};{cell}"))
    path.write_text(path.read_text().replace(".", ","))
    assert_clean(loaded(path))


@pytest.mark.parametrize("above", ["", "sep=,\n", "Birds,,\n"])
def test_numbers_with_no_header_and_a_row_that_repeats_the_first(above):
    for name, numbers in (("x.csv", ROWS), ("s.csv", SETS)):
        Path(name).write_text(above + "".join(f"{','.join(map(str, r))},\n" for r in numbers))
    assert_clean(loaded("x.csv", candidates="s.csv"))


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("1.033;0,5|987;2,25", [[1033, 0.5], [987, 2.25]]),
        ("1.033,5;1,033|-2.000.000;7", [[1033.5, 1.033], [-2e6, 7]]),
        ("1.033;0,5|0.25;1", [[1.033, 0.5], [0.25, 1]]),  # a column's own cells count first
        ("1,033;2|2,500;3", [[1.033, 2], [2.5, 3]]),
        ('"1,033",0.5|"12,000.5",1.033', [[1033, 0.5], [12000.5, 1.033]]),
        ("1.033,2|2.500,3", [[1.033, 2], [2.5, 3]]),
        ("1\u202f033,5\t1'033|1.033\t2,5E-1", [[1033.5, 1033], [1033, 0.25]]),
        ("987;1|1.033;2", "line 3: 1.033 may be 1.033 or 1033"),
        ("1,033\t1|987\t2", "line 2: 1,033 may be 1.033 or 1033"),
        ("0,5;1|0.5;1|1,033;2", "line 4: 1,033 may be"),
    ],
)
def test_thousands_are_told_from_decimals(rows, expected):
    separator = next(mark for mark in ";\t," if mark in rows)
    lines = [f"{row}{separator}x|y" for row in rows.split("|")]
    Path("t.csv").write_text("\n".join([separator.join(["a", "b", "candidates"]), *lines]), "utf-8")
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            loaded("t.csv")
    else:
        np.testing.assert_allclose(loaded("t.csv").sets["train"].features, expected, rtol=1e-6)


def test_a_run_resumes_on_the_numbers_that_it_began_with():
    Path("t.csv").write_text("item;b;candidates\n1.033;0,5;x|y\n1.033,5;1;x\n987;2;y")
    data = FeatureFiles(features="t.csv", val_fraction=0, skip_invalid=True)
    spec = {"classes": ["x", "y"], "label_rules": "cleaned"}
    data.load(spec, Mode.RESUME)
    np.testing.assert_allclose(data.sets["train"].features, [[1.033, 0.5], [987, 2]], rtol=1e-6)


@pytest.mark.parametrize("header", ["candidates", "Birds\nCandidates"])
@pytest.mark.parametrize("names", ["012", ["cat", "dog", "fox"]])
def test_candidates_in_a_single_column(header, names):
    cells = ["|".join(np.array(list(names))[row == 1]) for row in SETS]
    Path("s.csv").write_text("\n".join([header, *cells]))
    assert_clean(loaded(write_csv("a,b", "{a},{b}"), candidates="s.csv"))


def test_a_crowds_answers_are_matched_by_task():
    rows = [f"{n},w{name},{name}" for n, cell in enumerate(CELLS) for name in cell.split("|")]
    Path("s.csv").write_text("\n".join(["task,worker,label", *rows[::-1]]))
    assert_clean(loaded(write_csv("task,a,b", "{n},{a},{b}"), candidates="s.csv"))


def test_a_header_that_lacks_a_cell_is_no_title():
    with pytest.raises(InputError, match="line 2: more cells than the header"):
        loaded(write_csv("a,b", "{n},{a},{b}"))  # as R writes its rows' names


def test_candidates_of_their_own_file_are_matched_by_name():
    write_csv("name,a,b", "r{n},{a},{b}")
    lines = [f"r{n},{cell}" for n, cell in enumerate(CELLS)]
    Path("s.csv").write_text("\n".join(["name,candidates", *lines[::-1]]))
    assert_clean(loaded("t.csv", candidates="s.csv"))


def test_a_test_table_is_read_by_its_titles():
    write_csv("b,a,label", "{b},{a},{cell}", cells=LABELS, name="test.csv")
    data = loaded(write_csv(), test_features="test.csv")
    np.testing.assert_array_equal(data.sets["test"].features, ROWS)


@pytest.mark.parametrize("bad", ["nan", "", "inf", "1e39", "high"])
def test_a_feature_that_is_no_number_is_named(bad):
    rows = ROWS.astype(object)
    rows[2, 1] = bad
    with pytest.raises(InputError, match=r"4.*row_3 has no finite number as its feature b"):
        loaded(write_csv(rows=rows))
    assert loaded("t.csv", skip_invalid=True).sizes == {"train": 6}


def test_a_row_with_a_slip_is_listed_once():
    data = loaded(write_csv(cells=[*CELLS[:6], "0 1"]), skip_invalid=True)
    assert [(fault.line, fault.message[:14]) for fault in data.audit.faults] == [
        (8, "0 1 looks like")
    ]


def test_a_row_with_no_candidates_is_named():
    np.savez("t.npz", X=ROWS, candidates=SETS * (np.arange(7) != 4)[:, None], y=LABELS)
    with pytest.raises(InputError, match="row_5 has no candidates"):
        loaded("t.npz")


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"X": ROWS, "candidates": SETS[:5]}, "same number of samples"),
        ({"X": ROWS, "candidates": SETS * 0.5}, "a 0 or 1"),
        ({"X": ROWS, "candidates": SETS, "y": LABELS + 1}, "true label 3"),
        ({"rows": ROWS, "sets": SETS}, "has the arrays rows, sets"),
        ({"X": np.array([{}]), "candidates": SETS}, "Python objects"),
    ],
)
def test_arrays_that_do_not_fit(arrays, cause):
    np.savez("t.npz", **arrays)
    with pytest.raises(InputError, match=cause):
        loaded("t.npz")


def test_each_row_is_tested_in_one_fold_and_scaled_by_the_others():
    folds = [loaded(write_csv(), folds=3, fold=fold) for fold in range(3)]
    assert (
        sorted(n for data in folds for n in data.sets["test"].names)
        == loaded("t.csv").sets["train"].names
    )
    for data in folds:
        assert not set(data.sets["train"].names) & set(data.sets["test"].names)
        assert data.spec["mean"] == pytest.approx(data.sets["train"].features.mean(dim=0).tolist())
