"""Running a frozen encoder once over each image, and keeping its features on disk."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from hmer_pll.core.checkpoint import load_tensors, save_checkpoint
from hmer_pll.core.compute.devices import loading_device
from hmer_pll.core.compute.precision import has_fast_bf16, without_tf32
from hmer_pll.core.errors import InputError
from hmer_pll.pll.data.images import ImageSet
from hmer_pll.pll.models.timm import FrozenEncoder

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_BATCH = 64
_SAVED_TOGETHER = 64 * _BATCH


@dataclass
class FeatureCache:
    """A frozen encoder's features on disk, with the settings of conf/encoder/frozen.yaml.

    Features are stored by a digest of their image's pixels, in a folder for the encoder's weights.
    So a changed image or encoder is encoded anew, and nothing else is.
    """

    name: str = "vit_small_patch14_dinov2.lvd142m"
    side: int = 98
    cache_dir: str | Path = "data/features"

    @cached_property
    def encoder(self) -> FrozenEncoder:
        return FrozenEncoder(self.name, self.side)

    @cached_property
    def description(self) -> dict[str, Any]:
        return self.encoder.description()

    def require_same(self, spec: Mapping[str, Any]) -> None:
        if spec.get("encoder") != self.description:
            raise InputError(
                f"{self.name} is not the encoder that the run began with: its weights or its side "
                "have changed. Start a new run."
            )

    def with_features(self, images: ImageSet, exact: bool) -> ImageSet:
        """The images with their features, in bf16 where that is faster and none is `exact`."""
        device = loading_device()
        halved = not exact and has_fast_bf16(device.type)
        images = images.with_digests()
        key = repr((FORMAT_VERSION, self.description, tuple(images.pixels.shape[1:]), halved))
        version = hashlib.sha256(key.encode()).hexdigest()[:16]
        folder = Path(self.cache_dir, f"{self.name}_{version}")
        known, digests = _stored(folder), images.digests or []
        new = {digest: row for row, digest in enumerate(digests) if digest not in known}
        if new:
            log.info("Encoding %s images with %s, into %s.", f"{len(new):,}", self.name, folder)
        with tqdm(desc="Encoding", total=len(new), disable=None, leave=False) as bar:
            for rows in torch.tensor(list(new.values())).split(_SAVED_TOGETHER) if new else ():
                parts = []
                for pixels in images.pixels[rows].split(_BATCH):
                    encoder = self.encoder.to(device)
                    with torch.autocast(device.type, torch.bfloat16, halved), without_tf32():
                        parts.append(encoder(pixels.to(device)).float().cpu())
                    bar.update(len(pixels))
                known |= _store(folder, [digests[row] for row in rows.tolist()], torch.cat(parts))
        return replace(images, features=torch.stack([known[digest] for digest in digests]))


def _stored(folder: Path) -> dict[bytes, Tensor]:
    known: dict[bytes, Tensor] = {}
    for path in sorted(folder.glob("*.pt")):
        try:
            part = load_tensors(path)
        except InputError:
            log.warning("%s is damaged, so its images are encoded again.", path)
            continue
        known |= zip(map(bytes, part["digests"].numpy()), part["features"], strict=True)
    return known


def _store(folder: Path, digests: list[bytes], features: Tensor) -> dict[bytes, Tensor]:
    """Store features in a new file, so that runs which work at once lose none of each other's."""
    joined = b"".join(digests)
    table = torch.tensor(np.frombuffer(joined, np.uint8).reshape(len(digests), -1))
    path = folder / f"{hashlib.sha256(joined).hexdigest()[:16]}.pt"
    save_checkpoint({"digests": table, "features": features}, path)
    return dict(zip(digests, features, strict=True))
