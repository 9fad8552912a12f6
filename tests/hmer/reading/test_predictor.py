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
from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
from tests.helpers import EXAMPLE, EXAMPLE_TOKENS, drawn
from tests.readers import STORED_CAN, set_on


@pytest.fixture(scope="module")
def bundled():
    return hmer_pll.load()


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


def test_only_prose_alone_is_of_the_kind_text(bundled):
    found, readings = bundled(EXAMPLE), ([r"\text"], [r"\text", "x"], ["x"])
    kinds = [replace(found, tokens=tokens).kind for tokens in readings]
    assert kinds == ["text", "formula", "formula"]


@pytest.mark.parametrize("shape", [(9, 180), (3, 40), (2, 300)])
@pytest.mark.parametrize("margin", [4, 150])
def test_a_lone_minus_sign(bundled, shape, margin):
    bar = np.pad(np.zeros(shape, np.uint8), margin, constant_values=255)
    assert bundled(bar).tokens == ["-"]


def test_only_a_blank_photo_is_refused(real_data):
    predictor = hmer_pll.load(STORED_CAN)
    for name in ("h433", "m13265", "m19990", "m22285", "m29516", "m29885", "m3677"):
        pixels = predictor.model_input(ImageFile(str(real_data / f"photos/val/{name}.jpg")), name)
        assert 0.02 < np.mean(pixels > 127) < 0.3


@pytest.mark.parametrize("kind", [np.uint8, np.uint16, np.float32])
def test_a_picture_of_zeros_and_ones_is_as_one_in_black_and_white(kind):
    predictor, mask = hmer_pll.load(STORED_CAN), drawn(1)[0].pixels > 127
    Image.fromarray(mask.astype(kind)).save("mask.tif")
    expected = predictor.model_input(InMemory(mask, ""), "")
    for source in (ImageFile("mask.tif"), InMemory(mask.astype(kind), "")):
        assert np.array_equal(predictor.model_input(source, ""), expected)


def test_a_common_height_does_not_enlarge_a_strip_before_it_is_refused(monkeypatch):
    predictor = FormulaPredictor(
        replace(hmer_pll.load(STORED_CAN).reader, height=1024, statistics=None)
    )
    resize = Image.Image.resize

    def watched(image, size, *arguments):
        assert np.prod(size) <= 2_000_000
        return resize(image, size, *arguments)

    monkeypatch.setattr(Image.Image, "resize", watched)
    with pytest.raises(FileError, match="too much for one formula"):
        predictor(np.pad(drawn(1)[0].pixels, ((0, 0), (0, 3000))))


@pytest.mark.parametrize(
    ("shapes", "batch_size", "expected"),
    [([(20, 3000), (3000, 20), (20, 2000)], 8, [2, 1]), ([(20, 30)] * 5, 2, [2, 2, 1])],
    ids=["a wide image and a tall one", "batch_size"],
)
def test_a_batch_is_limited_by_its_padding_and_its_size(monkeypatch, shapes, batch_size, expected):
    batch_of, batches = reader.batch_of, []

    def watched(images):
        batches.append(len(images))
        return batch_of(images)

    monkeypatch.setattr(reader, "batch_of", watched)
    images = [np.zeros(shape, np.uint8) for shape in shapes]
    assert len(hmer_pll.load(STORED_CAN).reader.read(images, batch_size=batch_size)) == len(shapes)
    assert batches == expected


# Of the example's x, its exponent, its c and its last a.
PLACES = {0: (143, 238), 12: (545, 132), 17: (748, 180), 22: (552, 290)}


@pytest.mark.parametrize(("zoom", "angle"), [(1, 0), (0.5, 7), (3.5, 0)])
def test_each_symbol_has_its_place_in_the_users_picture(bundled, zoom, angle):
    photo = Image.open(EXAMPLE).convert("L")
    photo = photo.resize((round(900 * zoom), round(420 * zoom)), Image.BICUBIC)
    found = bundled(photo.rotate(angle, Image.BICUBIC, fillcolor=190))
    inked = [token for token in EXAMPLE_TOKENS.split() if token not in "{}^"]
    assert [symbol.token for symbol in found.symbols] == inked
    assert [found.tokens[symbol.position] for symbol in found.symbols] == inked
    at = {symbol.position: complex(*symbol.at) / zoom for symbol in found.symbols}
    middle, turn = complex(450, 210), np.exp(-1j * np.radians(angle))
    for position, place in PLACES.items():
        assert abs(middle + turn * (complex(*place) - middle) - at[position]) < 18


def test_cans_symbol_is_where_it_attends(monkeypatch):
    predictor = hmer_pll.load(set_on(Path("x.ckpt"), eos=0, x=-9)).configured(as_is=True)
    engine, force = predictor.reader.engine, predictor.reader.engine.force

    def attending(*arguments):
        logits, attention = force(*arguments)
        attention[...] = 0
        attention[..., 1, 3:5] = 0.5
        return logits, attention

    monkeypatch.setattr(engine, "force", attending)
    (symbol,) = predictor(EXAMPLE).symbols
    cell = engine.stride / predictor.reader.scale
    assert symbol.at == pytest.approx((4 * cell, 1.5 * cell), abs=0.1)


@pytest.mark.parametrize("design", ["pointer", "can"])
def test_alternatives_differ_and_leave_the_first_reading_as_it_is(bundled, design):
    logits = {"eos": 3, "x": 0, "y": -1, "n": -2}
    predictor = bundled if design == "pointer" else hmer_pll.load(set_on(Path("c.ckpt"), **logits))
    image = drawn(1)[0].pixels
    plain, found = predictor(image), predictor.configured(top=3)(image)
    assert replace(found, alternatives=[]) == plain
    assert found.alternatives[0] == (plain.tokens, plain.latex, plain.confidence)
    assert len({alternative.latex for alternative in found.alternatives}) == 3
    chances = [alternative.confidence for alternative in found.alternatives]
    assert chances == sorted(chances, reverse=True) and sum(chances) <= 1 + 1e-6
    if design == "can":
        assert [alternative.latex for alternative in found.alternatives] == ["x", "y", "n"]
