"""Letters that the program draws itself, so that the demo runs with no data and no network."""

from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from hmer_pll.core.notices import SYNTHETIC
from hmer_pll.pll.data.datamodule import PartialLabelData
from hmer_pll.pll.data.images import ImageSet
from hmer_pll.pll.data.views import RowViews, Views

# Each is its own mirror image, because the views flip.
_LETTERS = "AHMOTUVWXY"
_SIDE = 32
_DEFAULT_SIZE = 2000


def draw_letters(name: str, count: int, seed: int) -> ImageSet:
    rng = np.random.default_rng(seed)
    fonts = [ImageFont.load_default(size) for size in range(18, 30)]

    def draw(letter: str) -> NDArray[np.uint8]:
        paper = rng.integers(256, size=3)
        ink = (paper + rng.integers(80, 176, size=3)) % 256
        image = Image.new("RGB", (_SIDE, _SIDE), tuple(paper.tolist()))
        x, y = (_SIDE / 2 + rng.uniform(-4, 4, 2)).tolist()
        font = fonts[rng.integers(len(fonts))]
        ImageDraw.Draw(image).text((x, y), letter, tuple(ink.tolist()), font, anchor="mm")
        noisy = np.asarray(image) + rng.normal(0, 20, (_SIDE, _SIDE, 3))
        return noisy.clip(0, 255).astype(np.uint8)

    labels = rng.integers(len(_LETTERS), size=count)
    pixels = torch.from_numpy(np.stack([draw(_LETTERS[label]) for label in labels]))
    return ImageSet([f"{name}_{row:05}" for row in range(count)], pixels, torch.from_numpy(labels))


@dataclass(kw_only=True, eq=False)
class DrawnLetters(PartialLabelData):
    """Ten classes of coloured letters on noise, as large as CIFAR's images."""

    benchmark = True

    augmentation: Views | RowViews = field(default_factory=Views)

    def read(self, training: bool) -> tuple[dict[str, ImageSet], list[str]]:
        sets = {"test": draw_letters("test", self.test_size or _DEFAULT_SIZE, seed=1)}
        if training:
            sets["train"] = draw_letters("train", self.train_size or _DEFAULT_SIZE, seed=0)
        self.notices = [SYNTHETIC]
        self.audit.notes.append(
            "The data is synthetic: letters drawn by the program. The figures say nothing about "
            "CIFAR."
        )
        return sets, list(_LETTERS)
