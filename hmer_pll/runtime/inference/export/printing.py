"""What an exported reader's script prints. An export has a copy of this file."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from PIL import Image

from hmer_pll.hmer.reading.verdict import ImageError


def print_readings(read: Callable[[Image.Image], str], paths: Iterable[str]) -> int:
    """As `predict` does. Returns the exit status."""
    status = 0
    for path in paths:
        try:
            print(Path(path).stem, read(Image.open(path)), sep="\t")
        except (ImageError, OSError, Image.DecompressionBombError) as error:
            problem = error if isinstance(error, ImageError) else f"cannot be read: {error}"
            print(f"Skipped: {path} {problem}.", file=sys.stderr)
            status = 1
    return status
