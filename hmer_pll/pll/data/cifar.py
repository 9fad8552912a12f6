"""CIFAR-10 and CIFAR-100 in the official layout, downloaded from torchvision's addresses.

torchvision's own classes are not used: they run what a pickle asks for, and refuse a file whose
checksum is not the official one.
"""

import logging
import tarfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch

from hmer_pll.core.errors import InputError
from hmer_pll.core.io.download import download, md5
from hmer_pll.core.io.files import write_bytes
from hmer_pll.core.io.pickles import load_pickle
from hmer_pll.pll.data.datamodule import PartialLabelData
from hmer_pll.pll.data.images import ImageSet
from hmer_pll.pll.data.views import RowViews, Views

log = logging.getLogger(__name__)


def _read_dict(path: Path) -> dict[str, Any]:
    """A pickled dict with text keys, which a copy may have as bytes."""
    return {_text(key): value for key, value in load_pickle(path).items()}


def _text(name: str | bytes) -> str:
    return name.decode() if isinstance(name, bytes) else name


@dataclass(kw_only=True, eq=False)
class Cifar10(PartialLabelData):
    """The CIFAR-10 dataset. Its settings are described in conf/data/cifar10.yaml."""

    benchmark = True
    mean = (0.4914, 0.4822, 0.4465)
    std = (0.2470, 0.2435, 0.2616)
    title: ClassVar = "CIFAR-10"
    folder: ClassVar = "cifar-10-batches-py"
    archive: ClassVar = "cifar-10-python.tar.gz"
    files: ClassVar = {"train": [f"data_batch_{n}" for n in range(1, 6)], "test": ["test_batch"]}
    meta: ClassVar = "batches.meta"
    keys: ClassVar = ("labels", "label_names")

    data_dir: str | Path = "data"
    url: str = "https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz"
    checksum: str = "c58f30108f718f92721af3b95e74349a"
    max_archive_bytes: int = 32 * 2**30
    augmentation: Views | RowViews = field(default_factory=Views)

    def read(self, training: bool) -> tuple[dict[str, ImageSet], list[str]]:
        root = Path(self.data_dir, self.folder)
        missing = [name for name in self._file_names() if not (root / name).exists()]
        # With the archive beside them, some are missing because its unpacking was interrupted.
        if missing == self._file_names() or (missing and root.with_name(self.archive).exists()):
            self._obtain(root, missing)
        try:
            classes = [_text(name) for name in _read_dict(root / self.meta)[self.keys[1]]]
            names = ("train", "test") if training else ("test",)
            return {name: self._read_set(root, name, len(classes)) for name in names}, classes
        except (KeyError, ValueError, TypeError, AttributeError) as error:
            raise InputError(
                f"{root} is not in {self.title}'s layout ({error!r}). Delete it, and it is "
                "downloaded again."
            ) from error

    def _file_names(self) -> list[str]:
        return [*self.files["train"], *self.files["test"], self.meta]

    def _read_set(self, root: Path, name: str, classes: int) -> ImageSet:
        parts = [_read_dict(root / file) for file in self.files[name]]
        pixels = np.concatenate([part["data"] for part in parts])
        labels = torch.tensor([int(label) for part in parts for label in part[self.keys[0]]])
        if pixels.dtype != np.uint8 or pixels.shape != (len(labels), 3072) or not len(labels):
            raise ValueError(f"{name} needs one row of 3,072 uint8 values for each label")
        if labels.min() < 0 or labels.max() >= classes:
            raise ValueError(f"{name} has a label outside 0 to {classes - 1}")
        groups = None
        if "coarse_labels" in parts[0]:
            groups = torch.full((classes,), -1)
            groups[labels] = torch.tensor([int(c) for part in parts for c in part["coarse_labels"]])
        images = torch.from_numpy(pixels).view(-1, 3, 32, 32).permute(0, 2, 3, 1).contiguous()
        return ImageSet([f"{name}_{row:05}" for row in range(len(labels))], images, labels, groups)

    def _obtain(self, root: Path, missing: list[str]) -> None:
        if (root.parent / self.meta).exists():
            raise InputError(
                f"{root.parent} holds the data itself. Set data_dir to the folder that holds "
                f"{self.folder}/."
            )
        path = root.with_name(self.archive)
        if not path.exists():
            log.info("Downloading %s, by Krizhevsky, Nair and Hinton.", self.title)
            download(self.url, path, self.checksum, md5, root)
        unpacked = self._unpacked(path)
        for name in missing:
            write_bytes(root / name, unpacked[name])

    def _unpacked(self, path: Path) -> dict[str, bytes]:
        """The files that we know by name, so that no entry chooses where it is written."""
        wanted = {f"{self.folder}/{name}": name for name in self._file_names()}
        found, size = {}, 0
        remedy = "Delete it, or put a whole copy there."
        try:
            with tarfile.open(path) as archive:
                for entry in archive:
                    if (size := size + entry.size) > self.max_archive_bytes:
                        raise InputError(
                            f"{path} unpacks to more than "
                            f"data.max_archive_bytes={self.max_archive_bytes}."
                        )
                    if entry.name in wanted and (stream := archive.extractfile(entry)):
                        found[wanted[entry.name]] = stream.read()
        except (tarfile.TarError, EOFError, OSError, zlib.error) as error:
            raise InputError(f"{path} is cut off or damaged ({error}). {remedy}") from error
        if missing := [name for name in wanted.values() if name not in found]:
            raise InputError(f"{path} has no {self.folder}/{missing[0]}. {remedy}")
        return found


@dataclass(kw_only=True, eq=False)
class Cifar100(Cifar10):
    mean = (0.5071, 0.4865, 0.4409)
    std = (0.2673, 0.2564, 0.2762)
    title: ClassVar = "CIFAR-100"
    folder: ClassVar = "cifar-100-python"
    archive: ClassVar = "cifar-100-python.tar.gz"
    files: ClassVar = {"train": ["train"], "test": ["test"]}
    meta: ClassVar = "meta"
    keys: ClassVar = ("fine_labels", "fine_label_names")

    url: str = "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz"
    checksum: str = "eb9058c3a382ffc7106e4002c42a8d85"
