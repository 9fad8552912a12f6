"""Holding out a validation set, and keeping each image's copies in one split."""

from collections.abc import Hashable, Sequence

import torch

from hmer_pll.core.data.audit import Audit
from hmer_pll.core.data.splits import groups_held_out
from hmer_pll.pll.data.images import ImageSet

Splits = dict[str, ImageSet]


def deduplicated(splits: Splits, audit: Audit) -> Splits:
    """The splits with their digests, and without the training images that a scored one has."""
    splits = {name: images.with_digests() for name, images in splits.items()}
    train = splits["train"]
    seen = {digest for name in splits if name != "train" for digest in splits[name].digests or ()}
    shared = torch.tensor([digest in seen for digest in train.digests or ()])
    names = [train.names[row] for row in shared.nonzero()[:, 0].tolist()]
    audit.note_shared(names, len(train) - len(names))
    return splits | {"train": train.where(~shared)} if names else splits


def held_out(images: ImageSet, order: Sequence[int], fraction: float, by_digest: bool) -> Splits:
    """Split off the first rows of `order` as `val`. With `by_digest`, copies go together."""
    groups: Sequence[Hashable] = (by_digest and images.digests) or range(len(images))
    # The last group is always trained on.
    offered = list(dict.fromkeys(groups[row] for row in order))[:-1]
    chosen = groups_held_out(offered, groups, fraction * len(images))
    in_val = torch.tensor([group in chosen for group in groups])
    parts = {"train": ~in_val, "val": in_val}
    return {name: images.where(rows) for name, rows in parts.items() if rows.any()}
