"""Knowing, on a resume, that each sample is still what it was."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from hmer_pll.core.errors import InputError


class Content(NamedTuple):
    name: str
    label: str
    image: bytes  # a digest of its pixels


def fingerprint(samples: Sequence[Content]) -> Tensor:
    """Eight bytes for each label and each image, (samples, 2, 8). They give away no name."""
    parts = (part for one in samples for part in (one.label.encode(errors="replace"), one.image))
    digests = bytearray(b"".join(hashlib.sha256(part).digest()[:8] for part in parts))
    return torch.frombuffer(digests, dtype=torch.uint8).view(-1, 2, 8)


def require_unchanged(splits: Mapping[str, Sequence[Content]], old: Mapping[str, Tensor]) -> None:
    for split, before in old.items():
        samples = splits.get(split, ())
        if len(samples) != len(before):
            change = f"{split} had {len(before)} samples, and has {len(samples)}"
        elif changed := (fingerprint(samples) != before.cpu()).any(dim=2).nonzero().tolist():
            (row, column), count = changed[0], len({row for row, _ in changed})
            change = f"in {split}, the {('label', 'image')[column]} of {samples[row].name} differs"
            if count > 1:
                change += f", and {count - 1} more samples differ or have moved"
        else:
            continue
        raise InputError(
            f"The data has changed since the run began: {change}. Put the original back, or start "
            "a new run with init_from=."
        )
