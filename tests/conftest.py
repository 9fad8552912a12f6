import io
import os
import pickle
import signal
import threading
from copy import deepcopy
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from hydra._internal.hydra import Hydra
from omegaconf import OmegaConf
from PIL import Image

from hmer_pll.hmer import callbacks
from hmer_pll.hmer.data.formats.layouts.can import write_layout
from hmer_pll.hmer.data.formula import Formula
from hmer_pll.pll import reports
from hmer_pll.pll.data.drawn import draw_letters
from hmer_pll.runtime.cli import command
from hmer_pll.runtime.runs import run_folder
from hmer_pll.runtime.training.launch import processes
from tests.helpers import TINY, Outcome, drawn, write_cifar


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No network, no W&B account, and nothing written to the user's home."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("WANDB_")]:
            patch.delenv(name)
        for name in ("WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
            patch.setenv(name, str(home))
        patch.setenv("NETRC", str(home / "netrc"))
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        patch.setenv("no_proxy", "127.0.0.1")
        yield


@pytest.fixture(scope="session", autouse=True)
def signals_reach_children():
    """A job under nohup ignores these. A child would inherit that, but not a handler."""
    for name, handler in {"SIGINT": signal.default_int_handler, "SIGHUP": lambda *_: None}.items():
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, handler)


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """The tests run in several processes, whose threads would wait for each other."""
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        yield


@pytest.fixture(scope="session", autouse=True)
def quick_processes():
    processes._SLOW_IMPORTS += ["hmer_pll.runtime.training.run", "hmer_pll.train"]


@pytest.fixture(scope="session", autouse=True)
def composed_once():
    """Hydra composes everything a first time to read `hydra.mode`, which no test sets."""
    Hydra.get_mode = lambda *_, **__: None


@pytest.fixture(scope="session", autouse=True)
def less_preparation():
    """Parsing the same YAML again, and measuring every image, take a fifth of a tiny run."""
    load = OmegaConf.load
    parsed = cache(lambda text: load(io.StringIO(text)))

    def load_once(file):
        return deepcopy(parsed(file.read())) if hasattr(file, "read") else load(file)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(OmegaConf, "load", staticmethod(load_once))
        patch.setattr(callbacks, "_MEASURED", 12)
        yield


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    """Drawing takes longer than a tiny run. `finished` and other processes still draw."""
    monkeypatch.setattr(run_folder, "draw_curves", lambda *_: b"")
    monkeypatch.setattr(reports, "draw_confusion", lambda *_: b"")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def real_data():
    if "HMER_PLL_TEST_DATA" not in os.environ:
        pytest.skip("HMER_PLL_TEST_DATA does not name a folder of real data")
    return Path(os.environ["HMER_PLL_TEST_DATA"])


@pytest.fixture(scope="session")
def crohme_200(real_data):
    """Real formulas, read without the code under test."""
    images = pickle.loads((real_data / "crohme/train_images.pkl").read_bytes())
    rows = sorted(map(str.split, (real_data / "crohme/train_labels.txt").read_text().splitlines()))
    return [Formula(name, tuple(tokens), images[name]) for name, *tokens in rows[::44][:200]]


@pytest.fixture(scope="session")
def class_folders(tmp_path_factory):
    """The images of `cifar_dir` as `SPLIT/CLASS/NAME.png`. Do not change it."""
    base = tmp_path_factory.mktemp("classes")
    for seed, (split, size) in enumerate({"train": 200, "test": 33}.items()):
        images = draw_letters(split, size, seed)
        for name, pixels, label in zip(images.names, images.pixels, images.labels, strict=True):
            (base / split / f"class {label}").mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels.numpy()).save(base / split / f"class {label}" / f"{name}.png")
    return base


def write_small_crohme(data_dir):
    write_layout(data_dir / "crohme", {"train": drawn(41), "test_2014": drawn(7, seed=1)})
    return data_dir


@pytest.fixture
def data_dir(tmp_path):
    """`data`, the default: 41 training and 7 test formulas in CAN's layout."""
    return write_small_crohme(tmp_path / "data")


@pytest.fixture
def cifar_dir(tmp_path):
    """`data`, the default: 200 training and 33 test images in both CIFARs' layouts."""
    return write_cifar(tmp_path / "data")


@pytest.fixture
def run(capsys):
    """Runs a command's module in this process."""

    def run(module, *arguments):
        capsys.readouterr()
        status = command.run(module.main, [str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The folder of a run of two epochs. Do not change it."""
    from hmer_pll import train

    base = tmp_path_factory.mktemp("finished")
    places = [f"data_dir={write_small_crohme(base / 'data')}", f"run_dir={base / 'run'}"]
    assert command.run(train.main, [*TINY, *places]) == 0
    return base / "run"


@pytest.fixture
def server(tmp_path):
    """Serves `.folder` at `.url`, on loopback."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    folder = tmp_path / "served"
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(folder=folder, url=f"http://127.0.0.1:{httpd.server_port}")
        httpd.shutdown()
