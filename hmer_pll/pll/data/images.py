"""A set of images, as every reader yields it, and what a model needs to know of its data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NotRequired, TypedDict

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from hmer_pll.core.data.hashes import picture_hash, row_hash
from hmer_pll.core.data.survey import Described, Record, describe_pixels
from hmer_pll.core.errors import InputError
from hmer_pll.core.io.images import ImageFile, InMemory, Source

# Labels that are no class's index.
NO_LABEL = -1
FOREIGN_LABEL = -2  # one that no model of these classes can get right


def squared(file: Source, side: int) -> NDArray[np.uint8]:
    """An image stretched to (side, side, 3), so that nothing is cut off."""
    image = file.read("RGB", at_least=(side, side))
    return np.asarray(image.resize((side, side), Image.Resampling.BILINEAR))


@dataclass(frozen=True)
class FilePixels:
    """Stands in for a tensor of pixels that would be too large to keep."""

    files: list[ImageFile]
    side: int

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.files), self.side, self.side, 3

    def __getitem__(self, index: Tensor) -> "FilePixels":
        return replace(self, files=[self.files[row] for row in index.tolist()])

    def decode(self) -> Tensor:
        return torch.from_numpy(np.stack([squared(file, self.side) for file in self.files]))

    def split(self, size: int) -> Iterator[Tensor]:
        return (self[rows].decode() for rows in torch.arange(len(self.files)).split(size))


@dataclass(frozen=True)
class ImageSet:
    names: list[str]
    pixels: Tensor | FilePixels  # uint8, (samples, height, width, 3)
    labels: Tensor  # (samples): to draw candidate sets from, and for reports
    groups: Tensor | None = None  # (classes): each class's coarse class, where there are any
    candidates: Tensor | None = None  # boolean, (samples, classes)
    digests: list[bytes] | None = None  # of the pixels, where the reader has taken them
    votes: Tensor | None = None  # (samples, classes): how many answers name each
    features: Tensor | None = None  # (samples, features): what the network gets, if not the pixels
    hashes: list[bytes] | None = None  # perceptual ones, where the reader has taken them
    originals: list[bytes] | None = None  # the same for an image and its copies

    @classmethod
    def of_rows(
        cls, names: list[str], rows: Tensor, labels: Tensor, votes: Tensor | None = None
    ) -> "ImageSet":
        """A set of rows of numbers, with no pictures. A set of candidates is a vote for each."""
        pixels = torch.empty(len(rows), 0, 0, 3, dtype=torch.uint8)
        digests = [describe_pixels(row)[0] for row in rows.float().numpy()]
        candidates = None if votes is None else votes > 0
        hashes = list(map(row_hash, rows.float().numpy()))
        return cls(names, pixels, labels, None, candidates, digests, votes, rows.float(), hashes)

    @property
    def named(self) -> Tensor:
        """The `candidates`, of a split that must have them."""
        assert self.candidates is not None
        return self.candidates

    @property
    def counts(self) -> Tensor:
        """The `votes`, or else one for each candidate."""
        return self.named if self.votes is None else self.votes

    @property
    def inputs(self) -> Tensor | FilePixels:
        return self.pixels if self.features is None else self.features

    def batched(self) -> Tensor:
        return self.decoded() if self.features is None else self.features

    def __len__(self) -> int:
        return len(self.names)

    def decoded(self) -> Tensor:
        return self.pixels if isinstance(self.pixels, Tensor) else self.pixels.decode()

    def subset(self, index: Tensor) -> "ImageSet":
        rows, own = index.tolist(), {k: v for k, v in vars(self).items() if v is not None}
        own.pop("groups", None)  # all else has an entry for each sample
        parts: dict[str, Any] = {
            key: [each[row] for row in rows] if isinstance(each, list) else each[index]
            for key, each in own.items()
        }
        return replace(self, **parts)

    def where(self, chosen: Tensor) -> "ImageSet":
        return self.subset(chosen.nonzero()[:, 0])

    def with_hashes(self) -> "ImageSet":
        if self.hashes is not None:
            return self
        images = (image.numpy() for part in self.pixels.split(256) for image in part)
        return replace(self, hashes=[picture_hash(InMemory(image, "")) for image in images])

    def with_digests(self) -> "ImageSet":
        if self.digests is not None:
            return self
        images = (image.numpy() for part in self.pixels.split(256) for image in part)
        return replace(self, digests=[describe_pixels(image)[0] for image in images])


def in_colour(split: str, images: ImageSet) -> ImageSet:
    """The images with three channels, which are equal for grey ones, as for a grey file."""
    if isinstance(pixels := images.pixels, FilePixels):
        return images
    pixels = torch.as_tensor(pixels)
    pixels = pixels[..., None] if pixels.ndim == 3 else pixels
    if pixels.dtype != torch.uint8 or pixels.ndim != 4 or pixels.shape[3] not in (1, 3):
        raise InputError(
            f"The pixels of {split} are {pixels.dtype} of the shape {tuple(pixels.shape)}. They "
            "must be uint8, of the shape (samples, height, width) with or without 1 or 3 channels "
            "after it."
        )
    pixels, labels = pixels.expand(-1, -1, -1, 3).contiguous(), torch.as_tensor(images.labels)
    return replace(images, pixels=pixels, labels=labels.long())


def record(
    split: str, name: str, hashed: bytes, pixels: Described, label: str, candidates: list[str]
) -> Record:
    text = "|".join(candidates)
    text = f"{text} ({label})" if text and label else text or label
    return Record(split, name, *pixels, text, tuple(candidates or [label]), hash=hashed)


def feature_scales(rows: Tensor) -> tuple[list[float], list[float]]:
    """Each feature's mean and standard deviation. The latter is 1 where it never changes."""
    std, mean = torch.std_mean(rows.double(), dim=0, correction=0)
    return mean.tolist(), std.where(std > 1e-7 * mean.abs(), 1).tolist()


class ImageSpec(TypedDict):
    """What a classifier knows of its data, so that a checkpoint alone is enough to classify."""

    classes: list[str]
    mean: list[float]  # of each channel, in [0, 1]; or of each feature
    std: list[float]
    size: list[int]  # height, width
    train_size: int  # the number of soft targets
    candidates_digest: str  # by which a resume knows that the sets are the same
    labelled: NotRequired[bool]  # whether the scored images have true labels; by default they do
    label_rules: NotRequired[str]  # by which its run reads sheets and folders
    deduplicated: NotRequired[str]  # which images stayed in one split: identical or alike ones
    features: NotRequired[int]  # how many, where the network gets rows of numbers
    columns: NotRequired[list[str]]  # their titles
    encoder: NotRequired[dict[str, Any]]  # the frozen one that makes them of images
