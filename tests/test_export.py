import json
import os
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import hmer_pll
from hmer_pll import export, train
from hmer_pll.core.checkpoint import load_checkpoint, save_checkpoint
from hmer_pll.core.errors import FileError
from hmer_pll.hmer.decoding import encode_each
from hmer_pll.runtime.inference.export import folder
from hmer_pll.weights import BUNDLED
from tests.apart import posix
from tests.helpers import EXAMPLE, ROOT, drawn
from tests.readers import STORED_CAN, ending

STORED = ROOT / "tests" / "stored" / "format_1"
NOTICE = BUNDLED.with_name("NOTICE.md")


def assert_same_logits(exported, network, sizes):
    for size in sizes:
        image = torch.rand(1, *size, generator=torch.Generator().manual_seed(0))
        parts = [output.name for output in exported.encoder.get_outputs()]
        state = dict(
            zip(parts, exported.encoder.run(None, {"image": image[None].numpy()}), strict=True)
        )
        logits = exported.decoder.run(["logits"], {"token": np.array([1]), **state})[0]
        with torch.no_grad():
            encoded = encode_each(network, [image])
            first = network.decoder.start(encoded.features, encoded.mask, encoded.counts)
            expected, _ = network.decoder.step(torch.tensor([1]), first)
        np.testing.assert_allclose(logits, expected, atol=2e-3, rtol=1e-3)


SIZES = [(1, 1), (5, 200), (16, 16), (33, 47), (210, 9), (120, 700)]


def test_the_bundled_reader_without_pytorch(run):
    assert run(export, "--out", "out").status == 0
    assert json.loads(Path("out/model.json").read_bytes())["format_version"] == 1
    assert Path("out/NOTICE.md").read_text("utf-8") == NOTICE.read_text("utf-8")
    assert str(ROOT).encode() not in Path("out/encoder.onnx").read_bytes()
    shades = np.asarray(Image.open(EXAMPLE).convert("L"))
    images = [shades, 257 * shades.astype(np.uint16), *(255 - f.pixels for f in drawn(4))]
    images += [np.dstack([0 * f.pixels, f.pixels]) for f in drawn(2)]
    files = [f"{index}.png" for index in range(len(images))]
    for file, pixels in zip([*files, "blank.png"], [*images, 0 * shades], strict=True):
        Image.fromarray(pixels).save(file)
    script = "import runpy, sys; sys.modules['hmer_pll'] = None; sys.path.insert(0, 'out')\n"
    script += "try: runpy.run_path('out/read.py', run_name='__main__')\n"
    script += "finally: assert 'torch' not in sys.modules"
    command = [sys.executable, "-c", script, *files, "blank.png"]
    done = subprocess.run(command, capture_output=True, text=True)
    expected = [f"{index}\t{found}" for index, found in enumerate(hmer_pll.load()(files))]
    assert done.stdout.splitlines() == expected, done.stderr
    assert (done.returncode, done.stderr) == (1, "Skipped: blank.png has no ink.\n")


def test_the_papers_encoder_and_decoder_at_any_size(run, data_dir):
    shrunk = ["layers=1", "stem=4", "growth=4", "bottleneck=4"]
    settings = [f"network.encoder.{setting}" for setting in shrunk]
    settings += ["network.counting.hidden=4", "network.decoder.attention=8", "model.max_tokens=3"]
    settings += ["trainer.max_epochs=1", "trainer.limit_train_batches=1", "data.num_workers=0"]
    arguments = ["experiment=can_crohme", "logger=none", "trainer=cpu", "run_dir=r", *settings]
    assert run(train, *arguments).status == 0
    assert run(export, "--checkpoint", "r", "--out", "out").status == 0
    assert not Path("out/NOTICE.md").exists()
    exported = runpy.run_path("out/read.py")["Reader"]()
    assert_same_logits(exported, hmer_pll.load("r").reader.network, SIZES)


def test_a_classifier(run, class_folders):
    assert run(export, "--checkpoint", STORED / "papi", "--out", "out").status == 0
    exported, predictor = (
        runpy.run_path("out/classify.py")["Classifier"](),
        hmer_pll.load(STORED / "papi"),
    )
    shades = np.asarray(Image.open(EXAMPLE).convert("L"))
    Image.fromarray(257 * shades.astype(np.uint16)).save("deep.png")
    Image.fromarray(np.dstack([0 * shades, shades // 2])).save("clear.png")
    files = [EXAMPLE, "deep.png", "clear.png", *class_folders.glob("test/*/*.png")]
    for file, found in zip(files, predictor(files), strict=True):
        assert exported(Image.open(file)) == (
            found.label,
            pytest.approx(found.confidence, abs=1e-4),
        )
    other = torch.randint(256, (2, 50, 71, 3), dtype=torch.uint8)
    (probabilities,) = exported.network.run(None, {"images": other.numpy()})
    np.testing.assert_allclose(probabilities, predictor.classify(other).softmax(1), atol=1e-4)


def test_the_script_sees_and_refuses_what_predict_does(run, monkeypatch, capsys):
    checkpoint = ending(STORED_CAN, Path("can.ckpt"))
    assert run(export, "--checkpoint", checkpoint, "--out", "out").status == 0
    ink = drawn(1)[0].pixels
    images = {
        "clear": np.dstack([0 * ink, ink]),
        "white on clear": np.dstack([0 * ink + 255, ink]),
        "deep": 200 * (255 - ink).astype(np.uint16) + 999,
        "shadowed": (255 - ink)
        // np.where(np.arange(ink.shape[1]) < ink.shape[1] / 1.5, 3, 1).astype(np.uint8),
        "blank": 0 * ink + 255,
        "grain": np.random.default_rng(0).integers(240, 250, ink.shape, np.uint8),
    }
    exported, predictor = runpy.run_path("out/read.py")["Reader"](), hmer_pll.load(checkpoint)
    predictor.beam, predictor.as_is = 1, True
    files, out, err = [f"{name}.png" for name in images], "", ""
    for file, pixels in zip(files, images.values(), strict=True):
        Image.fromarray(pixels).save(file)
        (found,) = predictor.each([file])
        if isinstance(found, FileError):
            err += f"Skipped: {found}\n"
        else:
            out += f"{Path(file).stem}\t{found}\n"
            (given,) = predictor.reader.inputs([np.asarray(found.image)])
            np.testing.assert_allclose(exported.prepare(Image.open(file))[0], given, atol=0.005)
    assert err.count("has no ink") == 2
    monkeypatch.setattr(sys, "argv", ["read.py", *files])
    capsys.readouterr()
    with pytest.raises(SystemExit, match="1"):
        runpy.run_path("out/read.py", run_name="__main__")
    assert tuple(capsys.readouterr()) == (out, err)

    exported.model["max_tokens"] = 0
    with pytest.raises(ValueError, match="not read to its end"):
        exported(Image.open("clear.png"))


@pytest.fixture
def untraced(monkeypatch):
    monkeypatch.setattr(folder, "formula_graphs", lambda _: {"encoder": b"1", "decoder": b"2"})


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


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    run(export, "--out", "out").assert_refused("onnxscript", '".[export]"')
