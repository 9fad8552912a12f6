from functools import partial
from itertools import accumulate, product

import numpy as np
import pytest
import torch

from hmer_pll.hmer.data.vocabulary import EOS, SOS, Vocabulary
from hmer_pll.hmer.models.network import both_ways
from hmer_pll.hmer.models.two_way import TwoWayDecoder
from hmer_pll.hmer.reading.can.engine import batch_of
from hmer_pll.hmer.reading.can.greedy import encode_each, greedy_decode
from hmer_pll.hmer.reading.can.search import beam_search, teacher_force
from hmer_pll.hmer.reading.can.torch_engine import TorchCanEngine
from tests.helpers import tiny_network

VOCABULARY = Vocabulary(["eos", "sos", "a", "b", "{", "}"])
two_way = partial(TwoWayDecoder, embedding=8, hidden=16, attention=8, coverage_channels=4)


def network_and_images(**parts):
    torch.manual_seed(0)
    network = tiny_network(len(VOCABULARY), **parts).eval().requires_grad_(False)
    network.decoder.output.weight *= 8
    return network, [torch.rand(1, *size) for size in ((40, 90), (70, 33), (20, 20))]


def searched(network, images, *arguments):
    engine = TorchCanEngine(network)
    batch = batch_of([engine.encode(image[0].numpy()) for image in images])
    return beam_search(engine, batch, VOCABULARY, *arguments)


def balanced(ids):
    depths = [0, *accumulate((index == 4) - (index == 5) for index in ids)]
    return min(depths) == depths[-1] == 0


def stepwise(network, image, ids, shift=0):
    """A reading's log-probability, one step at a time."""
    encoded = encode_each(network, [image])
    state, total = network.decoder.start(encoded.features, encoded.mask, encoded.counts), 0.0
    for fed, token in zip([SOS, *ids], [*ids, EOS], strict=True):
        logits, state = network.decoder.step(torch.tensor([fed + shift]), state)
        total += logits.log_softmax(1)[0, token].item()
    return total


@pytest.mark.parametrize(
    ("parts", "backwards"),
    [({}, False), ({"decoder": two_way}, False), ({"decoder": two_way}, True)],
)
def test_a_wide_beam_ranks_all_balanced_readings(parts, backwards):
    network, images = network_and_images(**parts)
    network.decoder.output.bias[[EOS, 2, 3]] += torch.tensor([30.0, 15, 15])  # so that it ends
    every = [list(ids) for n in range(4) for ids in product(range(2, 6), repeat=n) if balanced(ids)]
    every = [ids for ids in every if {2, 3} & set(ids)]
    found = searched(network, images, 200, 3, backwards, 1e6)
    order, shift = (-1, len(VOCABULARY)) if backwards else (1, 0)
    for image, readings in zip(images, found, strict=True):
        assert readings == sorted(every, key=lambda r: -stepwise(network, image, r[::order], shift))


def test_a_narrow_beam_is_the_same_in_any_batch():
    network, images = network_and_images()
    network.decoder.output.bias[[EOS, 2, 3]] += torch.tensor([30.0, 15, 15])
    together = searched(network, images, 3, 20)
    for image, readings in zip(images, together, strict=True):
        assert [readings] == searched(network, [image], 3, 20)
        assert readings and all(map(balanced, readings))


def test_the_beginning_of_a_reading_that_passes_the_limit_is_no_reading():
    network, images = network_and_images()
    network.decoder.output.weight *= 0
    network.decoder.output.bias[:] = torch.tensor([-4.0, -9, 0, -9, -9, -9])
    assert searched(network, images, 3, 7) == [[], [], []]


def test_a_beam_of_one_is_the_greedy_decoding_that_a_run_scores():
    network, images = network_and_images()
    network.decoder.output.bias[[EOS, SOS]] -= 50
    network.decoder.embedding.weight[2:] = network.decoder.from_embedding.weight.pinverse() @ (
        20 * network.decoder.output.weight[EOS]
    )
    network.decoder.output.bias[[2, 3]] += 10
    scored = [[reading.ids] for reading in greedy_decode(network, images, 9)]
    assert searched(network, images, 1, 9) == scored


def test_rescoring_is_the_mean_of_both_directions_step_by_step():
    network, (image, *_) = network_and_images(decoder=two_way)
    engine, readings = TorchCanEngine(network), [[2], [4, 3, 5, 2], []]
    counted = np.array(VOCABULARY.counted())
    found = teacher_force(engine, engine.encode(image[0].numpy()), readings, counted)
    expected = [
        (stepwise(network, image, ids) + stepwise(network, image, ids[::-1], len(VOCABULARY))) / 2
        for ids in readings
    ]
    assert [one.log_probabilities.sum() for one in found] == pytest.approx(expected, abs=1e-4)


def test_a_reading_that_the_heads_counted_has_no_miscount():
    network, (image, *_) = network_and_images()
    engine, counts = TorchCanEngine(network), np.float32([0, 0, 2, 1, 0, 0])
    encoded = engine.encode(image[0].numpy())._replace(counting=counts[:, None, None])
    found = teacher_force(
        engine, encoded, [[2, 4, 3, 5, 2], [2, 3]], np.array(VOCABULARY.counted())
    )
    assert [one.miscount for one in found] == pytest.approx([0, 1 - 0.6931], abs=1e-3)


def test_reversing_leaves_eos_and_the_padding_at_the_end():
    network, images = network_and_images()
    tokens, lengths = torch.tensor([[2, 3, 4, 0], [5, 0, 0, 0], [0] * 4]), torch.tensor([4, 2, 1])
    _, both, _, backwards = both_ways(encode_each(network, images), tokens, lengths)
    assert both[backwards].tolist() == [[4, 3, 2, 0], [5, 0, 0, 0], [0] * 4]
    assert torch.equal(both[~backwards], tokens)
