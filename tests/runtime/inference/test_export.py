import json
import logging
import os
import signal
import subprocess
import sys
import tomllib
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import requests
import torch
from PIL import Image

import hmer_pll
from hmer_pll import export, predict
from hmer_pll.core.checkpoint import load_checkpoint, save_checkpoint
from hmer_pll.core.errors import InputError
from hmer_pll.core.notices import SYNTHETIC
from hmer_pll.core.parts import describe
from hmer_pll.hmer.models.two_way import TwoWayDecoder
from hmer_pll.hmer.module import FormulaModule
from hmer_pll.runtime.inference.export import folder
from hmer_pll.runtime.inference.onnx import readers
from hmer_pll.weights import BUNDLED
from tests.apart import posix
from tests.helpers import EXAMPLE, ROOT, STORED, drawn, tiny_network
from tests.readers import STORED_CAN

NOTICE = BUNDLED.with_name("NOTICE.md")
# A Python in which the first argument's packages are the only ones installed.
BARE = """
import importlib.metadata, runpy, sys
kept, how, sys.argv = sys.argv[1].split(), sys.argv[2], sys.argv[3:]
missing = {*importlib.metadata.packages_distributions(), "hmer_pll"} - {*kept}
class Finder:
    def find_spec(name, *_):
        if name in missing:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
sys.meta_path.insert(0, Finder)
sys.path.insert(0, "out")
getattr(runpy, how)(sys.argv[0], run_name="__main__")
"""
LIGHT = "numpy PIL onnxruntime"
SERVING = (
    "fastapi starlette uvicorn pydantic pydantic_core python_multipart anyio h11 click idna "
    "typing_extensions typing_inspection annotated_types annotated_doc opentelemetry"
)


@pytest.fixture(autouse=True)
def unlogged(monkeypatch):
    """PyTorch records each step of a trace if this logger has a handler, as pytest gives it."""
    monkeypatch.setattr(logging.getLogger("torch.__trace"), "addHandler", lambda _: None)


def bare(kept, how, *arguments):
    return [sys.executable, "-c", BARE, f"{LIGHT} {kept}", how, *map(str, arguments)]


def assert_alike(exported, original):
    """The rows of `predict --json`, but for rounding."""
    if isinstance(original, dict):
        assert exported.keys() == original.keys()
        for key in original:
            assert_alike(exported[key], original[key])
    elif isinstance(original, list | tuple):
        for pair in zip(exported, original, strict=True):
            assert_alike(*pair)
    elif isinstance(original, float):
        assert exported == pytest.approx(original, rel=0.01, abs=1e-3)
    else:
        assert exported == original


def test_the_bundled_reader_is_run_predicted_and_served_without_pytorch(run):
    """As one test, since tracing takes far longer than all the rest."""
    assert run(export, "--out", "out").status == 0
    assert json.loads(Path("out/model.json").read_bytes())["format_version"] == 2
    assert Path("out/NOTICE.md").read_text("utf-8") == NOTICE.read_text("utf-8")
    assert str(ROOT).encode() not in Path("out/encoder.onnx").read_bytes()
    first, second = (formula.pixels for formula in drawn(2))
    page = np.pad(np.vstack([np.pad(first, ((0, 50), (0, 0))), first]), 20)
    images = {"clear": np.dstack([0 * second, second]), "page": page, "blank": 0 * page}
    Path("in").mkdir()
    for name, pixels in images.items():
        Image.fromarray(pixels).save(f"in/{name}.png")
    Path("in/pen.inkml").write_text("<ink><trace>0 20, 20 0, 20 60</trace></ink>")
    Path("key.csv").write_text("image,label\npage/2,x^2\n")
    flags = "--lines", "--top", 2, "--expect", "key.csv", "in"
    expected = run(predict, *flags)
    rows = [json.loads(row) for row in expected.out.splitlines()]
    assert [row["name"] for row in rows] == ["clear/1", "page/1", "page/2", "pen/1"]
    assert rows[2]["expected"] == "x^2"
    done = subprocess.run(bare("scipy", "run_path", "out/read.py", *flags), capture_output=True)
    assert (done.returncode, done.stderr.decode().splitlines()) == (1, expected.err.splitlines())
    assert_alike([json.loads(row) for row in done.stdout.splitlines()], rows)

    given = "--checkpoint", "out"
    command = bare("scipy hmer_pll", "run_module", "hmer_pll.predict", *given, "in/clear.png")
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.split() == ["clear", *rows[0]["tokens"]], done.stderr
    command = bare(f"scipy hmer_pll {SERVING}", "run_module", "hmer_pll.serve", *given, "--port", 0)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = f"{server.stdout.readline().split()[2]}v1/predict?lines=true&top=2"
            files = {"file": ("page.png", Path("in/page.png").read_bytes())}
            assert_alike(requests.post(url, files=files).json()["predictions"][0], rows[1])
        finally:
            server.terminate()


two_way = partial(TwoWayDecoder, embedding=8, hidden=16, attention=8, coverage_channels=4)


def run_untraced(monkeypatch, graphs):
    """The modules stand in for their graphs, which spares the time that tracing takes."""

    class Graph:
        def __init__(self, _, name):
            self.module, self.inputs, self.outputs, _ = graphs[name]

        @torch.no_grad()
        def __call__(self, **given):
            found = self.module(*(torch.from_numpy(given[name]) for name in self.inputs))
            return dict(zip(self.outputs, map(torch.Tensor.numpy, found), strict=True))

    monkeypatch.setattr(folder, "trace", lambda _: b"graph")
    monkeypatch.setattr(readers, "OnnxGraph", Graph)


