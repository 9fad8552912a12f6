"""Random views of a batch, in which each image draws for itself.

Images are uint8, (batch, height, width, 3), on any device. The randomness is the CPU's global one,
so a seed gives the same draws on every device.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from hmer_pll.core.arguments import NonNegative, Share, ShareBelowOne, Whole, check_ranges
from hmer_pll.core.compute.devices import beside
from hmer_pll.core.errors import require

_SIDE = 32  # of the images for which `pad` and `cutout` are given
_LUMA = torch.tensor([0.299, 0.587, 0.114])


def _beside(images: Tensor, *drawn: Tensor) -> list[Tensor]:
    return [beside(values, images) for values in drawn]


def _shifted(batch: int, size: int, pad: int) -> Tensor:
    """The places that each image's random crop takes from an axis padded by reflection."""
    places = torch.arange(size) + torch.randint(-pad, pad + 1, (batch, 1))
    return size - 1 - (size - 1 - places.abs()).abs()


def flip_and_crop(images: Tensor, flip: bool, pad: int) -> Tensor:
    batch, height, width, _ = images.shape
    require(pad < min(height, width), "augmentation's pad", pad, "below the images' size")
    rows, columns = _shifted(batch, height, pad), _shifted(batch, width, pad)
    if flip:
        columns = torch.where(torch.rand(batch, 1) < 0.5, width - 1 - columns, columns)
    rows, columns = _beside(images, rows + height * torch.arange(batch)[:, None], columns)
    lines = images.flatten(0, 1).index_select(0, rows.flatten()).view(batch, height, -1)
    values = 3 * columns[:, :, None] + torch.arange(3, device=images.device)
    return lines.gather(2, values.view(batch, 1, -1).expand_as(lines)).view(images.shape)


def resized_crop(images: Tensor, least_area: float) -> Tensor:
    """Crop at least that share of the area, with sides within 3:4, and scale it to the whole."""
    area, ratio, *place = torch.rand(4, len(images))
    area, ratio = least_area + (1 - least_area) * area, (4 / 3) ** (2 * ratio - 1)
    sides = torch.stack([area * ratio, area / ratio], dim=1).sqrt().clamp(max=1)
    centres = (1 - sides) * (2 * torch.stack(place, dim=1) - 1)
    maps = beside(torch.cat([sides.diag_embed(), centres[..., None]], dim=2), images)
    planes = images.permute(0, 3, 1, 2).float()
    grid = F.affine_grid(maps, list(planes.shape), align_corners=False)
    planes = F.grid_sample(planes, grid, padding_mode="border", align_corners=False)
    return planes.round_().byte().permute(0, 2, 3, 1).contiguous()


def turn_hues(images: Tensor, most: float) -> Tensor:
    """Rotate the colours about the axis of the greys, by up to that share of a full turn."""
    angles = beside(2 * math.pi * most * (2 * torch.rand(len(images), 1, 1, 1) - 1), images)
    grey = images.float().mean(dim=3, keepdim=True)
    across = (images.roll(1, 3).float() - images.roll(-1, 3)) / math.sqrt(3)
    turned = grey + angles.cos() * (images - grey) + angles.sin() * across
    return turned.round_().clamp_(0, 255).byte()


def _sometimes(chance: float, changed: Tensor, images: Tensor) -> Tensor:
    if chance == 1:
        return changed
    return changed.where(beside(torch.rand(len(images), 1, 1, 1) < chance, images), images)


def jitter_colours(images: Tensor, strength: float) -> Tensor:
    """Scale saturation, contrast and brightness, each by a factor within 1 ± `strength`."""
    factors = 1 + strength * (2 * torch.rand(3, len(images), 1, 1, 1) - 1)
    luma, saturation, contrast, brightness = _beside(images, _LUMA, *factors)
    colours = images.float()
    grey = (colours @ luma)[..., None]
    level = grey.mean(dim=(1, 2), keepdim=True)
    colours = level.lerp(grey.lerp(colours, saturation), contrast) * brightness
    return colours.round_().clamp_(0, 255).byte()


