import io
import json
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import hmer_pll
from hmer_pll import predict, score, train
from hmer_pll.core.checkpoint import load_checkpoint, restore_method
from hmer_pll.core.errors import FileError, InputError
from hmer_pll.core.notices import NON_COMMERCIAL, symbols_credit
from hmer_pll.hmer.data.synthesis.shapes.downloads import SOURCES
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from hmer_pll.pll.class_predictor import fit_temperature
from hmer_pll.weights import BUNDLED
from tests.helpers import EXAMPLE, EXAMPLE_LATEX, EXAMPLE_TOKENS, ROOT, TINY_PAPI, drawn
from tests.readers import Counting, ending, marks

STORED = ROOT / "tests" / "stored" / "format_1"


@pytest.fixture(scope="module")
def reader():
    return hmer_pll.load()


def rows(text):
    return dict(line.split("\t") for line in text.splitlines())


def test_good_files_are_read_and_the_others_are_named(run):
    Path("scans/公式 (1)").mkdir(parents=True)
    shutil.copy(EXAMPLE, "scans/公式 (1)/a.b.JPG")
    Image.open(EXAMPLE).rotate(90, expand=True).save("scans/turned.png", exif=turned_right())
    Path("scans/broken.png").write_bytes(EXAMPLE.read_bytes()[:900])
    Image.new("RGB", (300, 200), "white").save("scans/blank.png")
    Path("scans/notes.txt").write_text("not an image")
    outcome = run(predict, "scans")
    assert outcome.status == 1
    assert rows(outcome.out) == {"turned": EXAMPLE_TOKENS, "公式 (1)/a.b": EXAMPLE_TOKENS}
    for words in ("blank.png has no ink", "broken.png cannot be read", "2 of 4"):
        assert words in outcome.err


def turned_right():
    exif = Image.Exif()
    exif[0x0112] = 6
    return exif


def test_json_and_plots_and_score_reads_both_outputs(run):
    outcome = run(predict, "--json", EXAMPLE, "--plots", "plots")
    row = json.loads(outcome.out)
    assert (outcome.status, outcome.err) == (0, "")
    assert 0.5 < row.pop("confidence") < 1
    assert (row.pop("kind"), row.pop("turned")) == ("formula", 0)
    assert row.keys() == {"name", "tokens", "latex", "mathml", "box", "line_count", "symbols"}
    assert (row["name"], row["latex"], row["line_count"]) == ("formula", EXAMPLE_LATEX, 1)
    assert "<mfrac>" in row["mathml"]
    assert row["symbols"][0].keys() == {"token", "confidence", "at", "position"}
    assert Path("plots/formula.symbols.png").exists()
    for kind in ("attention", "counting"):
        assert np.ptp(np.asarray(Image.open(f"plots/formula.{kind}.png").convert("RGB")), 2).any()
    Path("labels.txt").write_text(f"formula.jpg\t${EXAMPLE_LATEX}$")
    for text in (outcome.out, run(predict, EXAMPLE).out):
        Path("read").write_text(text)
        scores = run(score, "--labels", "labels.txt", "--predictions", "read", "--json").out
        assert json.loads(scores)["exprate"] == 1


def test_a_page_gives_a_row_for_each_line_or_else_a_hint(run, monkeypatch):
    monkeypatch.setattr(predict, "load_model", lambda _: FormulaPredictor(Counting()))
    Path("page.png").write_bytes(marks(3, rows=2))
    outcome = run(predict, "page.png")
    assert (outcome.status, list(rows(outcome.out))) == (0, ["page"])
    assert outcome.err == "page seems to have 2 lines, and was read as one. Add --lines.\n"
    assert run(predict, "--lines", "page.png") == (0, "page/1\t1 2 3\npage/2\t1 2 3\n", "")
    outcome = run(predict, "--lines", "--top", 2, "--plots", "plots", "page.png")
    _, second = map(json.loads, outcome.out.splitlines())
    assert second["symbols"][0]["at"] == [42, 150]
    assert second["box"] == pytest.approx([40, 130, 114, 170], abs=20)
    assert [other["latex"] for other in second["alternatives"]] == ["123", "12x"]
    assert Path("plots/page/2.symbols.png").exists()


def test_only_doubtful_symbols_are_ringed():
    predictor = FormulaPredictor(Counting())
    (axes,) = predictor.figures(predictor(Image.open(io.BytesIO(marks(3)))))["symbols"].axes
    assert [ring.get_xydata().tolist() for ring in axes.lines] == [[[77, 50]]]
    assert axes.get_xlabel() == "1: 2 (50%)"


