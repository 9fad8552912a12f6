"""The layouts in which formula datasets come, one file each.

A layout's `sets` says where each set's images and labels are, or finds nothing. All are then read
alike, so the same data gives the same samples in any of them.
"""

from pathlib import Path

from hmer_pll.core.io.archive import top_of_archive
from hmer_pll.hmer.data.formats.layouts import can, comer, hme100k, ink, paddleocr, tamer, wap
from hmer_pll.hmer.data.formats.layouts.places import Places

__all__ = ["ARCHIVE", "DICTIONARIES", "can", "find_sets", "unpacked_sets"]

ARCHIVE = "data.zip"
DICTIONARIES = (can.DICTIONARY, "dictionary.txt")
_LAYOUTS = (can, wap, comer, tamer, hme100k, paddleocr, ink)


def unpacked_sets(root: Path) -> Places:
    found = (layout.sets(root) for layout in _LAYOUTS if root.is_dir())
    return next(filter(None, found), {})


def find_sets(root: Path, max_archive_bytes: int) -> Places:
    """`root` is a folder in a known layout, CoMER's archive, or the folder that holds that."""
    if found := unpacked_sets(root):
        return found
    archive = root / ARCHIVE if root.is_dir() else root
    return comer.sets(top_of_archive(archive, max_archive_bytes)) if archive.is_file() else {}
