"""Writing figures as PNG."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from hmer_pll.core.io.files import shortened, write_bytes
from hmer_pll.core.io.png import as_png

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A name may be any key of a pickle. These would lead out of the folder, or fail on Windows.
_UNSAFE = re.compile(r'[%<>:"/\\|?*\x00-\x1f]')
_LONGEST = 200  # bytes; a file's name may have 255, with its ending


def save_figures(figures: Mapping[str, "Figure"], folder: Path, name: str) -> None:
    """Write each figure as `NAME.KIND.png`. A slash in the name makes a folder."""
    parts = (_UNSAFE.sub(lambda bad: quote(bad[0], ""), part) for part in name.split("/"))
    *parents, last = (shortened(part, _LONGEST) for part in parts)
    folder = folder.joinpath(*(part if part.strip(". ") else f"_{part}_" for part in parents))
    for kind, figure in figures.items():
        write_bytes(folder / f"{last}.{kind}.png", as_png(figure))