@pytest.mark.parametrize(
    ("settings", "traced"),
    [
        ({"network": tiny_network}, True),
        ({"network": tiny_network, "counting": False}, False),
        ({"network": partial(tiny_network, decoder=two_way), "zooms": [0.8, 1.2]}, False),
    ],
    ids=["can", "dwap", "two-way"],
)
def test_can_reads_alike_on_either_engine(run, monkeypatch, settings, traced):
    stored, method = load_checkpoint(STORED_CAN), partial(FormulaModule, max_tokens=9, **settings)
    torch.manual_seed(0)
    weights = method(stored["spec"]).state_dict()
    structure = [stored["spec"]["vocabulary"].index(token) for token in "{}^_"]
    weights["network.decoder.output.bias"][structure] -= 20
    weights["network.decoder.output.bias"][0] += 20  # so that it ends
    made = {"method": describe(method), "state_dict": weights, "notices": []}
    save_checkpoint(stored | made, Path("can.ckpt"))
    if not traced:
        run_untraced(monkeypatch, hmer_pll.load("can.ckpt").reader.engine.graphs())
    assert run(export, "--checkpoint", "can.ckpt", "--out", "out").status == 0
    assert not Path("out/NOTICE.md").exists()
    exported, original = (hmer_pll.load(path).configured(top=3) for path in ("out", "can.ckpt"))
    images = [EXAMPLE, *(formula.pixels for formula in drawn(2))]
    for ours, theirs in zip(exported(images), original(images), strict=True):
        assert_alike(exported.expect(ours, "x").as_dict(), original.expect(theirs, "x").as_dict())
    for size in [(1, 1), (5, 200), (210, 9)]:
        pixels = np.random.default_rng(0).integers(256, size=size, dtype=np.uint8)
        ours, theirs = (each.reader.maps(pixels, ["x", "+"]) for each in (exported, original))
        np.testing.assert_allclose(ours.attention[1][1], theirs.attention[1][1], atol=1e-4)
        assert ours.counting.keys() == theirs.counting.keys()


def test_a_classifier(run, class_folders):
    assert run(export, "--checkpoint", STORED / "papi", "--out", "out").status == 0
    flags = "--top", 2, EXAMPLE, class_folders / "test"
    expected = run(predict, "--checkpoint", STORED / "papi", *flags).out.splitlines()
    done = subprocess.run(bare("", "run_path", "out/classify.py", *flags), capture_output=True)
    assert_alike([*map(json.loads, done.stdout.splitlines())], [*map(json.loads, expected)])
    assert SYNTHETIC in done.stderr.decode()
    other = np.random.default_rng(0).integers(256, size=(2, 50, 71, 3), dtype=np.uint8)
    exported, original = (hmer_pll.load(path).engine(other) for path in ("out", STORED / "papi"))
    np.testing.assert_allclose(exported, original, atol=1e-4)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ('{"format_version": 1}', "runs by its own script"),
        ('{"format_version": 3}', "Upgrade hmer_pll"),
        ('{"format_version": 2, "kind": "abacus"}', "model.json is damaged"),
        ('{"format_version": 2, "kind": "classifier"}', "classifier.onnx is missing or damaged"),
        ("[", "model.json is damaged"),
        ("[]", "model.json is damaged"),
    ],
)
def test_a_folder_that_cannot_be_opened_is_refused(model, words):
    Path("model.json").write_text(model)
    with pytest.raises(InputError, match=words):
        hmer_pll.load(".")


def test_without_pytorch_a_checkpoint_is_refused(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    run(predict, EXAMPLE).assert_refused("needs PyTorch", "exported folder")


@pytest.fixture
def untraced(monkeypatch):
    monkeypatch.setattr(folder, "trace", lambda _: b"graph")
    monkeypatch.setattr(folder, "bundle", lambda *_: {})


def test_a_checkpoints_notices_go_with_it(run, untraced):
    notices = ["Not for sale.", "Made up.\n"]
    save_checkpoint(load_checkpoint(STORED_CAN) | {"notices": notices}, Path("tuned.ckpt"))
    assert run(export, "--checkpoint", "tuned.ckpt", "--out", "out").status == 0
    assert Path("out/NOTICE.md").read_text() == "Not for sale.\n\nMade up.\n"


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("out", ["new", "empty", "."])
def test_a_killed_export_leaves_no_folder_and_the_rerun_clears_up(run, untraced, out):
    if out == "empty":
        Path(out).mkdir()
    arguments = ["--checkpoint", STORED_CAN, "--out", out]
    if not (child := os.fork()):
        try:
            synced = iter([os.fsync, lambda _: os.kill(os.getpid(), signal.SIGKILL)])
            os.fsync = lambda descriptor: next(synced)(descriptor)
            run(export, *arguments)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    assert list(Path(out).glob("[!.]*")) == []
    assert run(export, *arguments).status == 0
    assert {"encoder.onnx", "decoder.onnx", "model.json"} < {p.name for p in Path(out).iterdir()}
    assert list(Path().rglob(".*")) == []


def test_a_folder_in_use_is_left_alone(run):
    Path("out").mkdir()
    Path("out/README.md").write_text("mine")
    run(export, "--out", "out").assert_refused("not an empty folder")
    assert Path("out/README.md").read_text() == "mine"


@pytest.mark.parametrize("version", ["0.5.0", "0.6.2"])
def test_an_onnxscript_below_the_extras_floor_is_named(run, monkeypatch, version):
    monkeypatch.setitem(sys.modules, "onnxscript", SimpleNamespace(__version__=version))
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    (floor,) = (wanted for wanted in extras["export"] if wanted.startswith("onnxscript"))
    run(export, "--out", "out").assert_refused(version, floor)


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    run(export, "--out", "out").assert_refused("onnxscript", '".[export]"')
