"""What counts as a copy, and what a hash gives away."""

from random import Random

import numpy as np
import pytest
from PIL import Image, ImageOps

from benchmarks.deciding.copies import COPIES
from hmer_pll.core.data.hashes import find_copies, originals, picture_hash, row_hash, writing_hash
from hmer_pll.core.data.seen import TRAINED, UNSEEN, VALIDATED, packed, unpacked, uses_of
from hmer_pll.core.io.images import ImageFile, InMemory
from hmer_pll.hmer.data.formats.sources import SourceFinder
from tests.helpers import EXAMPLE


def hashed(hash_of, images):
    return [hash_of(InMemory(image, "")) for image in images]


def bits(hashes):
    return np.unpackbits(np.frombuffer(b"".join(hashes), np.uint8)).reshape(-1, 320)[:, :256]


@pytest.mark.parametrize("hash_of", [picture_hash, writing_hash])
def test_a_copy_is_known_again_and_a_mirror_image_is_not(hash_of):
    photo, known = ImageFile(str(EXAMPLE)).read("RGB"), [hash_of(ImageFile(str(EXAMPLE)))]
    copies = [copy(photo) for name, copy in COPIES.items() if "unfiltered" not in name]
    found = find_copies(hashed(hash_of, [*copies, ImageOps.mirror(photo)]), known)
    assert list(found) == [[0]] * len(copies) + [[]]


def test_a_negative_is_the_same_writing_and_another_picture():
    both = [photo := ImageFile(str(EXAMPLE)).read("RGB"), ImageOps.invert(photo)]
    assert len(set(originals(hashed(writing_hash, both)))) == 1
    assert len(set(originals(hashed(picture_hash, both)))) == 2


def test_pictures_that_differ_in_colour_alone_are_not_copies():
    colours = ["red", "green", "blue", "black", "grey", "white"]
    plain = [Image.new("RGB", (9, 9), colour) for colour in colours]
    for images in (plain, [ImageOps.expand(image, 9, "yellow") for image in plain]):
        assert len(set(originals(hashed(picture_hash, images)))) == len(colours)


def test_many_peoples_writing_of_one_formula_is_not_joined(real_data):
    images = SourceFinder().find(real_data / "crohme/train_images.pkl")
    rows = map(str.split, (real_data / "crohme/train_labels.txt").read_text().splitlines())
    short = {name: "".join(tokens) for name, *tokens in rows if len(tokens) == 3}
    assert len(short) - len(set(short.values())) > 50
    hashes = [writing_hash(images[name]) for name in short]
    assert len(set(originals(hashes))) == len(set(hashes)) > 0.95 * len(short)


def test_a_fixed_cameras_pictures_are_copies_only_where_their_pixels_are():
    rng = np.random.default_rng(0)
    scene = np.asarray(
        Image.fromarray(rng.integers(250, size=(4, 4), dtype=np.uint8)).resize((64, 64))
    )
    frames = [
        scene.clip(0, 250) + rng.integers(4, size=(64, 64), dtype=np.uint8) for _ in range(40)
    ]
    hashes = hashed(picture_hash, frames)
    assert len(set(originals(hashes))) == 40
    assert uses_of(hashes[29:31], dict.fromkeys(hashes[:30], VALIDATED)) == [VALIDATED, UNSEEN]


def test_a_row_is_known_with_fewer_digits_and_not_with_one_number_changed():
    rows = np.random.default_rng(0).normal(size=(50, 30)).astype(np.float32)
    rows[:, 0] = 2020  # a large column must not drown the others
    seen = dict.fromkeys(map(row_hash, rows), TRAINED)
    printed = np.char.mod("%.6g", rows).astype(np.float32)
    assert set(uses_of(list(map(row_hash, printed)), seen)) == {TRAINED}
    rows[:, 7] += 0.1
    assert set(uses_of(list(map(row_hash, rows)), seen)) == {UNSEEN}


def test_a_hash_does_not_lead_to_its_picture():
    """In a thumbnail, or in the signs of projections, half of a picture shows as half its bits."""
    first, second = np.random.default_rng(0).integers(256, size=(2, 60, 16, 16, 3), dtype=np.uint8)
    own, blended = (bits(hashed(picture_hash, of)) for of in (first, first // 2 + second // 2))
    assert (own == blended).mean() == pytest.approx(0.5, abs=0.02)


def test_the_hashes_of_stored_checkpoints_stay_valid():
    ramp = (np.arange(40 * 60).reshape(40, 60) ** 2 // 999 % 256).astype(np.uint8)
    found = [*hashed(picture_hash, [ramp]), *hashed(writing_hash, [ramp])]
    found.append(row_hash(np.arange(5, dtype=np.float32)))
    assert [one[:4].hex() for one in found] == ["9bbac2a1", "aecff2ee", "4114ddeb"]


def test_70000_samples_take_less_than_3_mb_and_are_stored_in_no_telling_order():
    random = Random(0)
    seen = {random.randbytes(40): 1 + n % 2 for n in range(700)}
    table = packed(seen, before := dict.fromkeys(list(seen)[:9], VALIDATED))
    assert 100 * table.nbytes < 2.95e6
    assert list(unpacked(table).items()) == sorted(seen.items())
    assert unpacked(table, at_start=True) == before
