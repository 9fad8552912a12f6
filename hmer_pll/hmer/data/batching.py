"""Planning an epoch: every image once, in batches of similar size.

Random batches of CROHME are mostly padding. Sorting by height, then by width within a band of
heights, leaves little. A plan is plain data drawn from one generator, so it is the same with any
number of loader workers and after a resume.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hmer_pll.core.io.images import Size
from hmer_pll.hmer.data.augmentation import Augmentation, Warp
from hmer_pll.hmer.data.formula import Formula
from hmer_pll.hmer.preprocessing.batches import split_by_padding

# Without it, the same images would meet in every epoch.
_SIZE_JITTER = 0.05
# So that the paper's batch of 8 holds what one image may. `data.batch_size` then sets the memory.
_PIXELS_A_ROW = 250_000


@dataclass(frozen=True, slots=True)
class Item:
    """One row of a batch: an image, or several side by side."""

    indices: tuple[int, ...]
    warps: tuple[Warp, ...]

    @property
    def size(self) -> Size:
        return max(warp.size[0] for warp in self.warps), sum(warp.size[1] for warp in self.warps)


def group_by_size(
    items: Sequence[Item], batch_size: int, rng: np.random.Generator | None = None
) -> list[list[Item]]:
    """Sort items by size into batches of `batch_size`, but for one that takes the rest."""
    sizes = np.array([item.size for item in items], dtype=float)
    if rng is not None:
        sizes *= rng.uniform(1 - _SIZE_JITTER, 1 + _SIZE_JITTER, sizes.shape)
    batches = math.ceil(len(items) / batch_size)
    # Widths vary more than heights, so there are fewer bands than batches in a band.
    band_size = batch_size * math.ceil(2 * math.sqrt(batches))
    bands = sizes[:, 0].argsort(kind="stable").argsort() // band_size
    ordered = [items[index] for index in np.lexsort((sizes[:, 1], bands))]
    return [ordered[start : start + batch_size] for start in range(0, len(items), batch_size)]


def fit_together(batch: Sequence[Item], limit: float, multiple: int) -> list[Item]:
    """Resize items towards their median size, each side by at most the factor `limit`."""
    sizes = np.array([item.size for item in batch])
    median = np.round(np.median(sizes, axis=0) / multiple)
    least = np.ceil(sizes.max(axis=0) / limit / multiple)
    factors = np.minimum(multiple * np.maximum(median, least) / sizes, limit).tolist()
    return [
        Item(item.indices, tuple(warp.stretched(both) for warp in item.warps))
        for item, both in zip(batch, factors, strict=True)
    ]


def within_area(batch: Sequence[Item], most: int, multiple: int = 1) -> list[list[Item]]:
    """Divide a batch into parts that have at most so many pixels with their padding."""
    # One that is mostly padding is not worth more than half of the memory.
    return split_by_padding(((item, item.size) for item in batch), most, most / 2, multiple)


def plan_training(
    formulas: Sequence[Formula],
    batch_size: int,
    scale: float,
    augmentation: Augmentation,
    rng: np.random.Generator,
    pad_multiple: int = 1,
    max_pixels: int | None = None,
) -> list[list[Item]]:
    warps = [augmentation.draw(formula.image.shape, scale, rng) for formula in formulas]
    order = rng.permutation(len(formulas)).tolist()
    pasted = int(len(order) * augmentation.paste) // 2 * 2
    # Partners of about one height leave no blank paper above and below the lower one.
    order[:pasted] = sorted(order[:pasted], key=lambda index: warps[index].size[0])
    rows = [*zip(order[:pasted:2], order[1:pasted:2], strict=True), *zip(order[pasted:])]
    items = [Item(row, tuple(warps[index] for index in row)) for row in rows]
    batches = group_by_size(items, batch_size, rng)
    if augmentation.fit > 1:
        batches = [fit_together(batch, augmentation.fit, pad_multiple) for batch in batches]
    most = max_pixels or batch_size * _PIXELS_A_ROW
    batches = [part for batch in batches for part in within_area(batch, most, pad_multiple)]
    return [batches[index] for index in rng.permutation(len(batches))]


def plan_evaluation(
    formulas: Sequence[Formula], batch_size: int, scale: float, max_pixels: int | None = None
) -> list[list[Item]]:
    items = [
        Item((index,), (Warp.scaling(formula.image.shape, scale),))
        for index, formula in enumerate(formulas)
    ]
    most = max_pixels or batch_size * _PIXELS_A_ROW
    batches = [
        part for whole in group_by_size(items, batch_size) for part in within_area(whole, most)
    ]
    # In a fixed random order, so that the first few batches are not the smallest images.
    return [batches[index] for index in np.random.default_rng(0).permutation(len(batches))]
