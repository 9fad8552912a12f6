"""Drawing candidate sets from true labels. The kinds differ in each wrong class's chance."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from hmer_pll.core.arguments import Share, ShareBelowOne, check_ranges
from hmer_pll.core.checkpoint import load_checkpoint, restore_method
from hmer_pll.core.compute.devices import loading_device
from hmer_pll.core.errors import InputError
from hmer_pll.core.soft_targets import restricted_softmax
from hmer_pll.pll.data.images import ImageSet


@dataclass(frozen=True)
class Uniform:
    """Sets that a wrong class joins by `partial_rate`, and the true one leaves by `miss_rate`."""

    partial_rate: Share | None = 0.5  # None for data whose sets are given
    miss_rate: ShareBelowOne = field(default=0.0, kw_only=True)

    def __post_init__(self) -> None:
        check_ranges(type(self), vars(self))

    @property
    def rate(self) -> float:
        if self.partial_rate is None:
            raise InputError(
                "The data has true labels and no candidates. Set partial_rate to a number between "
                "0 and 1 to draw them, or give a CSV with a column candidates."
            )
        return self.partial_rate

    def chances(self, images: ImageSet, classes: list[str]) -> Tensor:
        """The chance that each class joins each image's set: (samples, classes)."""
        return torch.full((len(images), len(classes)), float(self.rate))

    def draw(self, images: ImageSet, classes: list[str], seed: int) -> Tensor:
        """Draw the sets: boolean, (samples, classes). None is empty."""
        chances, rng = self.chances(images, classes), np.random.default_rng(seed)
        draws = torch.from_numpy(rng.random(tuple(chances.shape)))
        true = F.one_hot(images.labels, len(classes)).bool()
        missed = torch.from_numpy(rng.random((len(images), 1)) < self.miss_rate)
        # The wrong class that came nearest to joining takes the true one's place.
        nearest = ((draws + 1e-9) / (chances + 1e-9)).masked_fill(true, torch.inf).argmin(dim=1)
        instead = F.one_hot(nearest, len(classes)).bool()
        return (draws < chances) & ~true | torch.where(missed, instead, true)


class Hierarchical(Uniform):
    """Sets that only the classes of the image's coarse class may join."""

    def chances(self, images: ImageSet, classes: list[str]) -> Tensor:
        if images.groups is None:
            raise InputError(
                "Hierarchical candidate sets need coarse classes, and this data has none. Use "
                "CIFAR-100, or candidate_sets=uniform."
            )
        return self.rate * (images.groups[images.labels, None] == images.groups)


@dataclass(frozen=True)
class InstanceDependent(Uniform):
    """Sets that a class joins the more often, the more a classifier takes the image for it."""

    classifier: str | Path | None = None  # one of our checkpoints, trained on the same classes
    trust: str | list[str] | None = None

    def chances(self, images: ImageSet, classes: list[str]) -> Tensor:
        remedy = (
            "Train one on this data with model=supervised, and name it: "
            "candidate_sets.classifier=RUN_DIR/checkpoints/best.ckpt"
        )
        if self.classifier is None:
            raise InputError(f"Instance-dependent sets need a trained classifier. {remedy}")
        path = Path(self.classifier)
        method: Any = restore_method(load_checkpoint(path), path, self.trust)
        if method.spec.get("classes") != classes:
            raise InputError(f"{path} is not a classifier of this data's classes. {remedy}")
        inputs = images.pixels if images.pixels.shape[1] else images.inputs
        logits = method.to(loading_device()).classify(inputs).cpu()
        wrong = ~F.one_hot(images.labels, len(classes)).bool()
        return (self.rate * len(classes) * restricted_softmax(logits, wrong)).clamp(max=1)
