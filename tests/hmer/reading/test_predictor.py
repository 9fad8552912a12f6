from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import hmer_pll
from hmer_pll import predict
from hmer_pll.core.errors import FileError
from hmer_pll.core.io.images import ImageFile, InMemory
from hmer_pll.hmer.reading.can import reader
from hmer_pll.hmer.reading.can.predictor import CanPredictor
from tests.helpers import EXAMPLE, drawn
from tests.readers import STORED_CAN, set_on


@pytest.mark.parametrize("beam", [1, 5])
def test_a_reading_is_never_empty(beam):
    predictor = hmer_pll.load(set_on(Path("silent.ckpt"), eos=0, x=-9))
    predictor.beam = beam
    assert predictor(EXAMPLE).tokens == ["x"]


@pytest.mark.parametrize("beam", [1, 5])
def test_a_reading_that_was_cut_short_is_a_fault(run, beam):
    endless = set_on(Path("endless.ckpt"), x=0, eos=-4)
    outcome = run(predict, "--checkpoint", endless, "--beam", beam, EXAMPLE)
    assert (outcome.status, outcome.out) == (1, "")
    assert "formula.jpg was not read to its end in 12 tokens" in outcome.err


@pytest.mark.parametrize("shape", [(9, 180), (3, 40), (2, 300)])
@pytest.mark.parametrize("margin", [4, 150])
def test_a_lone_minus_sign(shape, margin):
    bar = np.pad(np.zeros(shape, np.uint8), margin, constant_values=255)
    assert hmer_pll.load()(bar).tokens == ["-"]


def test_only_a_blank_photo_is_refused(real_data):
    predictor = hmer_pll.load(STORED_CAN)
    for name in ("h433", "m13265", "m19990", "m22285", "m29516", "m29885", "m3677"):
        pixels = predictor.prepare(ImageFile(str(real_data / f"photos/val/{name}.jpg")), name)
        assert 0.02 < np.mean(pixels > 127) < 0.3


@pytest.mark.parametrize("kind", [np.uint8, np.uint16, np.float32])
def test_a_picture_of_zeros_and_ones_is_as_one_in_black_and_white(kind):
    predictor, mask = hmer_pll.load(STORED_CAN), drawn(1)[0].pixels > 127
    Image.fromarray(mask.astype(kind)).save("mask.tif")
    expected = predictor.prepare(InMemory(mask, ""), "")
    for source in (ImageFile("mask.tif"), InMemory(mask.astype(kind), "")):
        assert np.array_equal(predictor.prepare(source, ""), expected)


def test_a_common_height_does_not_enlarge_a_strip_before_it_is_refused(monkeypatch):
    stored = hmer_pll.load(STORED_CAN).reader
    predictor = CanPredictor(replace(stored, spec=stored.spec | {"height": 1024}))
    predictor.as_is = True
    resize = Image.Image.resize

    def watched(image, size, *arguments):
        assert np.prod(size) <= 2_000_000
        return resize(image, size, *arguments)

    monkeypatch.setattr(Image.Image, "resize", watched)
    with pytest.raises(FileError, match="too much for one formula"):
        predictor(np.pad(drawn(1)[0].pixels, ((0, 0), (0, 3000))))


def test_a_wide_image_and_a_tall_one_do_not_pad_each_other(monkeypatch):
    encode_each, batches = reader.encode_each, []

    def watched(network, images):
        batches.append(len(images))
        return encode_each(network, images)

    monkeypatch.setattr(reader, "encode_each", watched)
    shapes = [(20, 3000), (20, 2000), (3000, 20)]
    assert len(hmer_pll.load(STORED_CAN).reader.read([np.zeros(s, np.uint8) for s in shapes])) == 3
    assert batches[:2] == [2, 1]
