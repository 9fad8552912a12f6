"""TAMER's layout: `SET/images.pkl` and `SET/caption.txt`."""

from pathlib import Path

from hmer_pll.hmer.data.formats.layouts.places import Places, in_subfolders


def sets(root: Path) -> Places:
    return in_subfolders(root, "images.pkl", "caption.txt")
