"""python -m benchmarks.adapting --data-dir data --out cases [--order review/suspects.csv]

Makes the folders and the label files on which docs/adapting.md tries `reader_adapt`. Each is drawn
at random from the training photos, and a smaller set is part of every larger one.
"""

import argparse
import csv
import shutil
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image

from benchmarks.reading.sets import SETS

_LABELS = 200


def blank_paper(seed: int) -> Image.Image:
    rng = np.random.default_rng(seed)
    light = np.linspace(rng.uniform(150, 230), rng.uniform(150, 230), 400)
    return Image.fromarray((light + rng.normal(0, 3, (90, 400))).astype(np.uint8))


def fill(folder: Path, photos: Iterable[Path], others: Iterable[Image.Image] = ()) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for photo in photos:
        shutil.copyfile(photo, folder / photo.name)
    for number, picture in enumerate(others):
        picture.save(folder / f"other_{number}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--order", type=Path, help="review's list of the training photos")
    options = parser.parse_args()
    data, out = options.data_dir, options.out

    def pictures(name: str, count: int) -> Iterable[Image.Image]:
        return (picture for picture, _ in islice(SETS[name](data), count))

    lines = (data / "photos" / "train.txt").read_text("utf-8").splitlines(keepends=True)
    rows = {line.split()[0]: line for line in lines}
    names = Random(0).sample(sorted(rows), len(rows))
    photos = [data / "photos" / "train" / name for name in names]
    for count in (30, 200, 500):
        fill(out / f"images_{count}", photos[:count])
    fill(out / "no_formulas", [], pictures("no_formula", 300))
    prose = chain(pictures("prose/written", 70), pictures("prose/printed", 70))
    fill(out / "half_blank_or_prose", photos[:200], chain(prose, map(blank_paper, range(60))))

    orders = {"random": names}
    if options.order:
        with options.order.open(encoding="utf-8") as file:
            orders["reviewed"] = [row["name"] for row in csv.DictReader(file)]
    for kind, order in orders.items():
        (out / f"{kind}.txt").write_text("".join(rows[name] for name in order[:_LABELS]), "utf-8")


if __name__ == "__main__":
    main()
