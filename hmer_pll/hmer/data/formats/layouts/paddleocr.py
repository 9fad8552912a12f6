"""PaddleOCR's layout: `images/` and `labels.txt`, in `training/` and in `evaluation/`."""

from pathlib import Path

from hmer_pll.hmer.data.formats.layouts.places import Places, in_subfolders


def sets(root: Path) -> Places:
    return in_subfolders(root, "images", "labels.txt")
