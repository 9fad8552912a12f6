"""`predict --expect` and `calibrate`, mostly with a reader that writes a digit for each stroke."""

import json
import shutil
from pathlib import Path

import pytest

import hmer_pll
from hmer_pll import calibrate, predict, score, train
from hmer_pll.core.checkpoint import load_checkpoint
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.runtime.inference import calibrating
from tests.helpers import OWN_IMAGES, STORED, table
from tests.readers import STORED_CAN, Counting, marks

FORMULAS = "--checkpoint", STORED_CAN, "--images", "in", "--labels", "labels.txt"


@pytest.fixture
def stub(monkeypatch):
    Path("in").mkdir()
    monkeypatch.setattr(predict, "load_model", lambda _: FormulaPredictor(Counting()))
    monkeypatch.setattr(
        calibrating,
        "restore_predictor",
        lambda stored, *_: FormulaPredictor(Counting(), stored.get("calibration")),
    )


def printed(outcome):
    assert outcome.status == 0, outcome.err
    return {row["name"]: row for row in map(json.loads, outcome.out.splitlines())}


def test_a_key_may_have_several_answers_whole_numbers_and_gaps(run, stub):
    for name in "abc":
        Path(f"in/{name}.png").write_bytes(marks(3))
    Path("key.csv").write_text("image,answer\na.png,124\na.png,123\nb,193\nabsent,15\n")
    outcome = run(predict, "--expect", "key.csv", "in")
    a, b, c = printed(outcome).values()
    assert (a["expected"], len(a["answers"])) == ("123", 2) and a["match"] > 0.9
    assert b["match"] < 0.1 and b["worst"] | {"log_probability": 0} == {
        "token": "9",
        "log_probability": 0,
        "at": b["symbols"][1]["at"],
        "position": 1,
    }
    assert "match" not in c and "c has no expected answer" in outcome.err


def test_a_key_names_the_lines_of_a_page(run, stub):
    Path("in/page.png").write_bytes(marks(2, rows=2))
    Path("key.txt").write_text("page/1\t1 2\npage/2\t1 7\n")
    rows = printed(run(predict, "--lines", "--expect", "key.txt", "in"))
    assert rows["page/1"]["match"] > 0.9 > 0.1 > rows["page/2"]["match"]


@pytest.mark.parametrize(
    ("key", "words"),
    [("b\tx\n", "names none of the inputs"), ("a\t\\frac{1}{\n", "line 1"), ("a\tx\n" * 21, "20")],
    ids=["others", "malformed", "many"],
)
def test_a_bad_key_is_refused(run, stub, key, words):
    Path("in/a.png").write_bytes(marks(1))
    Path("key.txt").write_text(key)
    run(predict, "--expect", "key.txt", "in").assert_refused(words)


def write_strokes(count):
    """One stroke is read surely and rightly. Three are read doubtfully and wrongly."""
    for n in range(count):
        Path(f"in/{n}.png").write_bytes(marks(1 if n % 4 else 3))
    Path("labels.txt").write_text(
        "".join(f"{n}\t{1 if n % 4 else '1 x 3'}\n" for n in range(count))
    )


def test_calibrate_sets_a_threshold_that_holds_for_its_own_search(run, stub):
    write_strokes(60)
    outcome = run(calibrate, *FORMULAS, "--precision", 0.85, "--out", "new.ckpt", "--json")
    figures, calibration = json.loads(outcome.out), load_checkpoint(Path("new.ckpt"))["calibration"]
    assert figures["count"] == 60 and 0.65 < figures["coverage"] < 0.85
    read = FormulaPredictor(Counting(), calibration)
    assert [found.accept for found in read(["in/0.png", "in/1.png"])] == [False, True]
    assert hmer_pll.load("new.ckpt").threshold == read.threshold == figures["threshold"]
    assert read.match_is_calibrated and read.configured(top=3, batch_size=2)("in/1.png").accept
    for otherwise in ({"beam": 1}, {"as_is": True}):
        assert "accept" not in read.configured(**otherwise)("in/1.png").as_dict()
    assert [line.accept for line in read.configured(lines=True)("in/1.png")] == [None]

    assert run(calibrate, *FORMULAS, "--checkpoint", "new.ckpt", "--out", "again.ckpt").status == 0
    assert hmer_pll.load("again.ckpt").threshold is None


