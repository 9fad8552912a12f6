import json
import pickle
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from PIL import Image

import hmer_pll
from hmer_pll import predict, score
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.runtime.inference.bulk.formats import FORMATS
from hmer_pll.runtime.inference.bulk.out_file import writing_out
from tests.helpers import EXAMPLE, EXAMPLE_TOKENS
from tests.readers import Counting, marks

NAMES = ["=1+1", "公式 (1)#2", r"\input{x} 50% $a_b^~&", "<b>*x*</b> [a](b) _c_", "Łe\u0301 😀\x7f"]


class Watched(Counting):
    """It counts the pictures that it reads, and is interrupted once it has read `most`."""

    count, most = 0, np.inf

    def read(self, images, *settings, **named):
        if self.count >= self.most:
            raise KeyboardInterrupt
        self.count += len(images)
        return super().read(images, *settings, **named)


@pytest.fixture(autouse=True)
def reader(monkeypatch, in_own_folder):
    reader = Watched()
    monkeypatch.setattr(predict, "load_model", lambda _: FormulaPredictor(reader))
    Path("in").mkdir()
    for number in range(5):
        Path(f"in/{number}.png").write_bytes(marks(number + 1))
    return reader


@pytest.fixture
def read(run, reader):
    """Runs `predict` on `in`, two pictures at a time. Gives the outcome, and how many it read."""

    def read(*flags, most=np.inf):
        reader.count, reader.most = 0, most
        return run(predict, "in", "--batch-size", 2, "--workers", 1, *flags), reader.count

    return read


def test_rows_are_printed_as_they_are_read(read):
    assert read(most=2)[0] == (130, "0\t1\n1\t1 2\n", "")


def test_a_terminal_gets_a_progress_bar(read, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    outcome, _ = read()
    assert "5/5" in outcome.err and len(outcome.out.splitlines()) == 5


@pytest.mark.parametrize("ending", FORMATS)
def test_a_stopped_run_goes_on_to_the_same_file(read, ending):
    assert read("--out", f"whole{ending}")[0].out == ""
    out, whole = Path(f"new/read{ending}"), Path(f"whole{ending}").read_bytes()
    for _ in range(2):
        outcome, count = read("--out", out, most=2)
        assert (outcome.status, count) == (130, 2)
        assert "The same command goes on" in outcome.err
        assert out.read_text("utf-8").endswith(FORMATS[ending].foot)
        out.write_bytes(out.read_bytes()[:-2])  # as a kill in mid-row leaves it
    outcome, count = read("--out", out)
    assert (outcome.status, count, out.read_bytes()) == (0, 1, whole)
    assert "4 of 5 had been read before" in outcome.err


def test_what_has_changed_is_read_again(read):
    Path("model").write_text("1")
    Path("key.csv").write_text("image,label\n0,1\n")
    flags = ["--out", "read.jsonl", "--checkpoint", "model", "--expect", "key.csv"]
    assert [read(*flags)[1] for _ in range(2)] == [5, 0]
    Path("in/0.png").unlink()
    Path("in/1.png").rename("in/0.png")
    Path("in/2.png").touch()
    assert read(*flags)[1] == 1
    assert Path("read.jsonl").read_text() == read(*flags[2:])[0].out
    for changed, text in (("model", "2"), ("key.csv", "image,label\n0,2\n")):
        Path(changed).write_text(text)
        assert read(*flags)[1] == 4
    for more in (["--beam", 1], ["--top", 2], ["--as-is"], ["--crops", "crops"]):
        assert read(*(flags := flags + more))[1] == 4
    Path("crops/3.png").unlink()
    assert read(*flags)[1] == 1


def test_a_pickles_changed_image_and_a_skipped_file_are_read_again(read):
    pixels = np.asarray(Image.open("in/1.png"))
    for own, expected in ((pixels, 7), (pixels[:, ::-1], 1)):
        Path("p.pkl").write_bytes(pickle.dumps({"a": pixels, "b": own}))
        Path("in/bad.png").touch()
        outcome, count = read("p.pkl", "--out", "read.md")
        assert (outcome.status, count) == (1, expected)
        assert "bad.png is not a PNG" in outcome.err
        assert "## bad\n\nNot read: **it is not a PNG" in Path("read.md").read_text()


def test_no_file_is_lost_that_a_person_wrote_or_corrected(read):
    read("--out", "read.tsv")
    ours = (out := Path("read.tsv")).read_text()
    read("--out", out, "--beam", 1, "absent")[0].assert_refused("does not exist")
    assert out.read_text() == ours
    for theirs in (ours.replace("1 2\n", "1 7\n"), ours + "5\tx\n"):
        out.write_text(theirs)
        read("--out", out)[0].assert_refused("read.tsv was changed")
        assert out.read_text() == theirs
    out.rename("labels.tsv")
    read("--out", "labels.tsv")[0].assert_refused("--out did not write it")
    assert not Path(".labels.tsv.progress").exists()
    assert (read("--out", out)[1], out.read_text()) == (0, ours)
    read("--crops", "in")[0].assert_refused("--crops did not write it")
    assert Path("in/0.png").read_bytes() == marks(1)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--out", "read.csv"], "a .tsv or .jsonl or .md or .tex file"),
        (["--out", "read.tsv", "--top", 2], "Name a .jsonl file"),
        (["--out", "in/0.png/read.tsv"], "Cannot write"),
        (["--crops", "in/0.png/crops"], "Cannot write"),
        (["--out", "busy.tsv"], "no other predict is writing busy.tsv"),
    ],
)
def test_refusals_come_before_the_work(read, flags, words):
    with writing_out(Path("busy.tsv"), FORMATS[".tsv"]):
        outcome, count = read(*flags)
    outcome.assert_refused(words)
    assert count == 0


