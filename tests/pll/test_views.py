import pytest
import torch
import torch.nn.functional as F

from hmer_pll.pll.data.views import View, cut_out, jitter_colours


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


def test_no_view_reads_from_the_device_or_leaves_it(image):
    """A tensor on `meta` has no values to read."""
    view = View(autoaugment=True, jitter=0.4, cutout=16)
    torch.manual_seed(0)
    viewed = view(image.expand(500, -1, -1, -1).to("meta"))
    assert (viewed.device.type, viewed.shape) == ("meta", (500, 32, 32, 3))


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
