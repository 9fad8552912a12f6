"""Each piece is a process of its own, so that one which fails leaves the others their turn."""

import csv
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

Figures = dict[str, Any]  # with `done`, and perhaps `error`

_ROOT = Path(__file__).parents[2]
_TO_FINISH = 120  # seconds, for a run to start, and in the end to calibrate and score
_PAPERS = ("can_crohme", "papi_cifar10")
_TIMED = {
    "fp32": ["trainer.precision=32-true"],
    "bf16": ["trainer.precision=bf16-mixed"],
    "bf16_compiled": ["trainer.precision=bf16-mixed", "callbacks=compile"],
}
_UNSCORED = ["select_on=last", "trainer.limit_val_batches=0", "trainer.limit_test_batches=0"]
# A batch of five times the formulas fills a GPU, and makes their synthesis the limit.
_READER = ["init_from=bundled", "seed=2", "data.batch_size=256", "trainer.limit_test_batches=0"]


@dataclass(frozen=True)
class Setting:
    data_dir: Path
    out: Path
    small: bool
    deadline: float

    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def run(self, name: str, *arguments: str) -> Figures:
        """Run Python with these arguments. What it prints is in the piece's log."""
        self.out.mkdir(parents=True, exist_ok=True)
        log = self.out / f"{name}.log"
        with log.open("ab") as file:
            process = subprocess.Popen(
                [sys.executable, *arguments], stdout=file, stderr=file, cwd=_ROOT
            )
            try:
                status = process.wait(self.seconds_left())
            except subprocess.TimeoutExpired:
                process.terminate()
                process.wait()
                return {"done": False}
        last = log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
        return {"done": not status, "error" if status else "said": last}


def pieces(setting: Setting) -> dict[str, Callable[[], Figures]]:
    every = {
        f"tests_{p}": partial(_tests, setting, p) for p in ("32-true", "bf16-mixed", "16-mixed")
    }
    for paper in _PAPERS:
        every |= {f"speed_{paper}_{way}": partial(_speed, setting, paper, way) for way in _TIMED}
    every["train_reader"] = partial(_train, setting, "reader", _READER)
    return every | {f"train_{paper}": partial(_train, setting, paper, []) for paper in _PAPERS}


def _tests(setting: Setting, precision: str) -> Figures:
    others = " and ".join(f"not {other}" for other in ("bf16-mixed", "32-true"))
    chosen = others if precision == "16-mixed" else precision  # and those of no one precision
    arguments = (
        "-m",
        "pytest",
        "-q",
        "-m",
        "cuda",
        "-k",
        chosen,
        "tests/runtime/training/test_precision.py",
    )
    return setting.run(f"tests_{precision}", *arguments)


def _start(setting: Setting, name: str, experiment: str, *settings: str) -> list[str]:
    if (setting.out / name / "checkpoints" / "last.ckpt").exists():
        return [f"resume={setting.out / name}", f"data_dir={setting.data_dir}"]
    workers = 0 if setting.small else max((os.cpu_count() or 1) - 2, 1)
    own = [f"experiment={experiment}", "logger=none", f"data.num_workers={workers}", *settings]
    own += [f"data_dir={setting.data_dir}", f"run_dir={setting.out / name}"]
    small = ["trainer=cpu", "data.batch_size=2", "trainer.limit_train_batches=1", *_UNSCORED]
    return [*own, *([*small, "trainer.max_epochs=1"] if setting.small else ["trainer=gpu"])]


def _speed(setting: Setting, paper: str, way: str) -> Figures:
    """The speed of the second short epoch, since the first warms up."""
    name = f"speed_{paper}_{way}"
    short = ["trainer.max_epochs=2", "trainer.limit_train_batches=100", *_UNSCORED, *_TIMED[way]]
    ran = setting.run(name, "-m", "hmer_pll.train", *_start(setting, name, paper, *short))
    if not ran["done"]:
        return ran
    *_, row = csv.DictReader((setting.out / name / "metrics.csv").read_text("utf-8").splitlines())
    speed = float(row["train_images"]) / float(row["train_seconds"])
    return {
        "done": True,
        "images_per_second": round(speed, 2),
        "peak_memory_mb": int(row["peak_memory_mb"]),
    }


def _train(setting: Setting, experiment: str, settings: list[str]) -> Figures:
    name, seconds = f"train_{experiment}", max(int(setting.seconds_left()) - _TO_FINISH, 1)
    limit = f"{seconds // 86_400:02}:{time.strftime('%H:%M:%S', time.gmtime(seconds))}"
    start = _start(setting, name, experiment, *settings)
    ran = setting.run(name, "-m", "hmer_pll.train", *start, f"trainer.max_time={limit}")
    if not ran["done"]:
        return ran
    results = json.loads((setting.out / name / "results.json").read_bytes())
    kept = {
        key: results[key]
        for key in ("whole_epochs", "train_images_per_second", "metrics", "versions")
    }
    return {"done": not any("resume=" in note for note in results["notes"]), **kept}
