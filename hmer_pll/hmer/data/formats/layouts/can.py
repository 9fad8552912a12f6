"""The official CAN's layout: `train_images.pkl`, `train_labels.txt`, `14_test_images.pkl`, ..."""

import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path

from hmer_pll.core.io.files import replacing, write_text
from hmer_pll.hmer.data.formats.layouts.places import Place, Places, first_present
from hmer_pll.hmer.data.formula import Formula
from hmer_pll.hmer.data.vocabulary import Vocabulary

DICTIONARY = "words_dict.txt"
# Our name of a set -> how its files' names begin.
_PREFIXES = {name: name for name in ("train", "val", "test")} | {
    f"test_20{year}": f"{year}_test" for year in (14, 16, 19)
}


def _files(root: Path, name: str) -> tuple[Path, Path]:
    return root / f"{_PREFIXES[name]}_images.pkl", root / f"{_PREFIXES[name]}_labels.txt"


def sets(root: Path) -> Places:
    found = {}
    for name in _PREFIXES:
        pickled, labels = _files(root, name)
        images = first_present(pickled, pickled.with_suffix(".list"), pickled.with_suffix(""))
        if images or labels.exists():
            found[name] = Place(images or pickled, labels)
    return found


def write_layout(root: Path, sets: Mapping[str, Sequence[Formula]]) -> None:
    """Store the sets, with a dictionary of the training set's tokens."""
    for name, formulas in sets.items():
        images, labels = _files(root, name)
        pixels = {formula.name: formula.original for formula in formulas}
        with replacing(images) as stream:
            pickle.dump(pixels, stream, protocol=4)
        write_text(labels, "".join(f"{f.name}\t{' '.join(f.tokens)}\n" for f in formulas))
    vocabulary = Vocabulary.from_transcriptions(formula.tokens for formula in sets["train"])
    write_text(root / DICTIONARY, "".join(f"{token}\n" for token in vocabulary.tokens))
