from functools import partial

import pytest
import torch

from hmer_pll.hmer.data.vocabulary import EOS, SOS
from hmer_pll.hmer.models.densenet import DenseNet
from hmer_pll.hmer.models.dropout import Dropout
from hmer_pll.hmer.models.padding import pad_together
from hmer_pll.hmer.models.residual import ResidualEncoder
from hmer_pll.hmer.reading.can.greedy import greedy_decode
from tests.helpers import tiny_network

SIZES = [(1, 1), (17, 150), (90, 33), (64, 64), (40, 201)]


@pytest.fixture
def images():
    torch.manual_seed(0)
    return [torch.rand(1, *size) for size in SIZES]


@pytest.fixture
def network(images):
    return tiny_network(12).eval()


@pytest.mark.parametrize("encoder", [partial(DenseNet, layers=1), ResidualEncoder])
@pytest.mark.parametrize("size", [*SIZES, (15, 31), (33, 49)])
def test_features_have_the_size_of_their_mask(encoder, size):
    encoded = tiny_network(12, encoder=encoder).eval().encode(*pad_together([torch.rand(1, *size)]))
    assert encoded.features.shape[2:] == encoded.mask.shape[1:]


def test_skipping_finished_rows_changes_no_real_step(network, images):
    tokens, lengths = torch.randint(2, 12, (5, 6)), torch.tensor([2, 6, 1, 4, 4])
    whole = network(*pad_together(images), tokens)
    skipping = network(*pad_together(images), tokens, lengths)
    real = torch.arange(6) < lengths[:, None]
    torch.testing.assert_close(skipping.logits[real], whole.logits[real])
    assert not skipping.attention[~real].any()


def test_attention_is_a_softmax_over_each_images_own_area(network, images):
    batch, mask = pad_together(images)
    attention = network(batch, mask, torch.randint(2, 12, (5, 3))).attention
    torch.testing.assert_close(attention.sum(dim=(2, 3)), torch.ones(5, 3))
    assert not (attention * ~mask[:, None, ::16, ::16]).any()


@torch.no_grad()
def test_counting_apart_gives_each_image_the_maps_that_it_gets_alone(network):
    maps = [3 + torch.randn(network.encoder.channels, *size) for size in [(1, 1), (2, 9), (6, 3)]]
    together = network.counting(*pad_together(maps), apart=True)
    for row, own in enumerate(maps):
        found = together[:, row : row + 1, :, : own.shape[1], : own.shape[2]]
        torch.testing.assert_close(found, network.counting(*pad_together([own])))


@torch.no_grad()
def test_sos_is_never_written_and_the_limit_is_reported(network, images):
    bias = network.decoder.output.bias
    bias[SOS], bias[5] = 2e9, 1e9
    (reading,) = greedy_decode(network, images[1:2], 4)
    assert (reading.ids, reading.reached_limit) == ([5] * 4, True)
    bias[EOS] = 1.5e9
    (reading,) = greedy_decode(network, images[1:2], 4)
    assert (reading.ids, reading.reached_limit) == ([], False)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_dropout_drops_its_share_of_single_elements(layout):
    torch.manual_seed(0)
    ones = torch.ones(9, 7, 61, 63).contiguous(memory_format=layout)
    dropout = Dropout(0.2)
    result = dropout(ones)
    assert result.unique().tolist() == pytest.approx([0, 1.25], rel=1e-4)
    dropped = (result == 0).float()
    assert dropped.mean().item() == pytest.approx(0.2, abs=0.003)
    for axis in range(4):
        assert (dropped * dropped.roll(1, axis)).mean().item() == pytest.approx(0.04, abs=0.002)
    assert torch.equal(dropout.eval()(ones), ones)
