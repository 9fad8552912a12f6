"""How `check` and `train` grow with a set of colour photos, and how soon a limit refuses input.

    python -m benchmarks.own_data --data-dir data --scratch EMPTY_FOLDER

The photos are CROHME's training formulas on tinted, grainy paper, as JPEGs of twice the size.
The larger set repeats the smaller one's ten times.
"""

import argparse
import io
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import chdir, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from PIL import Image

from benchmarks.oversized import LIMITS
from hmer_pll.hmer.data.crohme import Crohme

_SIZES = (7_000, 70_000)
_FIRST_STEP = "On this CPU, training will take"
_RECIPES = {
    "can_custom": [
        *("experiment=can_custom", "data.images=photos_{}", "data.labels=labels_{}.txt"),
        *("network=formula_small", "data.scale=0.42"),
    ],
    "papi_custom": [
        *("experiment=papi_custom", "data.images=photos_{}", "data.candidates=sets_{}.csv"),
        *("data.size=96", "data.batch_size=32", "smaller_experiments=[papi_demo]"),
    ],
}
_SHORT = ["trainer=cpu", "logger=none", "trainer.max_epochs=1", "select_on=last"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # of the command and its workers; shared pages count once where the OS tells
    output: str


def measure(command: str, *arguments: str, until: str | None = None) -> Cost:
    """Measure a command to its end, or until it has printed `until`."""
    started, peak, log = time.perf_counter(), 0, Path("output.txt")
    with log.open("w") as stream:
        line = [sys.executable, "-m", f"hmer_pll.{command}", *arguments]
        process = psutil.Popen(line, stdout=stream, stderr=subprocess.STDOUT)
        while process.poll() is None and not (until and until in log.read_text("utf-8", "ignore")):
            with suppress(psutil.Error):
                family = [p.memory_full_info() for p in (process, *process.children(True))]
                peak = max(peak, sum(getattr(memory, "pss", memory.rss) for memory in family))
            time.sleep(0.2)
        seconds = time.perf_counter() - started
        if process.poll() is None:
            process.terminate()
            process.wait()
        elif until or process.returncode not in (0, 2):
            sys.exit(log.read_text("utf-8"))
    return Cost(seconds, peak / 1e6, log.read_text("utf-8"))


def write_photos(data_dir: Path) -> None:
    data = Crohme(data_dir=data_dir, val_fraction=0)
    data.load()
    formulas, rng = data.sets["train"][: _SIZES[0]], np.random.default_rng(0)
    contents = []
    for formula in formulas:
        ink = np.asarray(Image.fromarray(formula.pixels).resize(_doubled(formula.image.shape)))
        grain = rng.integers(-6, 7, (*ink.shape, 1), np.int16)
        photo = rng.integers(170, 240, 3, np.int16) + grain - ink[..., None] // 2
        Image.fromarray(photo.astype(np.uint8)).save(content := io.BytesIO(), "JPEG")
        contents.append(content.getvalue())
    for size in _SIZES:
        Path(f"photos_{size}").mkdir()
        labels, sets = [], ["image,candidates"]
        for index in range(size):
            Path(f"photos_{size}", f"{index}.jpg").write_bytes(contents[index % len(formulas)])
            labels.append(f"{index}.jpg\t{' '.join(formulas[index % len(formulas)].tokens)}")
            sets.append(f"{index}.jpg,{index % 10}|{rng.integers(10)}")
        Path(f"labels_{size}.txt").write_text("\n".join(labels), "utf-8")
        Path(f"sets_{size}.csv").write_text("\n".join(sets), "utf-8")


def _doubled(shape: tuple[int, ...]) -> tuple[int, int]:
    return 2 * shape[1], 2 * shape[0]


def growth(name: str) -> None:
    print(f"\n{name}: images, check's seconds, seconds to the first step, training's peak MB")
    rows = []
    for size in _SIZES:
        recipe = [text.format(size) for text in _RECIPES[name]]
        checked = measure("check", *recipe)
        first = measure(
            "train", *recipe, *_SHORT, "trainer.limit_train_batches=1", until=_FIRST_STEP
        )
        limits = "trainer.limit_train_batches=60", "trainer.limit_val_batches=1"
        trained = measure("train", *recipe, *_SHORT, *limits, "data.num_workers=2")
        rows.append((checked.seconds, first.seconds, trained.megabytes))
        print(f"{size:8}", *(f"{value:8.1f}" for value in rows[-1]), flush=True)
    slower, larger = rows[1][0] / rows[0][0], rows[1][2] - rows[0][2]
    print(f"check takes {slower:.1f}× the time, and training {larger:.0f} MB more.")


def refusal(limit: Callable[[], dict[str, str]]) -> None:
    Path(limit.__name__).mkdir()
    with chdir(limit.__name__):
        settings = [f"data.{key}={value}" for key, value in limit().items()]
        cost = measure("train", "experiment=can_custom", *settings, *_SHORT)
    named = f"data.{limit.__name__}=" in cost.output
    print(f"{limit.__name__:20}{cost.seconds:6.1f} s{cost.megabytes:7.0f} MB  named: {named}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, default=Path("data"))
    parser.add_argument("--scratch", type=Path, required=True, help="for 1 GB of photos")
    options = parser.parse_args()
    data_dir = options.data_dir.absolute()
    options.scratch.mkdir(parents=True, exist_ok=True)
    with chdir(options.scratch):
        print("Refusing input past a limit, the start of Python and PyTorch included:")
        start = measure("train", "experiment=can_custom", *_SHORT)
        print(f"{'with no data':20}{start.seconds:6.1f} s{start.megabytes:7.0f} MB")
        for limit in LIMITS:
            refusal(limit)
        write_photos(data_dir)
        for name in _RECIPES:
            growth(name)


if __name__ == "__main__":
    main()
