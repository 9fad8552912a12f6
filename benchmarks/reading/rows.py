"""python -m benchmarks.reading.rows --data-dir data [--checkpoint FILE] [--rows N] SET

The share of symbols that are left out of rows of two to four formulas, which stand side by side.
"""

import argparse
from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from rapidfuzz.distance import Levenshtein

import hmer_pll
from benchmarks.reading.sets import SETS, Sample
from hmer_pll.hmer.latex.syntax import leaves_ink
from hmer_pll.hmer.preprocessing.picture import levelled, with_light_ink
from hmer_pll.hmer.preprocessing.writing import find_writing
from hmer_pll.runtime.cli.process_settings import tune_process

_SYMBOL = 30  # pixels: the height to which each formula's marks are brought
_GAPS = (0.5, 4)  # between two formulas, in symbols


def _alike(image: Image.Image) -> Image.Image:
    """Light ink on black at one size, as if one hand had written on one paper."""
    writing = find_writing(grey := image.convert("L"))
    zoom = _SYMBOL / writing.symbol if writing else 1
    return ImageOps.scale(Image.fromarray(levelled(with_light_ink(grey))), zoom)


def rows_of(samples: Sequence[Sample], count: int) -> Iterator[Sample]:
    rng = np.random.default_rng(0)
    for _ in range(count):
        chosen = [samples[n] for n in rng.choice(len(samples), rng.integers(2, 5), replace=False)]
        parts = [_alike(image) for image, _ in chosen]
        steps = [part.width + int(_SYMBOL * rng.uniform(*_GAPS)) for part in parts]
        row, left = Image.new("L", (sum(steps), max(part.height for part in parts))), 0
        for part, step in zip(parts, steps, strict=True):
            row.paste(part, (left, (row.height - part.height) // 2))
            left += step
        tokens = tuple(token for _, own in chosen for token in own)
        yield ImageOps.invert(ImageOps.expand(row, _SYMBOL)), tokens


def left_out(truth: Sequence[str], reading: Sequence[str]) -> tuple[int, int]:
    """How many of the truth's symbols the shortest edit to the reading deletes, and of how many."""
    wanted, read = (list(compress(tokens, leaves_ink(tokens))) for tokens in (truth, reading))
    return sum(edit.tag == "delete" for edit in Levenshtein.editops(wanted, read)), len(wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--checkpoint", type=Path)
    parser.add_argument("--rows", type=int, default=200)
    options = parser.parse_args()

    tune_process()
    rows = list(rows_of(list(SETS[options.set](options.data_dir)), options.rows))
    found = hmer_pll.load(options.checkpoint).each(image for image, _ in rows)
    # A row that is refused has all its symbols left out.
    pairs = zip(rows, (getattr(one, "tokens", ()) for one in found), strict=True)
    lost, symbols = np.sum([left_out(truth, read) for (_, truth), read in pairs], axis=0)
    print(f"{len(rows)} rows: {lost} of {symbols} symbols left out, {lost / symbols:.3f}")


if __name__ == "__main__":
    main()
