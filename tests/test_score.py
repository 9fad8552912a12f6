import json
from pathlib import Path

import pytest

from hmer_pll import score


@pytest.fixture
def scored(run):
    def scored(labels, predictions, *flags):
        Path("labels.txt").write_bytes(labels.encode())
        Path("read.tsv").write_bytes(predictions.encode())
        return run(score, "--labels", "labels.txt", "--predictions", "read.tsv", *flags)

    return scored


def test_densewaps_published_readings(run, real_data):
    labels, readings = (
        real_data / "crohme/14_test_labels.txt",
        real_data / "wap_2014_predictions.txt",
    )
    scores = json.loads(run(score, "--labels", labels, "--predictions", readings, "--json").out)
    assert (scores["count"], scores["missing"], scores["exprate"]) == (986, 1, 401 / 986)


def test_missing_empty_and_surplus_predictions(scored):
    labels = "a.png\tx + 1\nscan 2\ty\n公式\t1 2\nd\tz\n"
    outcome = scored(labels, "\ufeffa\tx + 1\r\nscan 2\t\r\n公式 1 3\r\nother\t1\r\n", "--json")
    assert json.loads(outcome.out) == {
        **{"count": 4, "missing": 1, "exprate": 0.25, "wer": 3 / 7},
        **{"exprate_le1": 1, "exprate_le2": 1, "exprate_le3": 1},
    }
    assert "not scored: 1, such as other" in outcome.err


def test_the_table(scored):
    rows = [row.split() for row in scored("a x\nb y", "a x").out.splitlines()]
    assert rows[:3] == [["count", "2"], ["missing", "1"], ["exprate", "0.5000"]]


@pytest.mark.parametrize(
    ("labels", "predictions", "words"),
    [
        ("", "a x", "labels.txt is empty"),
        ("a x\nb", "a x", "line 2: b has no transcription"),
        ("a x", "a x\na y", "read.tsv, line 2: a is on line 1 too"),
        ("a/1 x\nb/1 y", "1 x", "1 may be the label a/1 or b/1"),
        ("a x", "b x", "no name in common"),
    ],
)
def test_refusals(scored, labels, predictions, words):
    scored(labels, predictions).assert_refused(words)
