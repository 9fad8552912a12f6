"""python -m benchmarks.exported FOLDER --python BARE [--time-against CHECKOUT] INPUT...

Runs an exported folder's script by BARE, the Python of a venv without PyTorch. It counts the
answers that are `predict`'s, or times a cold start against the `predict` of another checkout.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

Command = Sequence[str | Path]

_ROUNDS = 7
_PREDICT = [sys.executable, "-m", "hmer_pll.predict"]


def answers(command: Command, folder: Path | None = None) -> dict[str, str]:
    """Run a command, and give its answers by name. A file that is skipped has none."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, encoding="utf-8")
    if not done.stdout:
        sys.exit(done.stderr)
    rows = (line.partition("\t") for line in done.stdout.splitlines())
    return {name: answer for name, _, answer in rows}


def agreement(exported: Command, original: Command) -> str:
    ours, theirs = answers(exported), answers(original)
    same = sum(ours.get(name) == answer for name, answer in theirs.items())
    return f"{same} of {len(ours | theirs)} answers are the same"


def cold_start(exported: Command, original: Command, checkout: Path) -> str:
    """Time both commands as new processes, in turn, after a round that fills the disk's cache."""
    seconds: tuple[list[float], list[float]] = [], []
    for _ in range(_ROUNDS + 1):
        for times, command in zip(seconds, (exported, original), strict=True):
            began = time.perf_counter()
            answers(command, checkout)
            times.append(time.perf_counter() - began)
    ours, theirs = (statistics.median(times[1:]) for times in seconds)
    return f"{ours:.2f} s against {theirs:.2f} s, the medians of {_ROUNDS}: {ours / theirs:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("inputs", type=Path, nargs="+")
    parser.add_argument("--python", type=Path, required=True, metavar="BARE")
    parser.add_argument("--checkpoint", default="bundled", help="that of the export")
    parser.add_argument("--time-against", type=Path, metavar="CHECKOUT")
    options = parser.parse_args()
    (script,) = options.folder.absolute().glob("*.py")
    for given in map(Path.absolute, options.inputs):
        exported = [options.python.absolute(), script, given]
        if options.time_against:
            found = cold_start(exported, [*_PREDICT, given], options.time_against)
        else:
            found = agreement(exported, [*_PREDICT, "--checkpoint", options.checkpoint, given])
        print(f"{given.name}: {found}", flush=True)


if __name__ == "__main__":
    main()
