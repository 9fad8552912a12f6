import pytest
import torch
import torch.nn.functional as F
from PIL import Image
from torchvision.transforms import v2

from hmer_pll.pll.data.views import View, auto_augment, cut_out, jitter_colours


@pytest.fixture
def image():
    return torch.randint(1, 256, (32, 32, 3), dtype=torch.uint8, generator=torch.manual_seed(0))


def distinct(images):
    return {one.numpy().tobytes() for one in images}


def test_the_weak_view_is_every_flip_and_reflected_crop_and_nothing_else(image):
    padded = F.pad(image.permute(2, 0, 1), [4] * 4, mode="reflect").permute(1, 2, 0)
    crops = [
        source[top : top + 32, left : left + 32]
        for source in (padded, padded.flip(1))
        for top in range(9)
        for left in range(9)
    ]
    assert distinct(View()(image.expand(2000, -1, -1, -1))) == distinct(crops)
    assert torch.equal(View(flip=False, pad=0)(image[None])[0], image)


def test_each_image_draws_its_own_autoaugment_policy(image):
    torch.manual_seed(1)
    views = auto_augment(image.expand(40, -1, -1, -1))
    assert len(distinct(views)) > 10
    torch.manual_seed(1)
    policy = v2.AutoAugment(v2.AutoAugmentPolicy.CIFAR10, fill=128)
    assert [v.numpy().tobytes() for v in views] == [
        policy(Image.fromarray(image.numpy())).tobytes() for _ in views
    ]


def test_cutout_is_a_black_square_centred_anywhere(image):
    black = (cut_out(image.expand(500, -1, -1, -1), 16) == 0).all(dim=3)
    heights, widths = black.any(dim=2).sum(dim=1), black.any(dim=1).sum(dim=1)
    assert torch.equal(black.sum(dim=(1, 2)), heights * widths)
    assert set(heights.tolist()) == set(widths.tolist()) == set(range(8, 17))
    assert black.any(dim=0).all()


def test_jitter_is_per_image_and_within_its_strength(image):
    grey = torch.full((200, 4, 4, 3), 100, dtype=torch.uint8)
    levels = jitter_colours(grey, 0.4).flatten().tolist()
    assert 60 <= min(levels) < 65
    assert 135 < max(levels) <= 140
    assert torch.equal(jitter_colours(image[None], 0.0)[0], image)
