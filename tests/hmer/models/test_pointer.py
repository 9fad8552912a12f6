"""The pointer network, and the search that drives it one step at a time."""

from itertools import product

import numpy as np
import pytest
import torch

from hmer_pll.hmer.models.pointer.decoder import spots
from hmer_pll.hmer.models.pointer.losses import forced_steps, scope_table
from hmer_pll.hmer.reading.pointer.restoring import reader_of
from hmer_pll.hmer.reading.pointer.search import search
from tests.strokes import tiny_pointer

TOKENS = ["eos", "sos", "a", "b", r"\frac", "{", "}", "^"]


@pytest.fixture
def reader():
    torch.manual_seed(0)
    return reader_of(tiny_pointer(len(TOKENS)).eval(), {"vocabulary": TOKENS, "scale": 1}, 3)


def image(height, width):
    return np.random.default_rng(height).random((height, width), np.float32)


def ids(text):
    return [TOKENS.index(token) for token in text.split()]


def test_a_place_is_shared_among_its_four_nearest_cells():
    shares = spots(torch.tensor([1.25, 0.5]), 2, 3).view(2, 3)
    assert shares.tolist() == [[0, 0.375, 0.125], [0, 0.375, 0.125]]


@torch.no_grad()
def test_reading_step_by_step_computes_what_training_does(reader):
    text, pixels = r"a \frac { b ^ { a } } { b } a", image(37, 90)
    (found,) = reader.teacher_force([reader.engine.encode(pixels)], [ids(text)])
    network, tokens = reader.engine.network, torch.tensor([[*ids(text), 0]])
    features = network(torch.from_numpy(pixels)[None, None]).features
    rows, columns = features.shape[1:3]
    places = torch.cat([torch.from_numpy(found.places), torch.full((1, 2), torch.nan)])[None]
    scopes = scope_table([reader.syntax.scopes(text.split())], tokens.shape[1])
    memory = network.decoder.remember(features.flatten(1, 2), torch.ones(1, rows * columns) > 0)
    logits, *_ = network.decoder(memory, forced_steps(tokens, scopes, places, rows, columns))
    forced = logits.log_softmax(2).gather(2, tokens[..., None]).flatten()
    np.testing.assert_allclose(found.log_probabilities, forced, atol=1e-4)
    assert np.isnan(found.places[:, 0]).tolist() == [t in "{}^" for t in text.split()]


def test_an_image_is_read_alike_in_any_batch(reader):
    encoded = [reader.engine.encode(image(*size)) for size in ((20, 50), (70, 30), (1, 1))]
    given = [ids("a ^ { b }"), ids("b"), ids("a a")]
    for n, together in enumerate(reader.teacher_force(encoded, given)):
        (alone,) = reader.teacher_force([encoded[n]], [given[n]])
        np.testing.assert_allclose(together.log_probabilities, alone.log_probabilities, atol=1e-4)
        np.testing.assert_allclose(together.places, alone.places, atol=1e-3)


def test_a_wide_beam_finds_every_valid_reading_in_order(reader):
    views = [reader.engine.encode(image(*size)) for size in ((20, 50), (24, 60))]
    (found,) = search(reader.engine, [views], reader.syntax, 500, 3, margin=100)
    valid = [list(row) for n in (1, 2, 3) for row in product(ids("a b"), repeat=n)]
    forced = search(reader.engine, [views] * len(valid), reader.syntax, 1, 3, valid)
    ranked = sorted((one for (one,) in forced), key=lambda one: -sum(one.log_probabilities))
    assert [reading.ids for reading in found] == [reading.ids for reading in ranked]


@torch.no_grad()
def test_a_reading_with_no_end_is_none(reader):
    reader.engine.network.decoder.output[1].bias[TOKENS.index("a")] += 50
    (decoding,) = reader.read([(255 * image(20, 50)).astype(np.uint8)])
    assert decoding.ids == []
