"""python -m benchmarks.bulk PHOTOS (--against CHECKOUT | --killed COUNT) [--cores 2] [FLAG...]

Runs `predict` with its defaults, as new processes on so many cores. It compares its speed with that
of another checkout, or kills it three times on COUNT copies of the photos. Other flags go to ours.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle, pairwise
from pathlib import Path
from typing import NamedTuple

import psutil

_PREDICT = [sys.executable, "-m", "hmer_pll.predict"]
_ROOT = Path(__file__).parents[1]
_DEFAULTS = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_", "MKL_", "PYTHON"))}


class Sample(NamedTuple):
    seconds: float
    size: int  # of the file
    memory: int  # resident, in all the processes


def speed(photos: Path, other: Path, rounds: int, flags: Sequence[str]) -> None:
    commands = {_ROOT: [*_PREDICT, *flags], other: _PREDICT}
    for checkout, command in commands.items():  # to fill the disk's cache
        _rows([*command, str(min(photos.iterdir()))], checkout)
    ratios = []
    for _ in range(rounds):
        rates, answers = [], []
        for checkout, command in commands.items():
            began, spent = time.perf_counter(), sum(os.times()[:4])
            answers.append(_rows([*command, str(photos)], checkout))
            rates.append(len(answers[-1]) / (time.perf_counter() - began))
            cpu = (sum(os.times()[:4]) - spent) / len(answers[-1])
            print(f"{checkout}: {rates[-1]:.2f} formulas a second, {cpu:.3f} CPU-seconds each")
        ratios.append(rates[0] / rates[1])
    print(f"{len(answers[0] & answers[1])} of {len(answers[0])} rows are the same")
    print(f"{statistics.median(ratios):.2f} times as many ({min(ratios):.2f} to {max(ratios):.2f})")


def _rows(command: Sequence[str], checkout: Path) -> set[bytes]:
    done = subprocess.run(command, cwd=checkout, env=_DEFAULTS, capture_output=True)
    return set(done.stdout.splitlines()) or sys.exit(done.stderr.decode())


def killed(photos: Path, count: int, flags: Sequence[str], folder: Path) -> None:
    (copies := folder / "photos").mkdir()
    for number, photo in zip(range(count), cycle(sorted(photos.iterdir()))):
        shutil.copy(photo, copies / f"{number:05}{photo.suffix}")
    command = [*_PREDICT, *flags, str(copies), "--out"]
    whole, pieced = folder / "whole.jsonl", folder / "pieced.jsonl"
    samples = _watch(command, whole)
    size = whole.stat().st_size
    runs = [_watch(command, pieced, kill_at=size * quarter // 4) for quarter in (1, 2, 3)]
    runs.append(_watch(command, pieced))
    print("The files are", "the same" if whole.read_bytes() == pieced.read_bytes() else "DIFFERENT")
    print(f"One run took {samples[-1].seconds:.0f} s")
    for run, following in pairwise(runs):
        last = next(one for one in run[::-1] if one.size < run[-1].size)
        new = next(one for one in following if one.size > run[-1].size)
        print(
            f"Killed {run[-1].seconds - last.seconds:.1f} s after its last row. Started again, it "
            f"wrote the next after {new.seconds:.1f} s"
        )
    quarters = [[s.memory for s in samples if 4 * s.size // (size + 1) == n] for n in range(4)]
    peaks = ", ".join(f"{max(own, default=0) / 1e6:.0f}" for own in quarters)
    print(f"The peak memory in each quarter of the one run was {peaks} MB")


def _watch(command: Sequence[str], out: Path, kill_at: int | None = None) -> list[Sample]:
    """Run a command. Half a second after its file has reached `kill_at` bytes, kill it."""
    samples: list[Sample] = []
    began = time.perf_counter()
    with psutil.Popen([*command, str(out)], cwd=_ROOT, env=_DEFAULTS) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                memory = sum(p.memory_info().rss for p in (process, *process.children(True)))
                samples.append(Sample(time.perf_counter() - began, _size(out), memory))
            if kill_at and samples[5:] and samples[-6].size >= kill_at:
                process.kill()
                process.wait()
                samples.append(Sample(time.perf_counter() - began, _size(out), 0))
            time.sleep(0.1)
    return samples


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=lambda typed: Path(typed).absolute())
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--against", type=Path, metavar="CHECKOUT")
    what.add_argument("--killed", type=int, metavar="COUNT")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    options, flags = parser.parse_known_args()
    if sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.cores])
    if options.against:
        return speed(options.photos, options.against, options.rounds, flags)
    with tempfile.TemporaryDirectory() as folder:
        killed(options.photos, options.killed, flags, Path(folder))


if __name__ == "__main__":
    main()
