"""A set of images, as every reader yields it, and what a model needs to know of its data."""

from dataclasses import dataclass
from typing import TypedDict

from torch import Tensor


@dataclass(frozen=True)
class ImageSet:
    names: list[str]
    pixels: Tensor  # uint8, (samples, height, width, 3)
    labels: Tensor  # (samples): to draw candidate sets from, and for reports
    groups: Tensor | None = None  # (classes): each class's coarse class, where there are any
    candidates: Tensor | None = None  # boolean, (samples, classes)

    def __len__(self) -> int:
        return len(self.names)

    def subset(self, index: Tensor) -> "ImageSet":
        names = [self.names[row] for row in index.tolist()]
        candidates = None if self.candidates is None else self.candidates[index]
        return ImageSet(names, self.pixels[index], self.labels[index], self.groups, candidates)


class ImageSpec(TypedDict):
    """Stored in the checkpoint, so that a checkpoint alone is enough to classify an image."""

    classes: list[str]
    mean: list[float]  # of each channel, in [0, 1]
    std: list[float]
    size: list[int]  # height, width
    train_size: int  # the number of soft targets
    candidates_digest: str  # by which a resume knows that the sets are the same
