"""WAP's and ABM's layout: `offline-SET.pkl` or `off_image_SET/`, and `SET_caption.txt`."""

from pathlib import Path

from hmer_pll.hmer.data.formats.layouts.places import Place, Places, first_present


def sets(root: Path) -> Places:
    found = {}
    for name in ("train", "test"):
        images = first_present(root / f"offline-{name}.pkl", root / f"off_image_{name}")
        if images:
            found[name] = Place(images, root / f"{name}_caption.txt")
    for year in (2014, 2016, 2019):  # as ABM names them
        if images := first_present(root / f"offline-{year}-test.pkl"):
            found[f"test_{year}"] = Place(images, root / f"test-caption-{year}.txt")
    return found