def test_a_table_is_inert_and_score_reads_it(read, run):
    Path("in/0.png").rename("in/=1+1.png")
    read("--out", "read.tsv")
    assert Path("read.tsv").read_text().endswith("\n'=1+1\t1\n")
    Path("labels.txt").write_text("=1+1\t1\n1\t1 2\n")
    scores = run(score, "--labels", "labels.txt", "--predictions", "read.tsv", "--json").out
    assert json.loads(scores)["exprate"] == 1


def test_a_skipped_page_is_named(read):
    pages = [Image.open("in/0.png"), Image.new("L", (99, 99))]
    pages[0].save("in/scan.tif", save_all=True, append_images=pages[1:])
    assert "scan.tif, on the page scan#2, has no ink" in read()[0].err


def document(ending):
    sure, doubtful = FormulaPredictor(Counting())(["in/0.png", "in/1.png"])
    answers = [replace(sure, latex="a<b>c"), doubtful, replace(doubtful, tokens=[r"\text"])]
    form = FORMATS[ending]
    pages = [
        form.render(name, {f"{name}/{n}": one for n, one in enumerate(answers, 1)}, None)
        for name in NAMES
    ]
    assert [page.count("doubtful") for page in pages] == [1] * len(NAMES)
    assert all(page.count("/3: a line of words") == 1 for page in pages)
    return "".join([form.head, *pages, form.render("x_1", {}, "has no ink"), form.foot])


def test_names_in_markdown_stay_text():
    inline = [one for one in MarkdownIt().parse(document(".md")) if one.type == "inline"]
    assert {part.type for one in inline for part in one.children} == {
        *("text", "softbreak", "strong_open", "strong_close")
    }
    texts = ["".join(part.content for part in one.children) for one in inline]
    assert {*NAMES, *(f"{name}/1" for name in NAMES)} < {*texts}


def test_names_in_latex_stay_text_and_it_compiles():
    Path("read.tex").write_text(text := document(".tex"), "utf-8")
    assert r"\foreign{公}{516C}" in text and r"\input" not in text
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    done = subprocess.run(["pdflatex", "-halt-on-error", "read.tex"], capture_output=True)
    assert done.returncode == 0, done.stdout[-900:]


def test_a_crop_has_its_rows_name_reads_the_same_and_is_no_input(run, monkeypatch):
    monkeypatch.setattr(predict, "load_model", lambda _: hmer_pll.load())
    shutil.rmtree("in")
    shutil.copy(EXAMPLE, "a 5%.jpg")
    for _ in range(2):
        assert run(predict, "--lines", "--crops", "crops", ".").out == f"a 5%/1\t{EXAMPLE_TOKENS}\n"
    assert run(predict, "crops").out == f"a 5%/1\t{EXAMPLE_TOKENS}\n"
