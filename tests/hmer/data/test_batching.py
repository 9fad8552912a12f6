from pathlib import Path

import numpy as np
import pytest
import torch

from hmer_pll.hmer.data.augmentation import Augmentation, Warp
from hmer_pll.hmer.data.batching import Item, fit_together, within_area
from hmer_pll.hmer.data.crohme import Crohme
from hmer_pll.hmer.data.formula import Formula
from hmer_pll.hmer.data.split import split_by_transcription
from tests import layouts
from tests.helpers import drawn

STRONG = {"zoom": (0.5, 2), "stretch": 1.5, "rotation": 20, "shear": 30, "perspective": 0.15}


def loaded(data_dir, **settings):
    data = Crohme(data_dir=data_dir, **settings)
    data.load()
    return data


@pytest.mark.parametrize("batch_size", [1, 8, 100])
@pytest.mark.parametrize("paste", [0, 0.3, 1])
def test_every_training_image_is_seen_once_an_epoch(data_dir, batch_size, paste):
    augmentation = Augmentation(**STRONG, paste=paste, fit=1 + paste)
    data = loaded(data_dir, batch_size=batch_size, val_fraction=0, augmentation=augmentation)
    for epoch in range(2):
        seen = [name for batch in data.training_loader(epoch) for name in batch.names]
        assert sorted(seen) == [formula.name for formula in drawn(41)]


def test_a_pasted_row_has_both_transcriptions_and_all_their_ink(data_dir):
    data = loaded(data_dir, batch_size=1, augmentation=Augmentation(paste=1))
    batch = next(batch for batch in data.training_loader(0) if len(batch.names) == 2)
    by_name = {formula.name: formula for formula in data.sets["train"]}
    left, right = (by_name[name] for name in batch.names)
    assert batch.transcriptions == [" ".join(left.tokens + right.tokens)]
    halves = (batch.images * 255).round().split([left.pixels.shape[1], right.pixels.shape[1]], -1)
    assert [half.sum() for half in halves] == [left.pixels.sum(), right.pixels.sum()]


def test_an_epoch_depends_on_seed_and_number_alone_also_with_spawned_workers(data_dir):
    data = loaded(data_dir, augmentation=Augmentation(**STRONG))
    first, later = list(data.training_loader(3)), list(data.training_loader(4))
    assert [batch.names for batch in first] != [batch.names for batch in later]
    data.num_workers = 1
    loader = data.training_loader(3)
    loader.multiprocessing_context = "spawn"
    for expected, batch in zip(first, loader, strict=True):
        assert torch.equal(batch.images, expected.images)
    data.seed, data.num_workers = 1, 0
    assert [batch.names for batch in data.training_loader(3)] != [batch.names for batch in first]


def test_real_batches_hold_every_image_and_little_padding(real_data):
    data = loaded(real_data, val_fraction=0)
    assert data.sizes == {"train": 8835, "test_2014": 986}
    plan = data.training_loader(0).sampler
    assert sorted(item.indices[0] for batch in plan for item in batch) == list(range(8835))
    sizes = [np.array([item.size for item in batch]) for batch in plan]
    padded = sum(len(batch) * batch.max(axis=0).prod() for batch in sizes)
    assert padded / sum(batch.prod(axis=1).sum() for batch in sizes) < 1.3


@pytest.mark.parametrize(
    ("sizes", "fitted"),
    [
        ([(32, 64), (40, 80), (50, 100)], [(40, 80)] * 3),
        ([(16, 80), (40, 80), (40, 80)], [(20, 80), (40, 80), (40, 80)]),  # too low to reach
        ([(40, 80), (40, 80), (40, 160)], [(40, 100), (40, 100), (40, 128)]),  # too wide
    ],
)
def test_a_batch_is_fitted_to_its_median_size_within_the_limit(sizes, fitted):
    batch = [Item((0,), (Warp(size, size),)) for size in sizes]
    assert [item.size for item in fit_together(batch, 1.25, multiple=8)] == fitted


@pytest.mark.parametrize("augmentation", [Augmentation(), Augmentation(paste=0.4, fit=1.2)])
def test_one_long_formula_does_not_make_its_whole_batch_long(augmentation):
    strip = Formula("strip", ("x",), np.eye(40, 1500, dtype=np.uint8) * 255)
    own = layouts.tamer(
        Path("set"), [*drawn(31), strip], [*drawn(7, 1), Formula("s", ("x",), strip.image[::-1])]
    )
    data = layouts.load(**own, height=120, augmentation=augmentation)
    for batches, count in ((data.training_loader(0), 32), (data.evaluation_loader("test_2014"), 8)):
        batches = list(batches)
        assert max(batch.images.numel() for batch in batches) <= 2_000_000
        assert len({name for batch in batches for name in batch.names}) == count
        assert len(batches) <= count / 8 + 1


@pytest.mark.parametrize(
    ("widths", "parts"),
    [([10] * 10, [10]), ([30] * 4, [3, 1]), ([1, 1, 30], [2, 1]), ([1, 1, 15], [3]), ([500], [1])],
)
def test_a_batch_is_divided_where_it_is_too_large_or_large_and_mostly_padding(widths, parts):
    batch = [Item((0,), (Warp((1, width), (1, width)),)) for width in widths]
    assert list(map(len, within_area(batch, 100))) == parts


def test_validation_shares_no_transcription_whatever_the_order():
    formulas = [Formula(str(n), (str(n % 50),), np.zeros((1, 1), np.uint8)) for n in range(200)]
    train, val = split_by_transcription(formulas, 0.1, seed=0)
    assert (len(train), len(val)) == (180, 20)
    assert not {f.tokens for f in train} & {f.tokens for f in val}
    assert set(split_by_transcription(formulas[::-1], 0.1, seed=0)[1]) == set(val)
    assert set(split_by_transcription(formulas, 0.1, seed=1)[1]) != set(val)


def test_augmentation_never_cuts_ink_off():
    """A blot in each very corner: all four are still there, whatever is drawn."""
    rng = np.random.default_rng(0)
    augmentation = Augmentation(**STRONG, stroke=0.3)
    for _ in range(100):
        size = rng.integers(40, 200, 2)
        warp = augmentation.draw(size, 1.0, rng).stretched(rng.uniform(0.8, 1.25, 2))
        for rows in (slice(8), slice(-8, None)):
            for columns in (slice(8), slice(-8, None)):
                pixels = np.zeros(size, np.uint8)
                pixels[rows, columns] = 255
                result = warp(pixels)
                assert result.shape == warp.size
                expected = 64 * np.prod(warp.resized) / size.prod()
                assert result.sum() / 255 > 0.3 * expected


def test_no_augmentation_changes_no_pixel():
    pixels = drawn(1)[0].pixels
    warp = Augmentation().draw(pixels.shape, 1.0, np.random.default_rng(0))
    assert np.array_equal(warp(pixels), pixels)


def test_wobble_bends_a_line_by_about_its_size_and_leaves_the_edges():
    pixels = np.zeros((112, 2800), np.uint8)
    pixels[[0, 55, 56, 57, -1]] = 255
    bent = Augmentation(wobble=3).draw(pixels.shape, 1.0, np.random.default_rng(0))(pixels)
    assert bent[[0, -1]].min() > 250
    assert 1.5 < bent[20:-20].argmax(axis=0).std() < 3.5
