"""The official CAN's layout: for each set, a pickle of images and a label file."""

import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from hmer_pll.core.errors import InputError
from hmer_pll.core.files import replacing, write_text
from hmer_pll.core.pickles import load_pickle
from hmer_pll.core.text import read_rows
from hmer_pll.hmer.data.formula import Formula, Pixels
from hmer_pll.hmer.data.vocabulary import Vocabulary

DICTIONARY = "words_dict.txt"
# Our name of a set -> how its files' names begin.
PREFIXES = {
    "train": "train",
    "test_2014": "14_test",
    "test_2016": "16_test",
    "test_2019": "19_test",
}


def files_of(root: Path, name: str) -> tuple[Path, Path]:
    """Where a set's images and labels belong. The images are a `.pkl`, or else a `.list`."""
    images = root / f"{PREFIXES[name]}_images.pkl"
    if not images.exists() and images.with_suffix(".list").exists():
        images = images.with_suffix(".list")
    return images, root / f"{PREFIXES[name]}_labels.txt"


def sets_in(root: Path) -> list[str]:
    """The sets of which any file is there. Half a set is an error to report, not one to skip."""
    return [name for name in PREFIXES if any(path.exists() for path in files_of(root, name))]


def read_images(path: Path, encoding: str = "utf-8") -> dict[str, Pixels]:
    """A pickle `{name: uint8 (height, width)}`, or a `.list` that names several, one a row."""
    if path.suffix != ".list":
        return _read_pickle(path)
    images: dict[str, Pixels] = {}
    for line, row in read_rows(path, encoding):
        more = _read_pickle(path.parent / row.strip())
        if twice := more.keys() & images.keys():
            raise InputError(
                f"{path}, line {line}: an earlier pickle has an image {min(twice)} too. Give each "
                "image its own name."
            )
        images |= more
    return images


def _read_pickle(path: Path) -> dict[str, Pixels]:
    content = load_pickle(path)
    remedy = "Save a dict of names and uint8 arrays of shape (height, width)."
    if not isinstance(content, dict):
        raise InputError(f"{path} holds a {type(content).__name__}. {remedy}")
    images = {}
    for name, pixels in content.items():
        if not isinstance(pixels, np.ndarray):
            raise InputError(f"{path}: {name} is a {type(pixels).__name__}. {remedy}")
        if pixels.ndim == 3 and len(pixels) == 1:
            pixels = pixels[0]
        if pixels.dtype != np.uint8 or pixels.ndim != 2 or not pixels.size:
            raise InputError(f"{path}: {name} is {pixels.dtype} of shape {pixels.shape}. {remedy}")
        images[str(name)] = pixels
    return images


def write_layout(root: Path, sets: Mapping[str, Sequence[Formula]]) -> None:
    """Store the sets, with a dictionary of the training set's tokens."""
    for name, formulas in sets.items():
        images, labels = files_of(root, name)
        with replacing(images) as stream:
            pickle.dump({formula.name: formula.pixels for formula in formulas}, stream, protocol=4)
        write_text(labels, "".join(f"{f.name}\t{' '.join(f.tokens)}\n" for f in formulas))
    vocabulary = Vocabulary.from_transcriptions(formula.tokens for formula in sets["train"])
    write_text(root / DICTIONARY, "".join(f"{token}\n" for token in vocabulary.tokens))
