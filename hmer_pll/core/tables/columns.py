"""A table with named columns, which are found by what people call them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hmer_pll.core.errors import InputError

Row = tuple[int, list[str]]  # its line, and a cell for each column

# What a column may be called: patterns for `plain` titles, of which an earlier one wins.
IMAGE = (
    "image",
    "imagepath|imgpath|filepath|path",
    "imagefile|imagename|img|file|filename",
    "name",
    "imageid|id",
    "images|imgname|imgid|fname|picture|photo|scan",
    "sample|sampleid|uid|key",
)
# What crowd-labelling tools call an image, and an answer to it.
TASK = (
    r"(?:input[.:])?(?:image|img)?url|input[.:](?:image|img|photo|picture|file)\w*",
    "task|item|question|instance|example|object",
    "(?:task|item|question|instance|example|object)id",
)
RESPONSE = ("response|choice|vote|judge?ment", r"(?:answer\.|output:).+")
TRUTH = "truth|groundtruth|gt"
SPLIT = "split"


def plain(title: str) -> str:
    """The one spelling of `Image Path`, `image_path` and `imagePath`."""
    return re.sub(r"[\s_-]", "", title).casefold()


def is_titled(title: str, *patterns: str) -> bool:
    return bool(patterns and re.fullmatch("|".join(patterns), plain(title)))


def has_column(header: Sequence[str], *patterns: str) -> bool:
    return any(is_titled(title, *patterns) for title in header)


@dataclass(frozen=True)
class Sheet:
    path: Path
    header: list[str]
    rows: list[Row]
    separator: str = ""

    def find(self, *patterns: str) -> int | None:
        return next(self.find_each(*patterns), None)

    def find_each(self, *patterns: str) -> Iterator[int]:
        """The columns with such titles, in the patterns' order. Two for one pattern are refused."""
        left = dict(enumerate(self.header))
        for pattern in patterns:
            found = [at for at, title in left.items() if is_titled(title, pattern)]
            if found[1:]:
                both = f"{left[found[0]]} and {left[found[1]]}"
                raise InputError(f"{self.path} has the columns {both}. Rename one of them.")
            if found:
                del left[found[0]]
                yield found[0]

    def column(self, at: int) -> list[str]:
        return [cells[at] for _, cells in self.rows]


def picked(cells: list[str], *columns: int | None) -> list[str]:
    """A row's cells in these columns. One that was not found has an empty cell."""
    return ["" if at is None else cells[at] for at in columns]
