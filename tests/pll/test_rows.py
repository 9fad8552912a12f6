"""Training on rows of numbers, from the command line and from scikit-learn."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hmer_pll import evaluate, predict, report, train
from hmer_pll.pll.estimator import PartialLabelClassifier
from tests import pages
from tests.helpers import EXAMPLE, METHODS, results, table

rng = np.random.default_rng(0)
LABELS = np.arange(200) % 4
ROWS = 100 + 10 * (np.eye(4, 6)[LABELS] + rng.normal(0, 0.15, (200, 6)))
SETS = (rng.random((200, 4)) < 0.3) | np.eye(4, dtype=bool)[LABELS]
SHORT = "experiment=pll_features", "logger=none", "trainer=cpu", "trainer.max_epochs=4"
SHORT += ("data.batch_size=16", "network.hidden=[32]")


@pytest.mark.parametrize("model", METHODS)
def test_every_method_learns(run, model):
    np.savez("t.npz", X=ROWS, candidates=SETS, y=LABELS)
    outcome = run(
        train, *SHORT, "data.features=t.npz", "data.folds=4", f"model={model}", "run_dir=r"
    )
    assert outcome.status == 0, outcome.err
    assert results("r")["metrics"]["test/accuracy"] > (0.45 if model in ("cavl", "pico") else 0.9)


def test_folds_are_summed_up_and_a_checkpoint_scores_another_table(run):
    np.savez("t.npz", X=ROWS, candidates=SETS, y=LABELS)
    folds = "data.features=t.npz", "data.folds=2", "data.fold=0,1", "hydra.sweep.dir=s"
    assert run(train, "-m", *SHORT, *folds).status == 0
    assert run(report, "s").status == 0
    first, second = sorted(path.parent for path in Path("s").rglob("results.json"))
    (row,) = table("s/report/results.csv")
    scores = [results(folder)["metrics"]["test/accuracy"] for folder in (first, second)]
    assert float(row["test/accuracy_mean"]) == pytest.approx(np.mean(scores), abs=1e-4)

    assert run(evaluate, f"checkpoint={second}", "run_dir=same").status == 0
    assert results("same")["metrics"].items() < results(second)["metrics"].items()
    np.savez("new.npz", X=ROWS[:8], y=[0, 1, 2, 3, 0, 0, 0, 0])
    outcome = run(evaluate, f"checkpoint={first}", "data.test_features=new.npz", "run_dir=e")
    assert outcome.status == 0, outcome.err
    assert results("e")["metrics"]["test/balanced_accuracy"] == pytest.approx((2 / 5 + 3) / 4)
    zero = {"class": "0", "count": "5", "accuracy": "0.4", "as 0": "2"}
    assert table("e/classes/test.csv")[0] == zero | {f"as {n}": "1" for n in (1, 2, 3)}
    run(predict, "--checkpoint", first, EXAMPLE).assert_refused("data.test_features")


def test_votes_overrule_answers_that_are_all_wrong_and_the_page_shows_them(run):
    names = np.array(["<b>ant", "bee", "cat", "dog"])
    answers = names[np.where(np.arange(200) < 4, (LABELS + 1) % 4, LABELS)]
    lines = [f"{','.join(map(str, row))},{one}" for row, one in zip(ROWS, answers, strict=True)]
    Path("t.csv").write_text("\n".join(["a,b,c,d,e,f,candidates", *lines]))
    settings = "data.features=t.csv", "data.answers=votes", "trainer.max_epochs=10"
    outcome = run(train, *SHORT, *settings, "run_dir=r")
    assert outcome.status == 0, outcome.err
    rows = table("r/training_labels.csv")
    assert [row["chosen"] for row in rows] == names[LABELS].tolist()
    page = Path("r/suspects.html").read_text("utf-8")
    assert "<b>ant" not in page
    suspects = sorted(rows, key=lambda row: -float(row["outside"]))[:4]
    assert {row["image"] for row in suspects} == {row["image"] for row in rows[:4]}
    assert set(re.findall(r'"name": "(row_\d+)"', page)[:4]) == {row["image"] for row in suspects}


def test_a_network_or_views_for_images_are_refused(run):
    np.savez("t.npz", X=ROWS, candidates=SETS)
    settings = *SHORT[:-1], "data.features=t.npz"
    run(train, *settings, "network=image_small").assert_refused("network=mlp")
    run(train, *settings, "augmentation=weak").assert_refused("augmentation=rows")


def test_the_estimator_in_a_pipeline_and_a_search():
    pipeline = make_pipeline(StandardScaler(), PartialLabelClassifier(epochs=5, batch_size=32))
    search = GridSearchCV(pipeline, {"partiallabelclassifier__method": ["cc", "papi"]}, cv=2)
    fitted = pickle.loads(pickle.dumps(search.fit(ROWS, SETS).best_estimator_))
    assert fitted.score(ROWS, LABELS) > 0.95
    np.testing.assert_allclose(fitted.predict_proba(ROWS).sum(axis=1), 1)
    assert not list(Path().iterdir())


def test_the_estimator_takes_sets_of_names_and_names_bad_input():
    names = np.array(["ant", "bee", "cat", "dog"])
    sets = [set(names[row]) for row in SETS]
    first, second = (PartialLabelClassifier(epochs=10).fit(ROWS, y) for y in (sets, SETS))
    assert first.predict(ROWS).tolist() == names[second.predict(ROWS)].tolist()
    with pytest.raises(ValueError, match="Row 1 has no candidates"):
        first.fit(ROWS[:3], [{"ant"}, set(), {"bee"}])
    with pytest.raises(ValueError, match="NaN"):
        first.fit(ROWS * np.nan, SETS)


def test_the_page_runs(run):
    pages.write_files("papi.md")
    for module, arguments in pages.commands("papi.md"):
        if "birds" in " ".join(arguments) or module is report:
            short = ["logger=none", "trainer.max_epochs=2"] * (module is train)
            outcome = run(module, *arguments, *short)
            assert outcome.status == 0, outcome.err
    assert table("folds/report/results.csv")[0]["seeds"] == "2"
    (script,) = (text for kind, text in pages.blocks("papi.md") if kind == "python")
    exec(script, names := {})
    assert names["model"].predict([[0.3, 4.3]]).tolist() == ["wren"]
