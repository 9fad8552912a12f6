"""The PaPi paper's datasets beside CIFAR, each in the layout of its own download."""

import gzip
import logging
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from scipy import io

from hmer_pll.core.errors import InputError
from hmer_pll.core.io.download import download, md5
from hmer_pll.pll.data.datamodule import PartialLabelData
from hmer_pll.pll.data.files import ImageFiles
from hmer_pll.pll.data.images import ImageSet
from hmer_pll.pll.data.views import RowViews, Views

log = logging.getLogger(__name__)

_MOST_BYTES = 10**9  # of an unpacked file
_OF_DAMAGE = (OSError, EOFError, KeyError, ValueError, zlib.error, io.matlab.MatReadError)


@dataclass(kw_only=True, eq=False)
class _Downloaded(PartialLabelData):
    benchmark = True
    credit: ClassVar[str]
    folder: ClassVar[str]
    classes: ClassVar[list[str]]
    files: ClassVar[dict[str, dict[str, str]]]  # for each split: its files, with their MD5

    data_dir: str | Path = "data"
    url: str = ""
    augmentation: Views | RowViews = field(default_factory=Views)

    def arrays(self, *paths: Path) -> tuple[np.ndarray, np.ndarray]:
        """A split's pixels and labels."""
        raise NotImplementedError

    def read(self, training: bool) -> tuple[dict[str, ImageSet], list[str]]:
        splits = ("train", "test") if training else ("test",)
        return {name: self._split(name) for name in splits}, self.classes

    def _split(self, split: str) -> ImageSet:
        root = Path(self.data_dir, self.folder)
        for name, checksum in self.files[split].items():
            if not (root / name).exists():
                log.info("Downloading %s of %s.", name, self.credit)
                download(f"{self.url}/{name}", root / name, checksum, md5, root)
        try:
            pixels, labels = self.arrays(*(root / name for name in self.files[split]))
            if len(pixels) != len(labels) or not 0 <= labels.min() <= labels.max() < 10:
                raise ValueError("the labels do not fit the images")
        except _OF_DAMAGE as error:
            raise InputError(
                f"The {split} files in {root} are cut off or damaged ({error}). Delete them, and "
                "they are downloaded again."
            ) from error
        names = [f"{split}_{row:05}" for row in range(len(labels))]
        return ImageSet(names, torch.tensor(pixels), torch.tensor(labels))


@dataclass(kw_only=True, eq=False)
class FashionMnist(_Downloaded):
    mean, std = (0.1307,) * 3, (0.3081,) * 3  # MNIST's, which the official PaPi uses
    credit, folder = "Fashion-MNIST, by Xiao, Rasul and Vollgraf", "fashion-mnist"
    classes: ClassVar = [
        *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
        *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
    ]
    files: ClassVar = {
        "train": {
            "train-images-idx3-ubyte.gz": "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
            "train-labels-idx1-ubyte.gz": "25c81989df183df01b3e8a0aad5dffbe",
        },
        "test": {
            "t10k-images-idx3-ubyte.gz": "bef4ecab320f06d8554ea6380940ec79",
            "t10k-labels-idx1-ubyte.gz": "bb300cfdad3c16e7a12a480ee83cd310",
        },
    }

    url: str = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com"

    def arrays(self, *paths: Path) -> tuple[np.ndarray, np.ndarray]:
        with gzip.open(paths[0]) as images, gzip.open(paths[1]) as labels:
            pixels = np.frombuffer(images.read(_MOST_BYTES), np.uint8, offset=16)
            return pixels.reshape(-1, 28, 28), np.frombuffer(labels.read(_MOST_BYTES)[8:], np.uint8)


@dataclass(kw_only=True, eq=False)
class Svhn(_Downloaded):
    mean = std = (0.5, 0.5, 0.5)
    credit, folder = "SVHN, by Netzer and others, which is for non-commercial use", "svhn"
    classes: ClassVar = list("0123456789")
    files: ClassVar = {
        "train": {"train_32x32.mat": "e26dedcc434d2e4c54c9b2d4a06d8373"},
        "test": {"test_32x32.mat": "eb5a983be6a315427106f1b164d9cef3"},
    }

    url: str = "http://ufldl.stanford.edu/housenumbers"

    def arrays(self, *paths: Path) -> tuple[np.ndarray, np.ndarray]:
        stored = io.loadmat(paths[0])
        return np.moveaxis(stored["X"], 3, 0), stored["y"].ravel() % 10  # its 10 is the digit 0


@dataclass(kw_only=True, eq=False)
class MiniImageNet(ImageFiles):
    """Mini-ImageNet, from train/CLASS/ and test/CLASS/. ImageNet's terms allow no download."""

    public = False  # `images` may name any folder

    @property
    def benchmark(self) -> bool:
        return not (self.candidates or self.test_images or self.test_candidates)
