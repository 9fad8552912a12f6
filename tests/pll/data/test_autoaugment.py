"""The batched AutoAugment against torchvision's, which takes one image at a time."""

import pytest
import torch
import torch.nn.functional as F
from torchvision.transforms import AutoAugment, AutoAugmentPolicy

from hmer_pll.pll.data import autoaugment
from hmer_pll.pll.data.autoaugment import OPERATIONS, auto_augment

POLICIES = AutoAugment(AutoAugmentPolicy.CIFAR10).policies
EVERY_POLICY = [policy for kind in AutoAugmentPolicy for policy in AutoAugment(kind).policies]
LEVELLED = {name for policy in EVERY_POLICY for name, _, level in policy if level is not None}
BLENDS = {"Brightness", "Color", "Contrast", "Sharpness"}


def pictures(count, height=32, width=32):
    """Smooth, grainy, and each within a range of its own."""
    torch.manual_seed(0)
    smooth = F.interpolate(torch.rand(count, 3, 4, 4), (height, width), mode="bilinear")
    mixed = 0.8 * smooth + 0.2 * torch.rand(smooth.shape)
    return (255 * mixed * torch.linspace(0.4, 1, count).view(-1, 1, 1, 1)).byte()


def by_torchvision(image, name, level, monkeypatch):
    policy = AutoAugment(fill=[128] * 3)
    policy.policies = [((name, 1.0, abs(level) if name in LEVELLED else None),)]
    monkeypatch.setattr(policy, "get_params", lambda _: (0, [0.0], [int(level > 0)]))
    return policy(image)


def test_the_operations_are_those_of_the_policies():
    assert set(OPERATIONS) == {name for policy in EVERY_POLICY for name, _, _ in policy}


@pytest.mark.parametrize("size", [(32, 32), (45, 70)])
@pytest.mark.parametrize("name", OPERATIONS)
def test_each_operation_at_each_level(name, size, monkeypatch):
    levels = range(-9, 10)
    images = pictures(len(levels), *size)
    expected = [by_torchvision(images[row], name, n, monkeypatch) for row, n in enumerate(levels)]
    difference = OPERATIONS[name](images, levels).int() - torch.stack(expected)
    assert difference.abs().max() <= (name in BLENDS or name == "AutoContrast")


def test_each_image_draws_its_own_policy_chances_and_signs(monkeypatch):
    """Each operation writes its number and level into the next free places of its images."""

    def recording(number):
        def operation(images, levels):
            written = torch.tensor([[number, 100 + level] for level in levels], dtype=torch.uint8)
            return torch.cat([written[:, None, None].expand(-1, 3, 1, 2), images[..., :2]], dim=3)

        return operation

    numbers = {name: number for number, name in enumerate(OPERATIONS, start=1)}
    monkeypatch.setattr(autoaugment, "OPERATIONS", {k: recording(n) for k, n in numbers.items()})
    expected = torch.zeros(15, 10, 15, 10)  # the last operation and level, and those before them
    for policy in POLICIES:
        (early, p), (late, q) = (((numbers[name], n or 0), chance) for name, chance, n in policy)
        expected[*late, *early] += p * q
        expected[*early, 0, 0] += p * (1 - q)
        expected[*late, 0, 0] += (1 - p) * q
        expected[0, 0, 0, 0] += (1 - p) * (1 - q)

    torch.manual_seed(0)
    blank = torch.tensor([0, 100, 0, 100], dtype=torch.uint8).view(1, 1, 4, 1)
    records = (auto_augment(blank.expand(50_000, 1, 4, 3)).int() - blank)[:, 0, :, 0]
    found = torch.zeros_like(expected).index_put_(tuple(records.abs().T), torch.ones(()), True)
    assert torch.equal(found > 0, expected > 0)
    torch.testing.assert_close(found / 50_000, expected / 25, rtol=0.03, atol=0.002)
    assert records[:, 1].sign().float().mean().abs() < 0.02


def test_the_input_is_left_alone():
    images = pictures(40).permute(0, 2, 3, 1)
    before = images.clone()
    assert not torch.equal(auto_augment(images), before)
    assert torch.equal(images, before)
