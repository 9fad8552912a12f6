import csv
import json
import re
from pathlib import Path

import pytest
from PIL import Image

from hmer_pll import score
from hmer_pll.core.tables.writing import label_row
from hmer_pll.hmer.latex.normal_form.normalising import tokenise
from tests.helpers import drawn


@pytest.fixture
def scored(run):
    def scored(labels, predictions, *flags):
        Path("labels.txt").write_bytes(labels.encode())
        Path("read.tsv").write_bytes(predictions.encode())
        return run(score, "--labels", "labels.txt", "--predictions", "read.tsv", *flags)

    return scored


@pytest.mark.parametrize(
    ("flags", "count", "exprate"),
    [((), 2, 0.5), (("--split", "val"), 1, 1), (("--split", "all"), 4, 0.75)],
)
def test_a_file_of_several_splits_is_scored_on_one(scored, flags, count, exprate):
    labels = "image,label,split\na,x,train\nb,y,Validation\nc,z,test\nd,z,test"
    scores = json.loads(scored(labels, "a x\nb y\nc z\nd x", "--json", *flags).out)
    assert (scores["count"], scores["exprate"]) == (count, exprate)
    scored(labels, "a x", "--split", "tset").assert_refused("test, train, val")


@pytest.mark.parametrize("header", ["task,worker,label", "Input.image_url,WorkerId,Answer.latex"])
def test_labels_from_a_crowd_tool(scored, header):
    assert json.loads(scored(f"{header}\na,w,x\nb,v,y", "a x\nb z", "--json").out)["exprate"] == 0.5


def test_densewaps_published_readings(run, real_data):
    labels, readings = (
        real_data / "crohme/14_test_labels.txt",
        real_data / "wap_2014_predictions.txt",
    )
    scores = json.loads(run(score, "--labels", labels, "--predictions", readings, "--json").out)
    assert (scores["count"], scores["missing"], scores["exprate"]) == (986, 1, 401 / 986)
    as_they_are = ["--labels", labels, "--predictions", readings, "--label-format", "tokens"]
    assert json.loads(run(score, *as_they_are, "--json").out) == scores


@pytest.mark.parametrize(
    ("predictions", "exprate"),
    [
        ("image,label,prediction\na,x ^ { 2 },z\nb,y,z", 0),
        ("image,latex,tokens,pred_latex\na,x^2,x ^ { 2 },z\nb,y,y,z", 0),
        ("image,gt,latex\na,x^2,z\nb,y,y", 0.5),
        ('{"id": "a", "label": "x^2", "model_output": "z"}\n{"id": "b", "y_pred": "y"}', 0.5),
        ("image,prediction\na,x^2\nb,y", 1),
        ("image,label,confidence\na,x^2,0.5\nb,z,1e-3", 0.5),
        ("a_0 x ^ { 2 }\nb_0 y", 1),
        ("a_0.bmp\tx ^ 2\nb_0.bmp\ty", 1),
        ("a\t{ x } ^ { 2 }\nb\t\\mathrm { y }", 1),
        ("a\tx²\nb\t\uff59", 1),
    ],
)
def test_predictions_as_other_projects_write_them(scored, predictions, exprate):
    assert json.loads(scored("a\tx ^ { 2 }\nb\ty", predictions, "--json").out)["exprate"] == exprate


def test_labels_come_from_the_truth_of_a_file_that_has_both(scored):
    both = "image,label,prediction\na,x,x\nb,y,z"
    assert json.loads(scored(both, both, "--json").out)["exprate"] == 0.5


def test_a_spelling_counts_only_where_rows_are_taken_as_they_stand(scored):
    label = r"a \vert x ^ { 2 } _ { i }"
    assert json.loads(scored(label, "a |x_i^2", "--json").out)["exprate"] == 1
    for flags, exprate in ((), 1), (("--label-format", "tokens"), 0):
        outcome = scored(label, "a | x _ { i } ^ { 2 }", "--json", *flags)
        assert json.loads(outcome.out)["exprate"] == exprate


def test_a_style_counts_only_if_the_model_ever_wrote_it(scored):
    labels = "a \\mathbf{v}^*\nb \\mathbf{\\bar x}"
    for second, exprate in (r"\overline{x}", 1), (r"\mathbf{\overline{x}}", 0.5):
        outcome = scored(labels, f"a v^\\ast\nb {second}", "--json")
        assert json.loads(outcome.out)["exprate"] == exprate


