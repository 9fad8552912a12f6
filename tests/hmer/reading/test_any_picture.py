"""What every formula reader owes any picture: an answer or a refusal, in bounded memory."""

import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageDraw

import hmer_pll
from hmer_pll.core.errors import FileError
from hmer_pll.hmer.preprocessing.writing import find_writing
from tests.helpers import EXAMPLE, drawn
from tests.readers import STORED_CAN, ending

# Each gives a checkpoint, for which it may use the folder.
CHECKPOINTS = {
    "can": lambda folder: ending(STORED_CAN, folder / "can.ckpt"),
    "bundled": lambda _: None,
}
# Of NumPy's and Python's memory: the largest picture that a network may get, and the given one.
BYTES, BYTES_A_PIXEL = 150e6, 100


@pytest.fixture(scope="module", params=CHECKPOINTS)
def reader(request, tmp_path_factory):
    return hmer_pll.load(CHECKPOINTS[request.param](tmp_path_factory.mktemp("reader")))


def specks(draw, size, rng, count=12):
    for x, y in rng.uniform(0, size, (count, 2)):
        width, height = rng.integers(1, 8, 2)
        draw.ellipse((x, y, x + width, y + height), fill=int(rng.integers(90)))


def fibres(draw, size, rng):
    for start in rng.uniform(0, size, (12, 2)):
        draw.line([*start, *(start + rng.uniform(-9, 9, 2))], fill=40)


def dots(draw, size, rng):
    step, side = rng.integers(20, 60), rng.integers(1, 5)
    for x in range(step // 2, size[0], step):
        for y in range(step // 2, size[1], step):
            draw.ellipse((x, y, x + side, y + side), fill=70)


def rules(draw, size, rng, margin=0, slant=0):
    for y in range(margin + 20, size[1] - margin, rng.integers(30, 70)):
        draw.line((margin, y, size[0] - margin, y + slant), fill=60, width=2)


def rules_within_margins(draw, size, rng):
    rules(draw, size, rng, margin=60, slant=15)
    specks(draw, size, rng)


def squares(draw, size, rng):
    for x in range(60, size[0] - 59, 40):
        draw.line((x, 60, x, size[1] - 60), fill=60, width=2)
    for y in range(60, size[1] - 59, 40):
        draw.line((60, y, size[0] - 60, y), fill=60, width=2)


def lines(draw, size, rng):
    for ends in rng.uniform(0, size, (rng.integers(1, 9), 2, 2)):
        draw.line(ends.ravel().tolist(), fill=0, width=int(rng.integers(1, 6)))


def noise(draw, size, rng):
    share = 10 ** rng.uniform(-3, -0.3)
    draw.bitmap((0, 0), Image.fromarray(rng.random(size[::-1]) < share), fill=0)


def far_apart(draw, size, rng):
    """Symbols of a few pixels, which would be enlarged with all the paper between them."""
    for x, y in rng.uniform(0, size, (3, 2)):
        for left in (x, x + 6):
            draw.line((left, y, left + 3, y + 4, left, y + 4), fill=0)


def sheet(size, rng, *kinds):
    image = Image.new("L", size, 240)
    for kind in kinds:
        kind(ImageDraw.Draw(image), size, rng)
    return image


def outcome(reader, image):
    """The one result, which has taken no more memory than it may."""
    tracemalloc.start()
    try:
        (result,) = reader.each([image])
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < BYTES + BYTES_A_PIXEL * image.width * image.height
    return result


@pytest.mark.parametrize("seed", range(24))
def test_specks_dots_lines_and_noise_at_any_size(reader, seed):
    rng = np.random.default_rng(seed)
    area, aspect = 10 ** rng.triangular(0, 6, 6), 10 ** rng.normal(0.3, 1)
    size = tuple(int(np.ceil(np.sqrt(area * stretch))) for stretch in (aspect, 1 / aspect))
    kinds = rng.choice([specks, fibres, dots, rules, lines, noise, far_apart], rng.integers(1, 3))
    image = sheet(size, rng, *kinds)
    result = outcome(reader, image.point(lambda shade: 255 - shade) if seed % 2 else image)
    if not isinstance(result, FileError):
        assert result.latex
        assert result.image.width * result.image.height <= 2_000_000


@pytest.mark.parametrize("kind", [specks, fibres, dots, rules, rules_within_margins, squares])
def test_paper_with_nothing_written_on_it_has_no_ink(reader, kind):
    image = sheet((1600, 1200), np.random.default_rng(0), kind)
    assert str(outcome(reader, image)) == "Image 1 has no ink."


@pytest.mark.parametrize("kind", [specks, fibres])
def test_dust_on_a_small_sheet_is_no_ink(reader, kind):
    image = sheet((400, 300), np.random.default_rng(1), kind)
    assert str(outcome(reader, image)) == "Image 1 has no ink."


def test_writing_that_hangs_on_a_line_is_ink_and_the_line_alone_is_none(reader):
    image = Image.new("L", (400, 50), 240)
    (draw := ImageDraw.Draw(image)).line((0, 40, 400, 40), fill=30, width=2)
    assert str(outcome(reader, image)) == "Image 1 has no ink."
    for left in range(10, 380, 16):
        draw.line((left, 40, left + 5, 8, left + 10, 40), fill=30, width=2)
    assert find_writing(image).ink.shape[1] == 400
    assert "no ink" not in str(outcome(reader, image))


def test_tiny_marks_far_apart_are_not_enlarged_with_their_paper(reader):
    result = outcome(reader, sheet((1600, 1200), np.random.default_rng(0), far_apart))
    assert isinstance(result, FileError) or max(result.image.size) < 1600


def filled(width, height, line):
    formulas = [Image.fromarray(255 - formula.pixels) for formula in drawn(8)]
    row = np.hstack([one.resize((one.width * line // one.height, line)) for one in formulas])
    return Image.fromarray(np.tile(row, (height // line, width // row.shape[1] + 1))[:, :width])


@pytest.mark.parametrize("size", [(1240, 1754, 60), (20000, 40, 40)], ids=["A4", "strip"])
def test_too_much_for_one_formula_never_reaches_the_network(reader, size, monkeypatch):
    monkeypatch.setattr(reader, "predict", lambda _: pytest.fail("it was given to the network"))
    assert "too much for one formula" in str(outcome(reader, filled(*size)))


def test_an_image_in_memory_is_measured_before_it_is_decoded(reader, monkeypatch):
    monkeypatch.setattr(reader, "max_file_pixels", 1000)
    image = Image.open(EXAMPLE)
    assert "more than max_file_pixels=1000" in str(outcome(reader, image))
    assert image.tile
