import io
import pickle
import shutil
import tarfile
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torchvision import datasets

from hmer_pll import train
from hmer_pll.core.checkpoint import load_checkpoint, restore_method
from hmer_pll.core.errors import InputError
from hmer_pll.core.io.download import md5
from hmer_pll.core.io.files import write_bytes
from hmer_pll.pll.data.candidates import Hierarchical, InstanceDependent, Uniform
from hmer_pll.pll.data.cifar import Cifar10, Cifar100
from hmer_pll.pll.data.drawn import draw_letters
from hmer_pll.pll.data.images import ImageSet
from hmer_pll.pll.data.views import View, Views
from tests.helpers import TINY_PAPI, write_cifar

CLASSES = [f"class {index}" for index in range(10)]
LABELS = torch.arange(20_000) % 10
IMAGES = ImageSet([""] * len(LABELS), torch.empty(0), LABELS, groups=torch.arange(10) // 5)
TRUE = F.one_hot(LABELS).bool()


def load(cls=Cifar10, **settings):
    data = cls(**{"url": "file:///no-such-file.tar.gz"} | settings)
    data.load()
    return data


@pytest.mark.parametrize("rate", [0, 0.1, 0.7, 1])
def test_uniform_sets(rate):
    sets = Uniform(rate).draw(IMAGES, CLASSES, seed=0)
    assert sets[TRUE].all()
    assert sets.sum(dim=1).double().mean().item() == pytest.approx(1 + 9 * rate, abs=0.03)
    assert torch.equal(sets, Uniform(rate).draw(IMAGES, CLASSES, seed=0))
    assert torch.equal(sets, Uniform(rate).draw(IMAGES, CLASSES, seed=1)) == (rate in (0, 1))


def test_hierarchical_sets_stay_within_the_coarse_class(cifar_dir):
    sets = Hierarchical(0.5).draw(IMAGES, CLASSES, seed=0)
    kin = (LABELS // 5)[:, None] == IMAGES.groups
    assert sets[TRUE].all()
    assert not sets[~kin].any()
    assert sets[kin & ~TRUE].double().mean().item() == pytest.approx(0.5, abs=0.01)
    images = load(Cifar100, candidate_sets=Hierarchical(1)).sets["train"]
    assert torch.equal(images.candidates, (images.labels % 2)[:, None] == torch.arange(10) % 2)


def test_instance_dependent_sets_follow_a_trained_classifier(run, cifar_dir):
    assert run(train, *TINY_PAPI, "model=supervised", "run_dir=judge (1)").status == 0
    path, images = Path("judge (1)/checkpoints/best.ckpt"), draw_letters("", 50, seed=0)
    p = restore_method(load_checkpoint(path), path).classify(images.pixels).softmax(dim=1)
    p[range(50), images.labels] = 0
    expected = (0.8 * 10 * p / p.sum(dim=1, keepdim=True)).clamp(max=1)
    torch.testing.assert_close(InstanceDependent(0.8, path).chances(images, CLASSES), expected)

    sets = "candidate_sets=instance_dependent", f"candidate_sets.classifier={path}"
    assert run(train, *TINY_PAPI, *sets, "run_dir=r").status == 0
    assert run(train, *TINY_PAPI, "seed=1", "optimizer.lr=0.1", "run_dir=other").status == 0
    shutil.copy("other/checkpoints/best.ckpt", path)
    run(train, "resume=r").assert_refused("has changed", "the label of train_")


def test_an_epoch_has_every_image_once_and_is_the_same_in_a_spawned_worker(cifar_dir):
    views = Views(strong=lambda: View(autoaugment=True, cutout=16))
    data = load(batch_size=63, augmentation=views)
    assert data.sizes == {"train": 190, "val": 10, "test": 33}
    assert not set(data.sets["train"].names) & set(data.sets["val"].names)
    batches = list(data.training_loader(1))
    assert [len(batch.index) for batch in batches] == [63, 63, 63, 1]
    assert sorted(name for batch in batches for name in batch.names) == data.sets["train"].names
    assert all(batch.labels is None for batch in batches)
    assert next(iter(data.training_loader(2))).names != batches[0].names
    data.num_workers = 1
    loader = data.training_loader(1)
    loader.multiprocessing_context = "spawn"
    for expected, batch in zip(batches, loader, strict=True):
        assert torch.equal(batch.viewed(views).strong, expected.viewed(views).strong)
        assert torch.equal(batch.candidates, data.sets["train"].candidates[batch.index])


def test_the_layout_is_read_with_str_or_bytes_keys(cifar_dir):
    written = draw_letters("", 33, seed=1)
    for path in (cifar_dir / "cifar-10-batches-py").iterdir():
        path.write_bytes(
            pickle.dumps({k.encode(): v for k, v in pickle.loads(path.read_bytes()).items()})
        )
    for cls in (Cifar10, Cifar100):
        found = load(cls).sets["test"]
        assert torch.equal(found.pixels, written.pixels)
        assert torch.equal(found.labels, written.labels)


def test_real_cifar(real_data):
    ten, hundred = (load(cls, data_dir=real_data, val_fraction=0) for cls in (Cifar10, Cifar100))
    assert ten.sizes == {"train": 50_000, "test": 10_000}
    means = ten.sets["test"].pixels.float().mean(dim=(0, 1, 2)) / 255
    assert means.tolist() == pytest.approx(ten.spec["mean"], abs=0.01)
    assert hundred.sets["train"].groups.bincount().tolist() == [5] * 20


@pytest.mark.parametrize(
    ("ours", "theirs"), [(Cifar10, datasets.CIFAR10), (Cifar100, datasets.CIFAR100)]
)
def test_the_addresses_and_checksums_are_torchvisions(ours, theirs):
    assert (ours.url, ours.checksum, ours.archive) == (theirs.url, theirs.tgz_md5, theirs.filename)


@pytest.fixture
def archive(tmp_path):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        tar.add(write_cifar(tmp_path / "source") / Cifar10.folder, Cifar10.folder)
        tar.addfile(tarfile.TarInfo("../escaped"))
    return content.getvalue()


def test_the_download(server, archive, tmp_path):
    (server.folder / "cifar.tar.gz").write_bytes(archive)
    with pytest.raises(InputError, match="checksum"):
        load(url=f"{server.url}/cifar.tar.gz")
    assert load(url=f"{server.url}/cifar.tar.gz", checksum=md5(archive)).sizes["test"] == 33
    assert not list(tmp_path.rglob("escaped"))


def test_an_interrupted_unpacking_is_completed(archive):
    write_bytes(Path("data", Cifar10.archive), archive)
    sizes = load().sizes
    for name in ("data_batch_3", "batches.meta"):
        Path("data", Cifar10.folder, name).unlink()
    assert load().sizes == sizes


@pytest.mark.parametrize("shape", [(20, 8, 8), (20, 8, 8, 1), (20, 1, 8, 8)])
def test_grey_images_get_three_channels(monkeypatch, shape):
    grey = torch.randint(256, shape, dtype=torch.uint8)
    images = ImageSet(list(map(str, range(20))), grey, torch.arange(20) % 2)
    monkeypatch.setattr(Cifar10, "read", lambda *_: ({"train": images}, ["a", "b"]))
    if shape[1] == 1:
        with pytest.raises(InputError, match=r"shape \(20, 1, 8, 8\)"):
            load()
    else:
        assert (
            load(val_fraction=0)
            .sets["train"]
            .pixels.equal(grey.view(20, 8, 8, 1).repeat(1, 1, 1, 3))
        )


def test_an_archive_put_in_place(archive):
    path = Path("data", Cifar10.archive)
    path.parent.mkdir()
    path.write_bytes(archive[: len(archive) // 2])
    with pytest.raises(InputError, match="cut off"):
        load()
    path.write_bytes(archive)
    with pytest.raises(InputError, match="max_archive_bytes=1000"):
        load(max_archive_bytes=1000)
    assert load().sizes["test"] == 33


@pytest.mark.parametrize("change", [{"labels": [0]}, {"labels": [10] * 33}, {"data": None}])
def test_a_batch_that_is_not_cifars(cifar_dir, change):
    path = cifar_dir / "cifar-10-batches-py" / "test_batch"
    path.write_bytes(pickle.dumps(pickle.loads(path.read_bytes()) | change))
    with pytest.raises(InputError, match="not in CIFAR-10's layout"):
        load()
