import colorsys

import pytest
import torch
import torch.nn.functional as F

from hmer_pll.pll.data.views import RowViews, View, cut_out, jitter_colours, resized_crop, turn_hues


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
    rest = {"least_area": 0.2, "randaugment": 3, "hue": 0.1, "jitter_rate": 0.8, "grey_rate": 0.2}
    view = View(autoaugment=True, jitter=0.4, cutout=16, cutout_varies=True, **rest)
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


def test_a_resized_crop_covers_between_its_least_area_and_all():
    ramp = torch.arange(32, dtype=torch.uint8) * 8
    places = torch.stack(
        [ramp.expand(32, -1), ramp[:, None].expand(-1, 32), ramp.expand(32, -1)], 2
    )
    torch.manual_seed(0)
    crops = resized_crop(places.expand(1000, -1, -1, -1), 0.2).float()
    areas = ((crops[:, -1, -1] - crops[:, 0, 0]) / 248)[:, :2].prod(dim=1)
    assert (areas.min(), areas.max()) == pytest.approx((0.2, 1), abs=0.03)


def test_hues_turn_and_greys_stay():
    pixels = torch.tensor([[150, 100, 100], [90, 90, 90]], dtype=torch.uint8).expand(300, 1, -1, -1)
    torch.manual_seed(0)
    turned = turn_hues(pixels, 0.1)
    hues = [colorsys.rgb_to_hsv(*colour)[0] for colour in turned[:, 0, 0].tolist()]
    assert max(min(hue, 1 - hue) for hue in hues) == pytest.approx(0.1, abs=0.01)
    assert (turned[:, 0, 1] == 90).all()


def test_rows_are_disturbed_in_units_of_each_features_spread():
    views = RowViews(strong_noise=0.5, dropped=0.25)
    views.mean, views.std = torch.tensor([7.0, 7.0]), torch.tensor([1.0, 100.0])
    torch.manual_seed(0)
    strong = views.strong(rows := torch.zeros(4000, 2))
    assert torch.equal(views.weak(rows), rows)
    assert (strong == 7).float().mean() == pytest.approx(0.25, abs=0.02)
    assert strong[(strong != 7).all(dim=1)].std(dim=0).tolist() == pytest.approx([0.5, 50], rel=0.1)