def test_pen_strokes(run):
    strokes = ["0 20, 20 0, 20 60", "50 30, 90 30", "70 10, 70 50", "115 20, 135 0, 135 60"]
    traces = "".join(f"<trace>{stroke}</trace>" for stroke in strokes)
    Path("sum.InkML").write_text(f"<ink>{traces}</ink>")
    assert run(predict, "sum.InkML").out == "sum\t1 + 1\n"


def test_names_stay_apart_and_plots_stay_in_their_folder(run, finished):
    pixels = drawn(1)[0].pixels
    for name in ("a/1.png", "a/1.bmp", "b/1.png", "b/2.png"):
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(pixels).save(name)
    Path("p.pkl").write_bytes(pickle.dumps({"../x\ty": pixels, "empty": 0 * pixels}))
    checkpoint = ending(finished / "checkpoints/best.ckpt", Path("best.ckpt"))
    outcome = run(predict, "--checkpoint", checkpoint, "a", "b", "p.pkl")
    assert list(rows(outcome.out)) == ["1.bmp", "a/1.png", "b/1.png", "2", "../x y"]
    assert "p.pkl: empty has no ink" in outcome.err
    Path("p.pkl").write_bytes(pickle.dumps({"../x:y": pixels}))
    run(predict, "p.pkl", "--plots", "out/plots")
    assert {path.parts[:2] for path in Path().rglob("x*.png")} == {("out", "plots")}


def test_greedy_as_is_gives_what_the_network_decodes_from_the_training_images(finished):
    predictor = hmer_pll.load(ending(finished / "checkpoints/best.ckpt", Path("best.ckpt")))
    predictor.beam, predictor.as_is = 1, True
    images, reader = [formula.pixels for formula in drawn(7, seed=1)], predictor.reader
    for found, pixels, decoding in zip(
        predictor(images), images, reader.read(images, 1), strict=True
    ):
        assert np.array_equal(found.image, pixels)
        assert found.tokens == [reader.vocabulary[index] for index in decoding.ids]


def test_a_run_calibrates_its_best_checkpoint(run, finished):
    best, last = (
        ending(finished / "checkpoints" / name, Path(name)) for name in ("best.ckpt", "last.ckpt")
    )
    assert load_checkpoint(best)["calibration"].keys() == {"look", "confidence"}
    assert run(predict, "--json", "--checkpoint", best, EXAMPLE).err == ""
    assert "not calibrated" in run(predict, "--json", "--checkpoint", last, EXAMPLE).err


@pytest.mark.parametrize("model", ["can", "dwap"])
def test_a_stored_reader_predicts_as_its_method_does(model):
    path = ending(STORED / model / "checkpoints" / "best.ckpt", Path("best.ckpt"))
    predictor = hmer_pll.load(path)
    found = predictor(EXAMPLE)
    assert found == restore_method(load_checkpoint(path), path).predictor()(EXAMPLE)
    drawn_maps = predictor.figures(replace(found, tokens=["x"])).keys() - {"symbols"}
    assert drawn_maps == ({"attention", "counting"} if model == "can" else {"attention"})


def test_a_classifier(run, cifar_dir, class_folders):
    assert run(train, *TINY_PAPI, "run_dir=r").status == 0
    assert load_checkpoint(Path("r/checkpoints/best.ckpt"))["calibration"]["temperature"] != 1
    outcome = run(predict, "--checkpoint", "r", class_folders / "test")
    scored = rows(Path("r/predictions/test.tsv").read_text())
    assert sorted(rows(outcome.out).values()) == sorted(scored.values())
    row = json.loads(run(predict, "--checkpoint", "r", "--json", "--plots", "p", EXAMPLE).out)
    found = hmer_pll.load("r")(EXAMPLE)
    assert row == {"name": "formula", "label": found.label, "confidence": found.confidence}
    assert sum(found.probabilities.values()) == pytest.approx(1)
    assert Path("p/formula.classes.png").exists()
    run(predict, "--checkpoint", "r", "--beam", 2, EXAMPLE).assert_refused("--beam has no effect")
    run(predict, "--checkpoint", "r", "--lines", EXAMPLE).assert_refused("--lines has no effect")
    listed = json.loads(run(predict, "--checkpoint", "r", "--top", 2, EXAMPLE).out)["alternatives"]
    assert [tuple(one.values()) for one in listed] == list(found.probabilities.items())[:2]


