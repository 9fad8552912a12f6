"""HME100K's layout: `SET/SET_images/` and `SET/SET_labels.txt`."""

from pathlib import Path

from hmer_pll.hmer.data.formats.layouts.places import Places, in_subfolders


def sets(root: Path) -> Places:
    return in_subfolders(root, "{}_images", "{}_labels.txt")
