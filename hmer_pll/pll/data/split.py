"""Holding out a validation set, and keeping each image's copies in one split."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import islice

import torch

from hmer_pll.core.data.audit import Audit
from hmer_pll.core.data.hashes import originals
from hmer_pll.core.data.splits import groups_held_out
from hmer_pll.pll.data.images import ImageSet

Splits = dict[str, ImageSet]


def deduplicated(splits: Splits, rule: str, audit: Audit) -> Splits:
    """The splits with their `originals`, and without the training images that a scored one has."""
    if rule == "alike":
        found = iter(originals([one for images in splits.values() for one in images.hashes or ()]))
        each = {name: list(islice(found, len(images))) for name, images in splits.items()}
    else:
        each = {name: images.with_digests().digests or [] for name, images in splits.items()}
    splits = {name: replace(images, originals=each[name]) for name, images in splits.items()}
    train, seen = splits["train"], {one for name in each if name != "train" for one in each[name]}
    shared = torch.tensor([one in seen for one in each["train"]])
    names = [train.names[row] for row in shared.nonzero()[:, 0].tolist()]
    audit.note_shared(names, len(train) - len(names))
    return splits | {"train": train.where(~shared)} if names else splits


def held_out(
    images: ImageSet, order: Sequence[int], uses: Sequence[int], fraction: float
) -> Splits:
    """Split off the first rows of `order` as `val`. Copies go together, where they are known."""
    groups: Sequence[Hashable] = images.originals or range(len(images))
    # The last group is always trained on.
    offered = list(dict.fromkeys(groups[row] for row in order))[:-1]
    chosen = groups_held_out(offered, groups, uses, fraction)
    in_val = torch.tensor([group in chosen for group in groups])
    parts = {"train": ~in_val, "val": in_val}
    return {name: images.where(rows) for name, rows in parts.items() if rows.any()}
