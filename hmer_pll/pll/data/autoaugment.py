"""AutoAugment and RandAugment on a batch, on any device, with a draw for each image.

torchvision draws one sub-policy a call. Here the host draws for all images, and each operation
then runs once on those that drew it, so nothing is read back from the device.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torchvision.transforms import AutoAugment, AutoAugmentPolicy
from torchvision.transforms.v2 import functional as transforms

# uint8 images (batch, 3, height, width), and each one's level: from -9 to 9, as a signed bin.
Operation = Callable[[Tensor, Sequence[int]], Tensor]

_TOP_LEVEL = 9
_GREY = 128
_GEOMETRIC = ("Rotate", "TranslateX", "TranslateY", "ShearX", "ShearY")


def _each(values: Sequence[float], like: Tensor, dtype: torch.dtype = torch.uint8) -> Tensor:
    return torch.tensor(values, dtype=dtype).view(-1, 1, 1, 1).to(like.device, non_blocking=True)


def _blend(plain: Callable[[Tensor], Tensor], images: Tensor, levels: Sequence[int]) -> Tensor:
    """Move the images away from `plain(images)`, or towards it."""
    factors = _each([1 + 0.9 * level / _TOP_LEVEL for level in levels], images, torch.float32)
    return plain(images).float().lerp(images.float(), factors).clamp_(0, 255).byte()


def _mean_grey(images: Tensor) -> Tensor:
    return transforms.rgb_to_grayscale(images).float().mean(dim=(2, 3), keepdim=True)


def _posterize(images: Tensor, levels: Sequence[int]) -> Tensor:
    return images & _each([256 - 2 ** round(4 * abs(n) / _TOP_LEVEL) for n in levels], images)


def _solarize(images: Tensor, levels: Sequence[int]) -> Tensor:
    thresholds = [255 * (_TOP_LEVEL - abs(level)) / _TOP_LEVEL for level in levels]
    return torch.where(images >= _each(thresholds, images, torch.float32), ~images, images)


@cache
def _sources(name: str, level: int, height: int, width: int, device: torch.device) -> Tensor:
    """The pixel that each moved pixel comes from, counted from 1. 0 is outside the image."""
    share = level / _TOP_LEVEL
    places = torch.arange(1.0, height * width + 1).view(1, height, width)
    across, down = (int(150 / 331 * size * share) for size in (width, height))
    slant = torch.tensor(0.3 * share).atan().rad2deg().item()
    changes: dict[str, dict[str, Any]] = {
        "Rotate": {"angle": -30.0 * share},
        "TranslateX": {"translate": [across, 0]},
        "TranslateY": {"translate": [0, down]},
        "ShearX": {"shear": [slant, 0.0], "center": [0, 0]},
        "ShearY": {"shear": [0.0, slant], "center": [0, 0]},
    }
    unmoved = {"angle": 0.0, "translate": [0, 0], "scale": 1.0, "shear": [0.0, 0.0]}
    return transforms.affine(places, **unmoved | changes[name]).flatten(1).long().to(device)


def _move(name: str, images: Tensor, levels: Sequence[int]) -> Tensor:
    sources = torch.stack([_sources(name, n, *images.shape[2:], images.device) for n in levels])
    pixels = torch.nn.functional.pad(images.flatten(2), [1, 0], value=_GREY)
    return pixels.gather(2, sources.expand(-1, 3, -1)).view(images.shape)


OPERATIONS: dict[str, Operation] = {
    "AutoContrast": lambda images, _: transforms.autocontrast(images),
    "Equalize": lambda images, _: transforms.equalize(images),
    "Invert": lambda images, _: ~images,
    "Posterize": _posterize,
    "Solarize": _solarize,
    "Brightness": partial(_blend, torch.zeros_like),
    "Color": partial(_blend, transforms.rgb_to_grayscale),
    "Contrast": partial(_blend, _mean_grey),
    "Sharpness": partial(_blend, partial(transforms.adjust_sharpness, sharpness_factor=0.0)),
    **{name: partial(_move, name) for name in _GEOMETRIC},
}


def auto_augment(images: Tensor, policy: str = "cifar10") -> Tensor:
    """AutoAugment on uint8 (batch, height, width, 3), drawing from the CPU's global generator."""
    every = AutoAugment(AutoAugmentPolicy(policy)).policies
    return _apply(images, [every[index] for index in torch.randint(len(every), (len(images),))])


def rand_augment(images: Tensor, operations: int) -> Tensor:
    """RandAugment with random strengths. The identity takes the place of inverting."""
    names, shape = list(OPERATIONS), (len(images), operations)
    draws = torch.stack([torch.randint(n, shape) for n in (len(names), _TOP_LEVEL + 1)], dim=2)
    steps = [
        [(names[n], names[n] != "Invert", level) for n, level in own] for own in draws.tolist()
    ]
    return _apply(images, steps)


def _apply(images: Tensor, chosen: Sequence[Sequence[tuple[str, float, int | None]]]) -> Tensor:
    """Apply to each image its own operations, given with their chances and levels."""
    planes = images.permute(0, 3, 1, 2).clone(memory_format=torch.contiguous_format)
    for stage in zip(*chosen, strict=True):
        drawn: dict[str, dict[int, int]] = defaultdict(dict)  # operation -> row -> level
        for row, (draw, side) in enumerate(torch.rand(len(images), 2).tolist()):
            name, chance, level = stage[row]
            if draw < chance:
                drawn[name][row] = (level or 0) * (1 if side < 0.5 else -1)
        for name, levels in drawn.items():
            rows = torch.tensor(list(levels)).to(images.device, non_blocking=True)
            changed = OPERATIONS[name](planes.index_select(0, rows), list(levels.values()))
            planes.index_copy_(0, rows, changed)
    return planes.permute(0, 2, 3, 1).contiguous()