def test_the_temperature_is_found_from_candidate_sets_alone():
    torch.manual_seed(0)
    logits = 2 * torch.randn(4000, 5)
    labels = torch.nn.functional.one_hot(logits.softmax(1).multinomial(1)[:, 0]).bool()
    candidates = labels | (torch.rand(4000, 5) < 0.4)
    assert fit_temperature(3 * logits, candidates) == pytest.approx(3, rel=0.08)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nothing.png"], "nothing.png does not exist"),
        (["."], "has no PNG"),
        (["--checkpoint", EXAMPLE, EXAMPLE], "not a checkpoint"),
        (["--device", "abacus", EXAMPLE], "device abacus"),
        (["--top", 21, EXAMPLE], "1 to 20"),
    ],
)
def test_refusals(run, arguments, words):
    run(predict, *arguments).assert_refused(words)


def test_the_limit_on_a_files_size_is_a_setting(run):
    outcome = run(predict, "--max-file-pixels", 1000, EXAMPLE.parent)
    assert (outcome.status, outcome.out) == (1, "")
    assert "formula.jpg has 900 × 420 pixels, more than max_file_pixels=1000" in outcome.err


def test_paths_images_and_arrays_read_alike(reader):
    image = Image.open(EXAMPLE)
    colours, grey = np.asarray(image), np.asarray(image.convert("L"))
    forms = [
        str(EXAMPLE),
        image,
        colours,
        grey / 255,
        grey[..., None],
        257 * grey.astype(np.uint16),
    ]
    assert {found.latex for found in reader(forms)} == {EXAMPLE_LATEX}
    assert [found.latex for found in reader(colours[None])] == [EXAMPLE_LATEX]
    assert reader([]) == []


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (np.zeros((3, 40, 90)), "has the shape"),
        (np.full((9, 9), np.nan), "values"),
        (np.ones((40, 90)), "has no ink"),
        (Image.new("L", (0, 0)), "no pixels"),
        ("nothing.png", "No such file"),
        (b"\x89PNG", "is a bytes"),
    ],
)
def test_python_refusals(reader, given, words):
    with pytest.raises(InputError, match=words):
        reader(given)


def test_a_reading_does_not_depend_on_its_batch(reader):
    images = [formula.pixels for formula in drawn(5)]
    *together, blank = reader.each([*images, np.zeros((9, 9))])
    assert isinstance(blank, FileError)
    for found, alone in zip(together, map(reader, images), strict=True):
        assert found.tokens == alone.tokens
        assert found.confidence == pytest.approx(alone.confidence, abs=1e-3)


def test_the_maps_lie_on_their_symbols(reader):
    found = reader(EXAMPLE)
    maps = reader.maps(found)

    def across(heat):
        return heat.sum(axis=0).argmax() * maps.cell / found.image.width

    assert [token for token, _ in maps.attention] == found.tokens
    for of in (dict(maps.attention), maps.counting):
        assert across(of["x"]) < 0.25 and across(of["c"]) > 0.75
    assert maps.counting["b"].sum() == pytest.approx(2, abs=0.5)


def test_the_bundled_checkpoint_is_small_calibrated_and_names_no_folder():
    stored = load_checkpoint(BUNDLED)
    assert BUNDLED.stat().st_size <= 16_000_000
    assert stored["origin"]["selected_on"] != "test"
    assert "confidence" in stored["calibration"]
    assert stored["notices"] == [NON_COMMERCIAL, *symbols_credit(SOURCES)]
    assert "data_dir" not in stored["data"]["args"]


def test_the_bundled_model_reads_real_handwriting(reader, real_data):
    images = pickle.loads((real_data / "crohme/14_test_images.pkl").read_bytes())
    labels = (real_data / "crohme/14_test_labels.txt").read_text().splitlines()[::40]
    truth = {name: tokens for name, *tokens in map(str.split, labels)}
    read = reader(images[name] for name in truth)
    assert np.mean([a.tokens == b for a, b in zip(read, truth.values(), strict=True)]) > 0.3


def test_reading_imports_neither_hydra_nor_wandb_nor_lightning():
    script = f"import sys, hmer_pll; hmer_pll.load()({str(EXAMPLE)!r}); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert {"torch", "hydra", "wandb", "lightning"} & set(done.stdout.split()) == {"torch"}


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_on_cuda():
    predictor = hmer_pll.load(device="cuda")
    found = predictor(EXAMPLE)
    assert found.latex == EXAMPLE_LATEX
    assert "x" in predictor.maps(found).counting
