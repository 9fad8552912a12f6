"""python -m benchmarks.reading.sources DATA_DIR

Downloads the strokes that `experiment=reader` writes with, and stores them in DATA_DIR. It needs
git. Each source is taken at one commit, whose name is also its checksum. docs/reader.md gives their
authors and licences: CROHME is for non-commercial use.
"""

import argparse
import json
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

from hmer_pll.core.io.files import write_text

Strokes = list[list[list[float]]]
Sample = tuple[str, Strokes]

_SEGMENT = re.compile(r'^\.SEGMENT +CHARACTER +(\d+)(?:-(\d+))? +\S+ +"(.)"', re.MULTILINE)
_COMPONENT = re.compile(r"^\.PEN_(DOWN|UP)\s*?\n((?:[ \t]*-?\d.*\n)+)", re.MULTILINE)
_UNIPEN_NAMES = {"%": r"\%", "*": r"\ast", "~": r"\sim", "{": r"\{", "}": r"\}"}
_UNIPEN_SIGNS = set("!()+-/:;<=>?[]|") | _UNIPEN_NAMES.keys()
_MOST_A_DIGIT, _MOST_A_SYMBOL = 1200, 500


def crohme(checkout: Path, out: Path) -> None:
    for folder, name in (("TrainINKML", "train"), ("TestINKMLGT", "2013")):
        (out / name).mkdir(parents=True)
        for path in (checkout / "CROHME_labeled_2016" / folder).rglob("*.inkml"):
            shutil.copy(path, out / name)


def unipen(checkout: Path, out: Path) -> None:
    """Its categories 1a to 1d: single digits, letters and signs."""
    files = sorted(path for part in "abcd" for path in checkout.glob(f"data/1{part}/**/*.dat"))
    _store((sample for path in files for sample in _characters(path, checkout)), out)


def _characters(path: Path, checkout: Path) -> Iterator[Sample]:
    """Those that are whole components. A component is a stroke, or a move between two."""
    text = path.read_text("latin-1")
    with suppress(OSError):
        included = re.findall(r"^\.INCLUDE +(\S+\.dat)", text, re.MULTILINE)
        pen = "".join((checkout / "include" / name).read_text("latin-1") for name in included)
        components = _COMPONENT.findall(pen)
        for first, last, name in _SEGMENT.findall(text):
            parts = components[int(first) : int(last or first) + 1]
            rows = [points.splitlines() for state, points in parts if state == "DOWN"]
            strokes = [[[float(x), -float(y)] for x, y, *_ in map(str.split, r)] for r in rows]
            if strokes and (name.isalnum() or name in _UNIPEN_SIGNS):
                yield _UNIPEN_NAMES.get(name, name), strokes


def detexify(checkout: Path, out: Path) -> None:
    source = checkout / "packages" / "data" / "source"
    samples = (
        (
            symbol["command"],
            [[[p["x"], p["y"]] for p in s] for s in json.loads(row)["strokes"] if s],
        )
        for symbol in json.loads((source / "symbols.json").read_bytes())["symbols"]
        if "samples" in symbol and symbol["mode"] != "text"
        for row in (source / symbol["samples"]["path"]).read_bytes().splitlines()
    )
    _store((sample for sample in samples if sample[1]), out)


def _store(samples: Iterable[Sample], out: Path) -> None:
    """Some of each symbol, with the longer side at 127."""
    by_token: dict[str, list[Strokes]] = defaultdict(list)
    for token, strokes in samples:
        by_token[token].append(strokes)
    rows = []
    for token, written in sorted(by_token.items()):
        most = _MOST_A_DIGIT if token.isdigit() else _MOST_A_SYMBOL
        for strokes in Random(0).sample(written, min(most, len(written))):
            points = np.concatenate(strokes)
            corner, scale = points.min(axis=0), 127 / max(np.ptp(points, axis=0).max(), 1e-9)
            scaled = [((s - corner) * scale).round().astype(int).tolist() for s in strokes]
            rows.append(json.dumps({"token": token, "strokes": scaled}, separators=(",", ":")))
    write_text(out, "\n".join(rows) + "\n")


# Where each is stored -> its repository on GitHub, its commit, and how it is read.
SOURCES: dict[str, tuple[str, str, Callable[[Path, Path], None]]] = {
    "crohme-inkml": ("vndee/offline-crohme", "0e09cbdbe7e549ee3b7fcb9ef8548906bcf6947d", crohme),
    "symbols/unipen.jsonl": (
        "GreenCappuccino/train_r01_v07",
        "552a4d440bc94bb34710650c0826be7deb986f7c",
        unipen,
    ),
    "symbols/detexify.jsonl": (
        "kirel/detexify-next",
        "6831c8178c34dae2a996736a41bee111d1a41a2d",
        detexify,
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    data_dir = parser.parse_args().data_dir
    (data_dir / "symbols").mkdir(parents=True, exist_ok=True)
    for name, (repository, commit, store) in SOURCES.items():
        if (data_dir / name).exists():
            continue
        with TemporaryDirectory(dir=data_dir) as scratch:
            checkout, whole = Path(scratch, "checkout"), Path(scratch, "whole")
            checkout.mkdir()
            fetch = ["fetch", "--depth=1", f"https://github.com/{repository}", commit]
            for command in (["init", "--quiet"], fetch, ["checkout", "--quiet", commit]):
                subprocess.run(["git", *command], cwd=checkout, check=True)
            store(checkout, whole)
            whole.rename(data_dir / name)
        print(f"Stored {data_dir / name}")


if __name__ == "__main__":
    main()
