"""BTTR's and CoMER's layout, zipped or not: `data/SET/caption.txt` and `data/SET/img/NAME.bmp`."""

from importlib.resources.abc import Traversable

from hmer_pll.hmer.data.formats.layouts.places import Places, in_subfolders, subfolders


def sets(root: Traversable) -> Places:
    tops = [root, *(folder for folder in subfolders(root) if folder.name == "data")]
    return next(filter(None, (in_subfolders(top, "img", "caption.txt") for top in tops)), {})
