import csv
import json
import pickle
import zlib
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from hmer_pll.core.checkpoint import load_checkpoint
from hmer_pll.core.io.files import write_bytes
from hmer_pll.hmer.data.drawn import draw_formula
from hmer_pll.hmer.models.counting import MultiScaleCounting
from hmer_pll.hmer.models.decoder import CoverageDecoder
from hmer_pll.hmer.models.densenet import DenseNet
from hmer_pll.hmer.models.network import FormulaNetwork
from hmer_pll.pll.data.drawn import draw_letters

ROOT = Path(__file__).resolve().parents[1]
GOLDEN = ROOT / "tests" / "golden"
STORED = ROOT / "tests" / "stored" / "format_1"
EXAMPLE = ROOT / "docs" / "formula.jpg"
EXAMPLE_LATEX = r"x = \frac{-b \pm \sqrt{b^2 - 4ac}}{2a}"
EXAMPLE_TOKENS = r"x = \frac { - b \pm \sqrt { b ^ { 2 } - 4 a c } } { 2 a }"

# Whatever else a test sets, no run of it leaves this machine.
SHRUNK = [
    "logger=none",
    "trainer=cpu",
    "trainer.max_epochs=2",
    "data.batch_size=8",
    "data.val_fraction=0.15",
    "data.url=file:///no-such-file.zip",
    "model.max_tokens=12",
    "optimizer.lr=0.03",
    "network.encoder.widths=[4,8,8]",
    "network.encoder.depths=[0,0,1]",
    "network.counting.hidden=8",
    "network.decoder.embedding=8",
    "network.decoder.hidden=8",
    "network.decoder.attention=8",
]
TINY = ["experiment=can_crohme_small", *SHRUNK]
# Look-alikes among the symbols of the drawn formulas, most of which then have a set.
TINY_AMBIGUOUS = [
    "experiment=can_crohme_ambiguous",
    *SHRUNK,
    "candidate_sets.groups=['0 1 2 3', '4 5 6', '7 8 9', 'x y n', '+ -']",
]

PAPI_SHRUNK = [
    "logger=none",
    "trainer=cpu",
    "trainer.max_epochs=2",
    "data.batch_size=32",
    "data.val_fraction=0.2",
    "data.url=file:///no-such-file.tar.gz",
    "network.encoder.widths=[4,8]",
    "network.encoder.depth=1",
]
TINY_PAPI = ["experiment=papi_cifar10_small", *PAPI_SHRUNK]
OWN_FORMULAS = [*(s for s in TINY if "url" not in s), "data=formula_files"]
OWN_IMAGES = ["experiment=papi_custom", *(s for s in PAPI_SHRUNK if "url" not in s)]
METHODS = ["papi", "pico", "supervised", "proden", "cc", "lws", "cavl", "bce"]

tiny_network = partial(
    FormulaNetwork,
    encoder=partial(DenseNet, stem=8, growth=4, bottleneck=8, layers=2),
    counting=partial(MultiScaleCounting, hidden=8, gate=4),
    decoder=partial(CoverageDecoder, embedding=16, hidden=16, attention=16, coverage_channels=4),
)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def assert_refused(self, *words):
        assert self.status == 2, self.err
        assert self.out == ""
        for word in words:
            assert word in self.err


def drawn(count, seed=0):
    rng = np.random.default_rng(seed)
    return [draw_formula(f"f{seed}_{index:03}", rng) for index in range(count)]


def write_cifar(data_dir, train=200, test=33):
    """Drawn letters as CIFAR-10, and as CIFAR-100 with two coarse classes of five."""
    sets = {"train": draw_letters("", train, seed=0), "test": draw_letters("", test, seed=1)}
    names = [f"class {index}" for index in range(10)]

    def content(images, key):
        pixels = images.pixels.permute(0, 3, 1, 2).flatten(1).numpy()
        return {"data": pixels, key: images.labels.tolist()}

    files = {
        "cifar-10-batches-py/batches.meta": {"label_names": names},
        "cifar-10-batches-py/test_batch": content(sets["test"], "labels"),
        "cifar-100-python/meta": {"fine_label_names": names},
    }
    for number, rows in enumerate(torch.arange(train).chunk(5), start=1):
        part = content(sets["train"].subset(rows), "labels")
        files[f"cifar-10-batches-py/data_batch_{number}"] = part
    for name, images in sets.items():
        coarse = {"coarse_labels": (images.labels % 2).tolist()}
        files[f"cifar-100-python/{name}"] = content(images, "fine_labels") | coarse
    for name, value in files.items():
        write_bytes(data_dir / name, pickle.dumps(value))
    return data_dir


def table(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def results(folder):
    return json.loads(Path(folder, "results.json").read_text("utf-8"))


def history(folder):
    return [
        {k: float(v) for k, v in row.items() if v} for row in table(Path(folder, "metrics.csv"))
    ]


def weights(folder, name="last"):
    return load_checkpoint(Path(folder, "checkpoints", f"{name}.ckpt"))["state_dict"]


def same_weights(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[k], second[k]) for k in first)


def assert_same_run(first, second):
    """Bit for bit, but for the times and the memory."""
    measured = dict.fromkeys(("train_seconds", "peak_memory_mb"))
    assert [row | measured for row in history(first)] == [row | measured for row in history(second)]
    for name in ("last", "best"):
        assert same_weights(weights(first, name), weights(second, name))
    assert results(first)["metrics"] == results(second)["metrics"]


def official_weights(model="can"):
    """The made-up weights for which the official code computed golden/MODEL.npz."""
    state = {}
    for name, (shape, mean, std) in json.loads(
        (GOLDEN / f"{model}_state_dict.json").read_text()
    ).items():
        noise = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
        dtype = torch.int64 if name.endswith("num_batches_tracked") else torch.float32
        state[name] = torch.as_tensor(np.asarray(mean + std * noise)).to(dtype)
    return state


def write_official_vocabulary(path):
    """111 tokens, with the uncounted ones where CROHME's dictionary has them."""
    tokens = ["eos", "sos", *(f"t{index}" for index in range(2, 107)), "{", "}", "^", "_"]
    path.write_text("\n".join(tokens))
    return path
