"""Random views of a batch, in which each image draws for itself.

Images are uint8, (batch, height, width, 3), on any device. The randomness is the CPU's global one,
so a seed gives the same draws on every device.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from hmer_pll.core.arguments import Share, Whole, check_ranges
from hmer_pll.core.errors import require

_SIDE = 32  # of the images for which `pad` and `cutout` are given
_LUMA = torch.tensor([0.299, 0.587, 0.114])


def _beside(images: Tensor, *drawn: Tensor) -> list[Tensor]:
    return [values.to(images.device, non_blocking=True) for values in drawn]


def _shifted(batch: int, size: int, pad: int) -> Tensor:
    """For each image, the places that a random crop takes from an axis padded by reflection."""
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


def jitter_colours(images: Tensor, strength: float) -> Tensor:
    """Saturation, contrast and brightness, each by a factor within 1 ± `strength`."""
    factors = 1 + strength * (2 * torch.rand(3, len(images), 1, 1, 1) - 1)
    luma, saturation, contrast, brightness = _beside(images, _LUMA, *factors)
    colours = images.float()
    grey = (colours @ luma)[..., None]
    level = grey.mean(dim=(1, 2), keepdim=True)
    colours = level.lerp(grey.lerp(colours, saturation), contrast) * brightness
    return colours.round_().clamp_(0, 255).byte()


def cut_out(images: Tensor, side: int) -> Tensor:
    """A black square, centred anywhere. At an edge, part of it falls outside."""
    batch, height, width, _ = images.shape
    offsets = (
        torch.arange(size) - torch.randint(size, (batch, 1)) + side // 2 for size in (height, width)
    )
    rows, columns = ((offset < 0) | (offset >= side) for offset in offsets)
    rows, columns = _beside(images, rows.byte(), columns.byte().repeat_interleave(3, dim=1))
    return images * (rows[:, :, None] | columns[:, None]).view(images.shape)


@dataclass(frozen=True)
class View:
    """The steps, in this order. The defaults are the weak view."""

    flip: bool = True
    pad: Whole = 4
    autoaugment: bool = False
    jitter: Share = 0.0
    cutout: Whole = 0

    def __post_init__(self) -> None:
        check_ranges(View, vars(self))

    def __call__(self, images: Tensor) -> Tensor:
        growth = max(min(images.shape[1:3]) / _SIDE, 1)
        images = flip_and_crop(images, self.flip, round(self.pad * growth))
        if self.autoaugment:
            # torchvision takes seconds to import, which most commands are spared.
            from hmer_pll.pll.data.autoaugment import auto_augment

            images = auto_augment(images)
        if self.jitter:
            images = jitter_colours(images, self.jitter)
        return cut_out(images, round(self.cutout * growth)) if self.cutout else images


class Views:
    """The two views, each from its factory. By default the strong one is a second weak one."""

    def __init__(self, weak: Callable[[], View] = View, strong: Callable[[], View] = View) -> None:
        self.weak = weak()
        self.strong = strong()


def unmirrored_views() -> Views:
    """For classes of which nothing is known: a mirror turns `<` into `>`."""
    return Views(partial(View, flip=False), partial(View, flip=False))
