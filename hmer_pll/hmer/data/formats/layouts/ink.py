"""InkML files, which hold their own labels: a folder a set, or one folder that is all training."""

from pathlib import Path

from hmer_pll.core.io.names import split_named
from hmer_pll.hmer.data.formats.layouts.places import Place, Places, set_name, subfolders

_NOT_SETS = ("symbols", "synthetic")  # MathWriting's


def _has_ink(folder: Path) -> bool:
    return any(folder.rglob("*.[iI][nN][kK][mM][lL]"))


def sets(root: Path) -> Places:
    names = [
        f.name for f in subfolders(root) if f.name not in _NOT_SETS and _has_ink(root / f.name)
    ]
    if any(map(split_named, names)):
        return {set_name(name): Place(root / name, None) for name in names}
    return {"train": Place(root, None)} if _has_ink(root) else {}
