"""A sample, as every reader yields it, and what a model needs to know of its data."""

from dataclasses import dataclass
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np

from hmer_pll.core.io.images import ImageFile, Size, Source
from hmer_pll.hmer.preprocessing.picture import Bitmap, Picture, Pixels


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Screened(Picture):
    """A picture whose file has been decoded once."""

    file_size: Size
    ready: Pixels | None = None  # what a predictor has made of it

    def pixels(self) -> Pixels:
        return Picture.pixels(self) if self.ready is None else self.ready


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class Framed(Screened):
    """A picture whose frame is on disk. The digest and the hash are those of the whole picture."""

    file: Path
    digest: bytes
    hashed: bytes

    def pixels(self) -> Pixels:
        return np.asarray(ImageFile(str(self.file)).read("L"))


@dataclass(frozen=True, slots=True, eq=False)
class Formula:
    name: str
    tokens: tuple[str, ...]  # at an ambiguous position, a `OneOf`
    image: Pixels | Picture  # both have a `shape`, which costs no decoding

    @property
    def pixels(self) -> Pixels:
        """The image (height, width), in light ink on black."""
        return self.image.pixels() if isinstance(self.image, Picture) else self.image

    @property
    def source(self) -> Source:
        """The image as it was given."""
        return self.image.source if isinstance(self.image, Picture) else Bitmap(self.image)

    @property
    def original(self) -> Pixels:
        """The image before any scaling or levelling."""
        return self.image.original() if isinstance(self.image, Picture) else self.image

    @property
    def original_shape(self) -> tuple[int, ...]:
        """The shape of `original`, as far as it is known without decoding."""
        return self.image.file_size if isinstance(self.image, Screened) else self.image.shape


class SetsSpec(TypedDict):
    """The size and a digest of the candidate sets in training."""

    positions: int
    slots: int  # the size of the largest set
    digest: str  # by which a resume knows that its soft targets are for these sets


class FormulaSpec(TypedDict):
    """What a reader knows of its data, so that a checkpoint alone is enough to read an image."""

    vocabulary: list[str]
    height: NotRequired[int | None]  # to which every image is scaled first
    scale: float  # from there to the network's input
    ink: int  # the value of ink in the network's input: 1, or 0 for official weights
    candidate_sets: NotRequired[SetsSpec]
    label_rules: NotRequired[str]  # by which its run reads label files
    deduplicated: NotRequired[str]  # which images stayed in one split: identical or alike ones
