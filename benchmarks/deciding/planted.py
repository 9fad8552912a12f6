"""python -m benchmarks.deciding.planted LABELS PLANTED [--suspects FILE]

Writes PLANTED, which is LABELS with one symbol changed in 60 rows. With the suspects.csv that
`review` made of it, says how many of those are among the first 100.
"""

import argparse
import csv
from pathlib import Path
from random import Random

from hmer_pll.core.tables.cells import unmarked
from hmer_pll.hmer.latex.near_misses import NearMisses, plain_positions
from hmer_pll.hmer.latex.normal_form.normalising import retokenised

_PLANTED, _LOOKED_AT = 60, 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("planted", type=Path)
    parser.add_argument("--suspects", type=Path)
    options = parser.parse_args()
    rows = map(str.split, options.labels.read_text("utf-8").splitlines())
    labels = {name: tuple(tokens) for name, *tokens in rows}
    near_miss = NearMisses(labels.values())
    chosen = Random(0).sample([name for name in labels if plain_positions(labels[name])], _PLANTED)
    changed = labels | {name: near_miss(labels[name], ["change"]) or () for name in chosen}
    lines = (f"{name}\t{' '.join(tokens)}\n" for name, tokens in changed.items())
    options.planted.write_text("".join(lines), "utf-8")
    if options.suspects:
        first = list(csv.DictReader(options.suspects.read_text("utf-8").splitlines()))[:_LOOKED_AT]
        found = [row for row in first if row["name"] in chosen]
        pairs = [(unmarked(row["suggestion"]).split(), labels[row["name"]]) for row in found]
        right = sum(retokenised(suggested) == retokenised(truth) for suggested, truth in pairs)
        print(f"Among the first {_LOOKED_AT}: {len(found)}. With the right suggestion: {right}.")


if __name__ == "__main__":
    main()
