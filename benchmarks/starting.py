"""python -m benchmarks.starting PHOTOS [--count 2000] [--steps 100]

Runs `reader_adapt` on COUNT variations of the photos. It times the first step with no frames on
disk and again with them, and then trains on. The memory is the peak of all its processes together.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from random import Random

import psutil
from PIL import Image


def vary(photos: Path, count: int, folder: Path) -> None:
    """Stretch, tilt and trim the photos, so that hardly any passes for a copy of another."""
    random = Random(0)
    folder.mkdir()
    for number, path in zip(range(count), cycle(sorted(photos.iterdir()))):
        photo = Image.open(path).convert("L")
        size = [round(side * random.uniform(0.85, 1.15)) for side in photo.size]
        paper, tilt = photo.resize((1, 1)).getpixel((0, 0)), random.uniform(-3, 3)
        varied = photo.resize(size).rotate(tilt, Image.Resampling.BILINEAR, True, fillcolor=paper)
        varied = varied.crop((random.randint(0, size[0] // 25), 0, *varied.size))
        varied.save(folder / f"{number:05}.jpg", quality=90)


def watch(folder: Path, run: str, *settings: str) -> str:
    """Train in a folder. Says when the run saved its last checkpoint, and its peak memory."""
    began, peak = time.time(), 0
    command = [sys.executable, "-m", "hmer_pll.train", *settings]
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                tree = process, *process.children(recursive=True)
                peak = max(peak, sum(one.memory_full_info().pss for one in tree))
            time.sleep(0.5)
    seconds = (folder / run / "checkpoints" / "last.ckpt").stat().st_mtime - began
    return f"{seconds:.0f} s, {peak / 1e9:.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--steps", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        vary(options.photos, options.count, (folder := Path(scratch)) / "photos")
        given = "experiment=reader_adapt", "data.images=photos", "logger=none"
        for run in ("cold", "warm"):
            found = watch(folder, run, *given, "+trainer.max_steps=1", f"run_dir={run}")
            print(f"The first step of a {run} start: {found}", flush=True)
        found = watch(folder, "warm", "resume=warm", f"+trainer.max_steps={options.steps}")
        print(f"{options.steps} steps: {found}")


if __name__ == "__main__":
    main()
