"""The layouts in which formula datasets come.

A layout says where each split's images and labels are, or finds nothing. All are then read alike,
so the same data gives the same samples in any of them. Half a split is found too, and then refused.
"""

import re
from functools import partial
from importlib.resources.abc import Traversable
from pathlib import Path

from hmer_pll.core.io.archive import top_of_archive
from hmer_pll.core.io.images import is_hidden
from hmer_pll.core.io.names import split_named
from hmer_pll.hmer.data.formats.layouts import can
from hmer_pll.hmer.data.formats.layouts.places import Place, Places, first_present

ARCHIVE = "data.zip"
DICTIONARIES = (can.DICTIONARY, "dictionary.txt")


def _set_name(folder: str) -> str:
    """Our name for a folder's split: `train` for `training`, and `test_2014` for `2014`."""
    own = re.sub(r"[^\w.-]+", "-", folder).removeprefix("test").lstrip("_-")
    return split_named(folder) or f"test_{own}"


def _subfolders(root: Traversable) -> list[Traversable]:
    found = (path for path in root.iterdir() if path.is_dir() and not is_hidden(path.name))
    return sorted(found, key=lambda path: path.name)


def _in_subfolders(root: Traversable, images: str, labels: str) -> Places:
    """A split in each folder that has the images. In both names, `{}` stands for the folder's."""
    return {
        _set_name(folder.name): Place(found, folder / labels.format(folder.name))
        for folder in _subfolders(root)
        for found in folder.iterdir()
        if found.name == images.format(folder.name)
    }


def _wap(root: Path) -> Places:
    """WAP's and ABM's layout: `offline-SPLIT.pkl` or `off_image_SPLIT/`, beside the captions."""
    found = {}
    for name in ("train", "test"):
        if images := first_present(root / f"offline-{name}.pkl", root / f"off_image_{name}"):
            found[name] = Place(images, root / f"{name}_caption.txt")
    for year in (2014, 2016, 2019):  # as ABM names them
        if images := first_present(root / f"offline-{year}-test.pkl"):
            found[f"test_{year}"] = Place(images, root / f"test-caption-{year}.txt")
    return found


def _comer(root: Traversable) -> Places:
    """BTTR's and CoMER's layout, zipped or not: `data/SPLIT/img/` and `data/SPLIT/caption.txt`."""
    tops = [root, *(folder for folder in _subfolders(root) if folder.name == "data")]
    return next(filter(None, (_in_subfolders(top, "img", "caption.txt") for top in tops)), {})


def _inkml(root: Path) -> Places:
    """InkML files, which hold their labels: a folder a split, or one folder of training files."""

    def has_ink(folder: Path) -> bool:
        return any(folder.rglob("*.[iI][nN][kK][mM][lL]"))

    unread = ("symbols", "synthetic")  # MathWriting's
    names = [f.name for f in _subfolders(root) if f.name not in unread and has_ink(root / f.name)]
    if any(map(split_named, names)):
        return {_set_name(name): Place(root / name, None) for name in names}
    return {"train": Place(root, None)} if has_ink(root) else {}


_tamer = partial(_in_subfolders, images="images.pkl", labels="caption.txt")
_hme100k = partial(_in_subfolders, images="{}_images", labels="{}_labels.txt")
_paddleocr = partial(_in_subfolders, images="images", labels="labels.txt")
_LAYOUTS = (can.sets, _wap, _comer, _tamer, _hme100k, _paddleocr, _inkml)


def unpacked_sets(root: Path) -> Places:
    return next(filter(None, (layout(root) for layout in _LAYOUTS if root.is_dir())), {})


def find_sets(root: Path, max_archive_bytes: int) -> Places:
    """The splits of a folder in a known layout, of CoMER's archive, or of that archive's folder."""
    if found := unpacked_sets(root):
        return found
    archive = root / ARCHIVE if root.is_dir() else root
    return _comer(top_of_archive(archive, max_archive_bytes)) if archive.is_file() else {}
