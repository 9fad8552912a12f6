import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from hmer_pll.core.data.survey import Record, describe_pixels
from hmer_pll.core.errors import InputError
from hmer_pll.hmer.data.hme100k import Hme100k
from hmer_pll.runtime.training.check.findings import fingerprint
from tests import layouts
from tests.helpers import drawn
from tests.layouts import LAYOUTS, fingerprint_of, load, rows, save_images


@pytest.fixture(params=["drawn", "crohme"])
def formulas(request):
    return drawn(12) if request.param == "drawn" else request.getfixturevalue("crohme_200")


def expected(formulas):
    return fingerprint(
        Record("", "", *describe_pixels(f.pixels), " ".join(f.tokens), ()) for f in formulas
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_one_fingerprint(layout, formulas, tmp_path):
    train, test = formulas[3:], formulas[:3]
    settings = layout(tmp_path / "set", train, test)
    assert fingerprint_of(**settings) == expected(formulas)
    data = load(**settings)
    assert list(data.sizes.values()) == [len(train), len(test)]
    assert not [note for note in data.audit.notes if "left out" in note]
    assert [f.pixels.tobytes() for f in data.sets["train"]] == [f.pixels.tobytes() for f in train]


def test_one_pixel_one_token_or_a_swap_changes_it(formulas, tmp_path):
    first, second, *rest = formulas
    pixels = first.pixels.copy()
    pixels[0, 0] += 1
    variants = [
        [first, second],
        [replace(first, image=pixels), second],
        [replace(first, tokens=(*first.tokens[:-1], "z")), second],
        [replace(first, tokens=second.tokens), replace(second, tokens=first.tokens)],
    ]
    found = {
        fingerprint_of(**layouts.hme100k(tmp_path / str(n), rest[:5], pair))
        for n, pair in enumerate(variants)
    }
    assert len(found) == 4


@pytest.mark.parametrize("layout", [layouts.comer_archive, layouts.hme100k])
def test_workers_get_paths_and_no_pixels(layout, tmp_path):
    data = load(**layout(tmp_path / "set", drawn(30), drawn(2, 1)), height=120)
    loader = data.training_loader(0)
    sent = pickle.dumps(loader.dataset)
    assert len(sent) < 400 * 30
    first = next(iter(loader))
    assert first.images.shape[2] == 120
    assert torch.equal(pickle.loads(sent)[loader.sampler.entries[0]].images, first.images)


def test_waps_suffix_holds_for_all_of_a_folder(tmp_path):
    """The label x_0 belongs to x_0_0.bmp, and not to x_0.bmp."""
    formulas = [replace(f, name=name) for f, name in zip(drawn(2), ["x", "x_0"], strict=True)]
    save_images(tmp_path / "images", formulas, "_0.bmp")
    Path("labels.txt").write_text(rows(formulas))
    assert fingerprint_of(images="images", labels="labels.txt") == expected(formulas)


def test_one_name_in_two_folders_is_two_images(tmp_path):
    formulas = [replace(f, name=f"{d}/1") for f, d in zip(drawn(2), "ab", strict=True)]
    for formula in formulas:
        (tmp_path / "images" / formula.name).parent.mkdir(parents=True)
    save_images(tmp_path / "images", formulas)
    Path("images/a/._1.png").write_bytes(b"what macOS leaves")
    Path("labels.txt").write_text(rows(formulas, ".png"))
    assert fingerprint_of(images="images", labels="labels.txt") == expected(formulas)
    Path("labels.txt").write_text("1\tx\n")
    with pytest.raises(InputError, match=r"1 may be the image a/1.png or b/1.png"):
        load(images="images", labels="labels.txt")


def test_a_named_validation_set_and_a_split_column(tmp_path):
    formulas = drawn(6)
    save_images(tmp_path / "images", formulas)
    splits = ["train", "Train", "", "valid", "test", "test"]
    table = (f"{f.name},{' '.join(f.tokens)},{s}\n" for f, s in zip(formulas, splits, strict=True))
    Path("all.csv").write_text("image,label,split\n" + "".join(table).replace(",\n", ",train\n"))
    alone = load(images="images", labels="all.csv")
    assert alone.sizes == {"train": 3}
    assert "2 rows whose split is test" in " ".join(alone.audit.notes)
    files = dict.fromkeys(("labels", "val_labels", "test_labels"), "all.csv")
    data = load(images="images", val_fraction=0.5, **files)
    assert data.sizes == {"train": 3, "val": 1, "test": 2}


def test_a_large_photo_is_scaled_down_and_levelled(tmp_path):
    formulas = drawn(2)
    for formula in formulas:
        large = Image.fromarray(formula.pixels).resize((3000, 1000))
        tinted = np.array([200, 190, 150]) - np.asarray(large)[..., None] * 0.55
        Image.fromarray(tinted.astype(np.uint8)).save(f"{formula.name}.jpg")
    Path("labels.txt").write_text(rows(formulas))
    with pytest.raises(InputError, match=r"data.max_pixels=2000000"):
        load(images=".", labels="labels.txt")
    found = load(images=".", labels="labels.txt", height=120).sets["train"][0].pixels
    wanted = np.asarray(Image.fromarray(formulas[0].pixels).resize((360, 120)))
    assert (np.median(found), found.max()) == (0, 255)
    assert np.abs(found.astype(int) - wanted).mean() < 5


def test_damaged_and_blank_images_are_found_before_training(tmp_path):
    formulas = drawn(5)
    save_images(tmp_path / "images", formulas, ".jpg")
    whole = Path("images/f0_000.jpg").read_bytes()
    Path("images/f0_000.jpg").write_bytes(whole[: len(whole) * 3 // 4])
    Path("images/f0_001.jpg").write_text("<html>")
    Image.new("L", (40, 30), 255).save("images/f0_002.jpg")
    Path("labels.txt").write_text(rows(formulas))
    causes = "line 1: f0_000 .* cut off.*line 2: f0_001 is not a PNG.*line 3: f0_002 has no ink"
    with pytest.raises(InputError, match=f"(?s){causes}"):
        load(images="images", labels="labels.txt")
    data = load(images="images", labels="labels.txt", skip_invalid=True)
    assert (data.sizes, len(data.audit.faults)) == ({"train": 2}, 3)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "Name your formulas"),
        ({"root": "nowhere"}, "does not exist"),
        ({"root": "images"}, "in no layout that is known"),
        ({"root": "labels.txt"}, "not a zip archive"),
        ({"images": "images"}, "need a label file"),
        ({"images": "nowhere", "labels": "labels.txt"}, "Cannot read nowhere"),
        ({"images": "labels.txt", "labels": "labels.txt"}, "line 1: .* neither an image nor"),
        ({"images": "images/f0_000.png", "labels": "labels.txt"}, "is one image"),
        ({"images": "images", "labels": "labels.txt", "ink": "blue"}, "'auto', 'dark' or 'light'"),
    ],
)
def test_refusals(settings, cause, tmp_path):
    save_images(tmp_path / "images", drawn(2))
    Path("labels.txt").write_text(rows(drawn(2)))
    with pytest.raises(InputError, match=cause):
        load(**settings)


def test_hme100k_is_looked_for_under_data_dir():
    with pytest.raises(InputError, match="HME100K is not in"):
        load(Hme100k)
    layouts.hme100k(Path("data/hme100k"), drawn(4), drawn(2, 1))
    assert load(Hme100k).sizes == {"train": 4, "test": 2}
