import gzip
from pathlib import Path

import numpy as np
import pytest
from scipy import io

from hmer_pll.core.data.datamodule import Mode
from hmer_pll.core.errors import InputError
from hmer_pll.pll.data.published import FashionMnist, MiniImageNet, Svhn

PIXELS = np.random.default_rng(0).integers(256, size=(4, 32, 32, 3), dtype=np.uint8)


def its_test_split(data):
    data.load(mode=Mode.EVALUATION)
    return data.sets["test"]


def test_svhn_stores_the_digit_0_as_10():
    Path("data/svhn").mkdir(parents=True)
    io.savemat(
        "data/svhn/test_32x32.mat", {"X": PIXELS.transpose(1, 2, 3, 0), "y": [[10], [1], [9], [2]]}
    )
    images = its_test_split(Svhn(url="file:///nowhere"))
    assert images.labels.tolist() == [0, 1, 9, 2]
    np.testing.assert_array_equal(images.pixels, PIXELS)


def test_fashion_mnist_whole_and_cut_off():
    (folder := Path("data/fashion-mnist")).mkdir(parents=True)
    grey, file = PIXELS[:, :28, :28, 0], folder / "t10k-images-idx3-ubyte.gz"
    file.write_bytes(gzip.compress(bytes(16) + grey.tobytes()))
    (folder / "t10k-labels-idx1-ubyte.gz").write_bytes(gzip.compress(bytes([0] * 8 + [9, 0, 3, 3])))
    images = its_test_split(FashionMnist(url="file:///nowhere"))
    assert images.labels.tolist() == [9, 0, 3, 3]
    np.testing.assert_array_equal(images.pixels[..., 2], grey)
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(InputError, match="cut off or damaged"):
        its_test_split(FashionMnist(url="file:///nowhere"))


def test_a_download_with_another_checksum_is_refused(server):
    (server.folder / "test_32x32.mat").write_bytes(b"another file")
    with pytest.raises(InputError, match="checksum"):
        its_test_split(Svhn(url=server.url))
    assert not Path("data/svhn/test_32x32.mat").exists()


def test_mini_imagenet_is_a_benchmark_whose_images_no_logger_gets(class_folders):
    data = MiniImageNet(images=class_folders, size=16)
    assert (len(data.read(training=True)[1]), data.benchmark, data.public) == (10, True, False)
