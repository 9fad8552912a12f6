"""What is scored was not trained on, and what is trained on keeps its class."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from PIL import Image

from hmer_pll import check, train
from hmer_pll.core.checkpoint import load_checkpoint, save_checkpoint
from hmer_pll.core.errors import InputError
from hmer_pll.hmer.data.crohme import Crohme
from hmer_pll.hmer.data.formats.layouts.can import write_layout
from hmer_pll.pll.data import files
from hmer_pll.pll.data.candidates import Uniform
from hmer_pll.pll.data.cifar import Cifar10
from hmer_pll.pll.data.drawn import draw_letters
from hmer_pll.pll.data.files import ImageFiles
from hmer_pll.pll.module import PartialLabelMethod
from hmer_pll.runtime.cli.config import run_with_hydra
from hmer_pll.runtime.training.assembly import build_data
from hmer_pll.runtime.training.typed_settings import respect_typed
from tests import layouts
from tests.helpers import OWN_FORMULAS, OWN_IMAGES, TINY_PAPI, drawn, results, table

PICTURES = draw_letters("", 20, seed=0).pixels.numpy()


def save_pictures(split, rows, ending=".png"):
    for row in rows:
        Path(f"images/{split}/{row % 2}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(PICTURES[row]).save(f"images/{split}/{row % 2}/{row}{ending}")


def numbers(names):
    return {Path(name).stem.removesuffix("_again") for name in names}


@pytest.mark.parametrize("kept", [0, 10**9])
def test_a_picture_that_is_saved_twice_stays_on_one_side(monkeypatch, kept):
    monkeypatch.setattr(files, "_BYTES_KEPT", kept)
    save_pictures("train", range(20), ".jpg")
    for path in list(Path("images").rglob("*.jpg")):
        with Image.open(path) as image:
            image.save(path.with_name(f"{path.stem}_again.png"))
    own = {"images": "images", "size": 8, "candidate_sets": Uniform(0)}
    data = layouts.load(ImageFiles, **own, val_fraction=0.3)
    assert data.sizes == {"train": 28, "val": 12}
    assert not numbers(data.sets["train"].names) & numbers(data.sets["val"].names)


def test_a_formula_that_is_transcribed_in_two_ways_stays_on_one_side():
    once = [replace(f, tokens=tuple(str(n))) for n, f in enumerate(drawn(20))]
    again = [replace(f, name=f"{f.name}_again", tokens=(*f.tokens, "x")) for f in once]
    data = layouts.load(**layouts.tamer(Path("set"), once + again, drawn(1, 1)), val_fraction=0.3)
    assert (data.sizes["train"], data.sizes["val"]) == (28, 12)
    assert not set.intersection(*(numbers(f.name for f in data.sets[s]) for s in ("train", "val")))


def test_own_formulas_that_are_scored_leave_the_training_set(run):
    formulas = drawn(12)
    copies = [replace(f, name=f"copy{n}") for n, f in enumerate(formulas[:3])]
    layouts.hme100k(Path("set"), formulas, [*copies[:2], *drawn(1, 1)])
    layouts.save_images(Path("val"), copies[2:], ".bmp")
    Path("val.txt").write_text(layouts.rows(copies[2:]))
    own = "data.root=set", "data.val_images=val", "data.val_labels=val.txt"
    assert run(train, *OWN_FORMULAS, *own, "trainer.max_epochs=1", "run_dir=r").status == 0
    assert table("r/metrics.csv")[0]["train_images"] == "9"
    assert (results("r")["shared_images"], results("r")["metrics"]["test/count"]) == (3, 3)


def test_own_pictures_that_are_scored_leave_the_training_set(run):
    for split, rows in {"train": range(16), "val": (0, 17), "test": (1, 2, 18)}.items():
        save_pictures(split, rows)
    own = "data.images=images", "partial_rate=0.1", "trainer.max_epochs=1", "run_dir=r"
    assert run(train, *OWN_IMAGES, *own).status == 0
    trained = [row["image"] for row in table("r/training_labels.csv") if row["split"] == "train"]
    assert numbers(trained) == set(map(str, range(3, 16)))
    assert (results("r")["shared_images"], results("r")["metrics"]["test/count"]) == (3, 3)


def test_pictures_are_copies_at_another_quality_or_size(run):
    for split, rows, quality, side in [("train", range(12), 95, 64), ("test", (1, 2, 18), 90, 32)]:
        for row in rows:
            (folder := Path(f"images/{split}/{row % 2}")).mkdir(parents=True, exist_ok=True)
            picture = Image.fromarray(PICTURES[row]).resize((side, side))
            picture.save(folder / f"{row}.jpg", quality=quality)
    data = layouts.load(ImageFiles, images="images", size=8, candidate_sets=Uniform(0))
    assert numbers(data.sets["train"].names) == {"0", *map(str, range(3, 12))}
    assert run(check, *OWN_IMAGES, "data.images=images", "partial_rate=0", "run_dir=c").status == 0
    shared = json.loads(Path("c/check.json").read_bytes())["shared"]
    assert sorted(numbers(one["name"] for one in g["images"]).pop() for g in shared) == ["1", "2"]


def test_formulas_are_copies_as_jpeg_in_other_ink():
    formulas = [formula for formula in drawn(12) if len(formula.tokens) > 2]
    own = layouts.one_folder(Path("set"), formulas, drawn(1, 1))
    layouts.save_images(Path("test"), formulas[:2], ".jpg")
    Path("test.txt").write_text(layouts.rows(formulas[:2]))
    data = layouts.load(**own | {"test_images": "test", "test_labels": "test.txt"})
    assert (data.audit.shared, data.sizes["train"]) == (2, len(formulas) - 2)


def test_a_benchmark_stays_as_published_until_a_file_of_the_users_joins_it(cifar_dir):
    write_layout(Path("data/crohme"), {"train": drawn(5), "test_2014": drawn(2)})
    assert layouts.load(Crohme).sizes["train"] == 5
    own = {"test_images": "data/crohme/14_test_images.pkl"}
    own["test_labels"] = "data/crohme/14_test_labels.txt"
    assert layouts.load(Crohme, **own).sizes["train"] == 3
    with pytest.raises(InputError, match="nothing to train on"):
        layouts.load(Crohme, test_labels="data/crohme/train_labels.txt")
    shutil.copy("data/cifar-10-batches-py/data_batch_1", "data/cifar-10-batches-py/test_batch")
    assert layouts.load(Cifar10).sizes == {"train": 200, "test": 40}


def test_a_run_of_the_first_release_goes_on_with_the_split_that_it_began_with(run, monkeypatch):
    save_pictures("train", range(16))
    save_pictures("test", (1, 2, 18))
    own = "data.images=images", "partial_rate=0.1", "trainer.max_epochs=1", "run_dir=r"
    with monkeypatch.context() as patch:
        patch.setattr(ImageFiles, "benchmark", True, raising=False)  # which splits as that did
        assert run(train, *OWN_IMAGES, *own).status == 0
    before = [(row["image"], row["split"]) for row in table("r/training_labels.csv")]
    last = load_checkpoint(path := Path("r/checkpoints/last.ckpt"))
    del last["ImageFiles"]  # its fingerprint
    save_checkpoint(last, path)
    assert run(train, "resume=r", "trainer.max_epochs=2").status == 0
    assert [(row["image"], row["split"]) for row in table("r/training_labels.csv")] == before
    assert len(before) == 16


def test_on_few_own_images_an_early_epoch_does_not_win_by_chance(run, cifar_dir, monkeypatch):
    def score(self):
        self.log("val/covering_rate", [0.8, 0.75, 0.2][self.current_epoch])
        self._metrics = {}

    monkeypatch.setattr(PartialLabelMethod, "on_validation_epoch_end", score)
    save_pictures("train", range(20))
    own = *OWN_IMAGES, "data.images=images", "partial_rate=0.1"
    for name, settings in {"own": own, "benchmark": TINY_PAPI}.items():
        assert run(train, *settings, "trainer.max_epochs=3", f"run_dir={name}").status == 0
    assert (results("own")["best_epoch"], results("benchmark")["best_epoch"]) == (2, 1)


def changes_of(views):
    """Of an image that is red on its left, and a dull green on its right."""
    colours = torch.tensor([[200, 40, 40], [60, 120, 60]], dtype=torch.uint8)
    images = colours.repeat_interleave(16, dim=0).expand(64, 32, 32, 3).contiguous()
    torch.manual_seed(0)
    seen = torch.cat([views.weak(images), views.strong(images)])
    shades = set(map(tuple, seen.flatten(0, 2).unique(dim=0).tolist())) - {(0, 0, 0)}
    mirrored = (seen[:, :, 4] == colours[1]).all(dim=2).any()
    return {
        name for name, found in {"mirror": mirrored, "colour": len(shades) > 2}.items() if found
    }


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("papi_custom", set()),
        ("papi_cifar10_small data=image_files", set()),
        (
            "papi_cifar10_few data=image_files augmentation.weak.least_area=1 "
            "augmentation.strong.least_area=1",
            set(),
        ),
        ("papi_custom augmentation.weak.flip=true", {"mirror"}),
        ("papi_cifar10 data=image_files augmentation.strong.jitter=0.3", {"colour"}),
        ("papi_custom augmentation=weak_jitter", {"mirror", "colour"}),
        ("papi_cifar10", {"mirror", "colour"}),
        ("papi_demo", {"mirror", "colour"}),
    ],
)
def test_own_images_are_mirrored_or_recoloured_only_on_request(settings, expected):
    configs = []
    run_with_hydra(configs.append, "train", f"experiment={settings}".split(), adjust=respect_typed)
    assert changes_of(build_data(configs[0]).augmentation) == expected


def test_nor_are_they_from_python():
    assert changes_of(ImageFiles().augmentation) == set()
    assert changes_of(Cifar10().augmentation) == {"mirror"}