def test_calibrate_keeps_a_file_that_appears_and_its_own_work_too(run, stub, monkeypatch):
    def fit(*_):
        Path("new.ckpt").write_text("another's")
        return {"beam": {"bias": 7.0}}

    write_strokes(4)
    monkeypatch.setattr(calibrating, "calibrate_on", fit)
    run(calibrate, *FORMULAS, "--out", "new.ckpt").assert_refused("is kept", "new-2.ckpt")
    assert Path("new.ckpt").read_text() == "another's"
    assert hmer_pll.load("new-2.ckpt").calibration["confidence"] == {"beam": {"bias": 7.0}}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--precision", 0.9], "20 samples are too few to show a precision of 0.9. It takes at"),
        (["--precision", 0.8], "20 samples are too few"),
        (["--precision", 98], "below 1"),
        (["--out", "labels.txt"], "exists"),
        (["--labels", "split.csv"], "is training data"),
    ],
)
def test_calibrate_refuses_and_writes_nothing(run, stub, flags, words):
    write_strokes(20)
    Path("split.csv").write_text("image,label,split\n1,x,train\n")
    run(calibrate, *FORMULAS, "--out", "new.ckpt", *flags).assert_refused(words)
    assert not Path("new.ckpt").exists()


def test_a_classifier_is_calibrated_on_unseen_images_alone(run, class_folders):
    assert (
        run(
            train, *OWN_IMAGES, f"data.images={class_folders}/train", "partial_rate=0", "run_dir=r"
        ).status
        == 0
    )
    given = "--checkpoint", "r", "--out", "new.ckpt", "--precision", 0.5, "--images"
    shutil.copy("r/checkpoints/best.ckpt", "copy.ckpt")
    shutil.copytree(class_folders / "train", "renamed")
    copied = "--checkpoint", "copy.ckpt", "--images", "renamed", "--json"
    figures = json.loads(run(calibrate, *copied, "--out", "held_out.ckpt").out)
    assert (figures["seen"], figures["count"]) == (160, 40)
    for row in table("r/training_labels.csv"):
        if row["split"] == "val":
            next(Path("renamed").rglob(f"{Path(row['image']).name}.png")).unlink()
    run(calibrate, *given, "renamed").assert_refused("is training data", "Left out: 160")

    # Labelled as the model has them, so that it is always right.
    old = hmer_pll.load(STORED / "papi")
    for n, path in enumerate(sorted(class_folders.glob("test/*/*.png"))):
        (folder := Path("in", old(path).label)).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / f"{n}.png")
    assert run(calibrate, *given, "in", "--checkpoint", STORED / "papi").status == 0
    before = printed(run(predict, "--json", "--checkpoint", STORED / "papi", "in"))
    after = printed(run(predict, "--json", "--checkpoint", "new.ckpt", "in"))
    assert all(after[name]["confidence"] > row["confidence"] for name, row in before.items())
    assert sum(row["accept"] for row in after.values()) >= 25
    assert hmer_pll.load("new.ckpt").portable().settings["threshold"] > 0
    run(predict, "--checkpoint", "new.ckpt", "--expect", "x", "in").assert_refused("for formulas")


def test_score_gives_precision_by_coverage_where_there_are_confidences(run):
    Path("labels.txt").write_text("a\tx\nb\tx\nc\tx\nd\tx\n")
    rows = [("a", "x", 0.9), ("b", "y", 0.6), ("c", "x", 0.3)]
    lines = (
        json.dumps({"name": n, "tokens": [t], "confidence": c, "accept": True}) for n, t, c in rows
    )
    Path("read.jsonl").write_text("\n".join(lines))
    given = "--labels", "labels.txt", "--plot", "curve.png", "--predictions"
    run(score, *given, "labels.txt").assert_refused("no confidences")
    table = json.loads(run(score, *given, "read.jsonl", "--json").out)["by_coverage"]
    points = [(row["threshold"], row["coverage"], row["precision"]) for row in table]
    assert points == [(0.9, 0.25, 1), (0.6, 0.5, 0.5), (0.3, 0.75, 2 / 3)]
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")
