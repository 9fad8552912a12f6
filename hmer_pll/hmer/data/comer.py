"""CoMER's `data.zip`: `data/SET/caption.txt` and `data/SET/img/NAME.bmp`.

The archive is read where it lies. Nothing is unpacked, so no entry can write outside a folder.
"""

import zipfile
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from hmer_pll.core.errors import InputError
from hmer_pll.hmer.data.formula import Formula

_FOLDERS = {"train": "train", "test_2014": "2014", "test_2016": "2016", "test_2019": "2019"}
# It leaves no ink, and CAN's dictionary does not have it.
_DROPPED = r"\limits"


def read_archive(path: Path, max_bytes: int, max_file_pixels: int) -> dict[str, list[Formula]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if (size := sum(entry.file_size for entry in archive.infolist())) > max_bytes:
                raise InputError(
                    f"{path} unpacks to {size} bytes, more than data.max_archive_bytes={max_bytes}."
                )
            return {
                name: _read_set(archive, f"data/{folder}", max_file_pixels)
                for name, folder in _FOLDERS.items()
                if name == "train" or f"data/{folder}/caption.txt" in archive.namelist()
            }
    except (zipfile.BadZipFile, zlib.error, OSError, KeyError, UnicodeError) as error:
        raise InputError(
            f"{path} is cut off, damaged or not CoMER's archive ({error}). Delete it, or put a "
            "whole copy there."
        ) from error


def _read_set(archive: zipfile.ZipFile, folder: str, max_file_pixels: int) -> list[Formula]:
    rows = archive.read(f"{folder}/caption.txt").decode("utf-8-sig").splitlines()
    formulas = []
    for name, *tokens in filter(None, map(str.split, rows)):
        with archive.open(f"{folder}/img/{name}.bmp") as stream, Image.open(stream) as image:
            if image.width * image.height > max_file_pixels:
                raise InputError(
                    f"{archive.filename}: {name} has {image.width} × {image.height} pixels, more "
                    f"than data.max_file_pixels={max_file_pixels}."
                )
            pixels = np.asarray(image.convert("L"))
        formulas.append(Formula(name, tuple(t for t in tokens if t != _DROPPED), pixels))
    return formulas