def cut_out(images: Tensor, side: int | Tensor) -> Tensor:
    """Black out a square, centred anywhere. At an edge, part of it falls outside."""
    batch, height, width, _ = images.shape
    offsets = (
        torch.arange(size) - torch.randint(size, (batch, 1)) + side // 2 for size in (height, width)
    )
    rows, columns = ((offset < 0) | (offset >= side) for offset in offsets)
    rows, columns = _beside(images, rows.byte(), columns.byte().repeat_interleave(3, dim=1))
    return images * (rows[:, :, None] | columns[:, None]).view(images.shape)


@dataclass(frozen=True)
class View:
    """One augmentation of images, by default the weak one. See conf/augmentation/weak.yaml."""

    flip: bool = True
    pad: Whole = 4
    autoaugment: bool | Literal["svhn", "imagenet"] = False
    jitter: Share = 0.0
    cutout: Whole = 0
    least_area: Share = 1.0
    randaugment: Whole = 0
    hue: Share = 0.0
    jitter_rate: Share = 1.0
    grey_rate: Share = 0.0
    cutout_varies: bool = False

    def __post_init__(self) -> None:
        check_ranges(View, vars(self))

    def __call__(self, images: Tensor) -> Tensor:
        growth = max(min(images.shape[1:3]) / _SIDE, 1)
        images = flip_and_crop(images, self.flip, round(self.pad * growth))
        if self.least_area < 1:
            images = resized_crop(images, self.least_area)
        if self.autoaugment or self.randaugment:
            images = self._by_policy(images)
        if self.jitter or self.hue:
            changed = jitter_colours(images, self.jitter)
            changed = turn_hues(changed, self.hue) if self.hue else changed
            images = _sometimes(self.jitter_rate, changed, images)
        if self.grey_rate:
            grey = (images.float() @ beside(_LUMA, images)).round().byte()
            images = _sometimes(self.grey_rate, grey[..., None].expand_as(images), images)
        if side := round(self.cutout * growth):
            sides = torch.randint(side + 1, (len(images), 1)) if self.cutout_varies else side
            images = cut_out(images, sides)
        return images

    def _by_policy(self, images: Tensor) -> Tensor:
        # torchvision takes seconds to import, which most commands are spared.
        from hmer_pll.pll.data.autoaugment import auto_augment, rand_augment

        if policy := "cifar10" if self.autoaugment is True else self.autoaugment:
            images = auto_augment(images, policy)
        return rand_augment(images, self.randaugment) if self.randaugment else images


class Views:
    """The two views, each from its factory. By default the strong one is a second weak one."""

    def __init__(self, weak: Callable[[], View] = View, strong: Callable[[], View] = View) -> None:
        self.weak = weak()
        self.strong = strong()


@dataclass
class RowViews:
    """The weak and the strong view of rows of numbers. See conf/augmentation/rows.yaml."""

    noise: NonNegative = 0.0
    strong_noise: NonNegative = 0.2
    dropped: ShareBelowOne = 0.2

    def __post_init__(self) -> None:
        check_ranges(RowViews, vars(self))
        self.mean, self.std = torch.zeros(1), torch.ones(1)  # the data sets each feature's

    def weak(self, rows: Tensor) -> Tensor:
        return self._noisy(rows, self.noise)

    def strong(self, rows: Tensor) -> Tensor:
        dropped, mean = _beside(rows, torch.rand(rows.shape) < self.dropped, self.mean)
        return torch.where(dropped, mean, self._noisy(rows, self.strong_noise))

    def _noisy(self, rows: Tensor, noise: float) -> Tensor:
        return rows + beside(noise * self.std * torch.randn(rows.shape), rows) if noise else rows


def unmirrored_views() -> Views:
    """Views with no flip, for classes of which nothing is known: a mirror turns `<` into `>`."""
    return Views(partial(View, flip=False), partial(View, flip=False))