def test_perfect_readings_of_the_photos(scored, real_data):
    labels = (real_data / "photos/test.txt").read_text("utf-8")
    rows = (row.split("\t") for row in labels.splitlines())
    perfect = "\n".join(f"{name}\t{' '.join(tokenise(text))}" for name, text in rows)
    assert json.loads(scored(labels, perfect, "--json").out)["exprate"] == 1


def test_what_a_spreadsheet_would_run_is_written_as_text_and_read_back(scored):
    texts = {"=a": "= 1 + 1", "b": "- x", "@c": "+ y '", "d": '" = 1 "'}
    written = [label_row(name, text) for name, text in texts.items()]
    for row in csv.reader(written, delimiter="\t"):
        assert not any(cell.startswith(("=", "+", "-", "@")) for cell in row)
    labels = json.dumps(texts)
    for flags in ([], ["--label-format", "tokens"]):
        assert json.loads(scored(labels, "\n".join(written), "--json", *flags).out)["exprate"] == 1


def test_missing_empty_and_surplus_predictions(scored):
    labels = "a.png\tx + 1\nscan 2\ty\n公式\t1 2\nd\tz\n"
    outcome = scored(labels, "\ufeffa\tx + 1\r\nscan 2\t\r\n公式 1 3\r\nother\t1\r\n", "--json")
    assert {k: v for k, v in json.loads(outcome.out).items() if not isinstance(v, list)} == {
        **{"count": 4, "missing": 1, "exprate": 0.25, "structure_rate": 0.5, "wer": 3 / 7},
        **{"exprate_le1": 1, "exprate_le2": 1, "exprate_le3": 1},
    }
    assert "not scored: 1, such as other" in outcome.err


def test_the_table(scored):
    rows = [row.split() for row in scored("a x\nb y", "a x").out.splitlines()]
    assert rows[:2] == [["count", "2"], ["missing", "1"]]
    assert rows[2] == ["exprate", "0.5000", "95%:", "0.0945", "to", "0.9055"]


@pytest.mark.parametrize(
    ("labels", "predictions", "words"),
    [
        ("", "a x", "labels.txt is empty"),
        ("a x\nb", "a x", "line 2: b has no transcription"),
        ("a x", "a x\na y", "read.tsv, line 2: a is on line 1 too"),
        ("a/1 x\nb/1 y", "1 x", "1 may be the label a/1 or b/1"),
        ("a x", "b x", "no name in common"),
        ("image,label\n", "a x", "labels.txt has no rows"),
        ("a x", "image,prediction\n", "read.tsv has no rows"),
        ("a x", "image,label,mine\na,x,z", "columns label and mine, and either may hold"),
        ("a x", "image,label,pred_tokens\na,x,17 4", "only numbers in its column pred_tokens"),
        ("a x", "image,label,answer\na,x,z", "columns label and answer"),
        ("a x", "image,latex,mine\na,x,z", "columns latex and mine"),
        ("s0 100\ns1 101", "s0 x", "--label-format latex"),
    ],
)
def test_refusals(scored, labels, predictions, words):
    scored(labels, predictions).assert_refused(words)


def test_the_page_marks_what_differs_and_counts_confusions(scored):
    labels = "right\tx\n<b>\tx < 2\nb\t2 + y\nc\t1 1\nlost\tq\n"
    Path("images").mkdir()
    Image.fromarray(drawn(1)[0].pixels).save("images/b.png")
    Path("images/c.png").write_text("broken")
    read = "right\tx\n<b>\tx < z\nb\tz +\nc\t1 1 <\n"
    assert scored(labels, read, "--html", "page.html", "--images", "images").status == 0
    page = Path("page.html").read_text("utf-8")
    for part in (
        "4 of 5 formulas were misread",
        "<code>2</code> → <code>z</code><td>2",
        "x &lt; <ins>2</ins>",
        "x &lt; <del>z</del>",
        "<ins>2</ins> + <ins>y</ins>",
        "<small>&lt;b&gt;</small>",
        "no prediction",
        "The image is not a PNG",
    ):
        assert part in page
    assert ">right<" not in page
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data"]


def test_the_page_replaces_no_input(scored):
    scored("a x", "a y", "--html", "read.tsv").assert_refused("ends in .html")
    assert Path("read.tsv").read_text() == "a y"
