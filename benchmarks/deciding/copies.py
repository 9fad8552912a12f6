"""python -m benchmarks.deciding.copies --data-dir data [--copied N]

How well a checkpoint's hashes know an image again. For each set, it hashes every image, and looks
among them for copies of N random ones. It also counts the images that are joined with one that has
other pixels, and draws such pairs to copies.png. Last, it stores and searches 70,000 hashes.
"""

import argparse
import io
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from random import Random

import torch
from PIL import Image, ImageOps

from hmer_pll.core.data.hashes import BYTES, originals, picture_hash, writing_hash
from hmer_pll.core.data.seen import TRAINED, packed, uses_of
from hmer_pll.core.io.images import InMemory, Source
from hmer_pll.hmer.data.formats.sources import SourceFinder

_SETS = {
    "CIFAR-10": (picture_hash, ["cifar10-images"]),
    "CROHME": (writing_hash, ["crohme/train_images.pkl", "crohme/14_test_images.pkl"]),
    "photos": (writing_hash, ["photos"]),
}
_LARGE = 70_000
_DRAWN, _TILE = 16, (160, 48)  # pairs of each set, and the room for an image


def encoded(image: Image.Image, kind: str, quality: int) -> Image.Image:
    image.save(content := io.BytesIO(), kind, quality=quality)
    return Image.open(content)


def halved(image: Image.Image, resample: int = Image.Resampling.BICUBIC) -> Image.Image:
    return image.resize((image.width // 2, image.height // 2), resample)


COPIES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "JPEG 90": partial(encoded, kind="JPEG", quality=90),
    "JPEG 60": partial(encoded, kind="JPEG", quality=60),
    "WebP 80": partial(encoded, kind="WEBP", quality=80),
    "halved": halved,
    "halved, JPEG 90": lambda image: encoded(halved(image), "JPEG", 90),
    "halved, unfiltered": partial(halved, resample=Image.Resampling.NEAREST),
}


def joined(hashes: Sequence[bytes]) -> list[list[int]]:
    """The groups of images that count as copies, with one place for those of equal pixels."""
    groups = defaultdict[bytes, dict[bytes, int]](dict)
    for place, (own, original) in enumerate(zip(hashes, originals(hashes), strict=True)):
        groups[original][own] = place
    return [list(group.values()) for group in groups.values() if len(group) > 1]


def draw_pairs(columns: Sequence[Sequence[Sequence[Source]]]) -> Image.Image:
    width, height = _TILE
    sheet = Image.new("RGB", (2 * width * len(columns), height * _DRAWN), "grey")
    for column, pairs in enumerate(columns):
        for row, pair in enumerate(pairs):
            for side, source in enumerate(pair):
                tile = ImageOps.contain(source.read("RGB"), (width - 4, height - 4))
                sheet.paste(tile, ((2 * column + side) * width, row * height))
    return sheet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--copied", type=int, default=1000)
    options, random, columns = parser.parse_args(), Random(0), []
    print(f"| set | images | {' | '.join(COPIES)} | joined |\n|{'---|' * (len(COPIES) + 3)}")
    for name, (hash_of, places) in _SETS.items():
        sources = [s for p in places for s in SourceFinder().find(options.data_dir / p).values()]
        seen = dict.fromkeys(hashes := list(map(hash_of, sources)), TRAINED)
        images = [source.read("RGB") for source in random.sample(sources, options.copied)]
        cells = [name, f"{len(sources):,}"]
        for copy in COPIES.values():
            uses = uses_of([hash_of(InMemory(copy(image), "")) for image in images], seen)
            cells.append(f"{uses.count(TRAINED) / len(uses):.1%}")
        groups = joined(hashes)
        print(f"| {' | '.join(cells)} | {sum(map(len, groups))} |")
        drawn = random.sample(groups, min(len(groups), _DRAWN))
        columns.append([[sources[place] for place in group[:2]] for group in drawn])
    draw_pairs(columns).save("copies.png")

    known, wanted = ([random.randbytes(BYTES) for _ in range(_LARGE)] for _ in range(2))
    seen = dict.fromkeys(known, TRAINED)
    torch.save(packed(seen, seen), content := io.BytesIO())
    started = time.process_time()
    found = uses_of(wanted, seen).count(TRAINED)
    seconds = time.process_time() - started
    print(f"\n{_LARGE:,} hashes take {content.tell() / 1e6:.2f} MB in a checkpoint.")
    print(f"Searching them for as many others took {seconds:.0f} CPU-seconds, and found {found}.")


if __name__ == "__main__":
    main()
