from functools import partial

import pytest
import torch

from hmer_pll.core.muon import Muon
from hmer_pll.hmer.data.drawn import DrawnFormulas
from hmer_pll.hmer.models.counting import MultiScaleCounting
from hmer_pll.hmer.module import FormulaModule
from hmer_pll.hmer.reading.can.greedy import greedy_decode
from tests.helpers import tiny_network


@pytest.fixture(scope="module")
def data():
    data = DrawnFormulas(train_size=40, test_size=4, batch_size=4, scale=0.6, val_fraction=0)
    data.load()
    return data


@pytest.fixture(scope="module")
def batch(data):
    return next(iter(data.training_loader(0)))


def build(data, network=tiny_network, **settings):
    torch.manual_seed(0)
    return FormulaModule(data.spec, network, **settings)


def test_counting_weight_scales_the_counting_loss_alone(data, batch):
    plain, tripled = (build(data, counting_weight=w).eval().losses(batch) for w in (1.0, 3.0))
    torch.testing.assert_close(tripled["loss"], plain["token_loss"] + 3 * plain["counting_loss"])


def test_poisson_counts_change_the_counting_loss_alone(data, batch):
    paper, poisson = (build(data, poisson_counts=on).eval().losses(batch) for on in (False, True))
    assert paper["token_loss"] == poisson["token_loss"]
    assert paper["counting_loss"] != poisson["counting_loss"]


@pytest.mark.parametrize("feed_counts", [True, False])
def test_the_token_loss_reaches_the_counting_heads_only_through_fed_counts(
    data, batch, feed_counts
):
    module = build(data, feed_counts=feed_counts)
    module.losses(batch)["token_loss"].backward()
    assert (module.network.counting.heads[0].conv.weight.grad is not None) == feed_counts


def test_the_position_term_is_a_setting(data, batch):
    with_it, without = (build(data, position=on).eval().losses(batch) for on in (True, False))
    assert with_it["token_loss"] != without["token_loss"]
    assert with_it["counting_loss"] == without["counting_loss"]


def test_the_kernels_are_a_setting(data):
    network = partial(
        tiny_network, counting=partial(MultiScaleCounting, kernels=[1, 3, 7], hidden=4)
    )
    heads = build(data, network).network.counting.heads
    assert [head.conv.kernel_size[0] for head in heads] == [1, 3, 7]


def test_dwap_has_no_counting(data, batch):
    module = build(data, counting=False, position=False)
    assert not [name for name in module.state_dict() if "count" in name]
    assert module.losses(batch).keys() == {"loss", "token_loss"}


def test_token_noise_swaps_symbols_in_training_and_leaves_structure(data, batch):
    module = build(data, token_noise=1.0)
    fed = []
    module.network.decoder.register_forward_pre_hook(lambda _, inputs: fed.append(inputs[3][:, 1:]))
    module.losses(batch)
    module.eval().losses(batch)
    tokens = batch.tokens[:, :-1]
    symbols = module.counted[tokens]
    assert torch.equal(fed[0][~symbols], tokens[~symbols])
    assert module.counted[fed[0][symbols]].all()
    assert (fed[0] != tokens)[symbols].float().mean() > 0.7
    assert torch.equal(fed[1], tokens)


@pytest.fixture(scope="module")
def trained(data, batch):
    module = build(data, max_tokens=30)
    optimizer = Muon(module.parameters(), momentum=0.8)
    for step in range(200):
        optimizer.param_groups[0]["lr"] = 0.03 * (1 - step / 200)
        optimizer.zero_grad()
        module.losses(batch)["loss"].backward()
        optimizer.step()
    return module.eval()


def test_it_learns_to_read_a_batch(trained, batch):
    assert sum(row["exact"] for row in trained.examples(batch)) >= 3


@pytest.mark.parametrize("autocast", [False, True])
def test_an_image_is_read_the_same_alone_and_in_any_batch(trained, data, autocast):
    images = [image for batch in data.evaluation_loader("train") for image in batch.unpadded()]
    alone = [greedy_decode(trained.network, [image], 30)[0] for image in images]
    assert len({len(reading.ids) for reading in alone}) > 1  # some rows finish before others
    for size in (2, 9, len(images)):
        chosen = torch.randperm(len(images), generator=torch.manual_seed(size))[:size].tolist()
        with torch.autocast("cpu", torch.bfloat16, enabled=autocast), trained.scoring_precision():
            together = greedy_decode(trained.network, [images[index] for index in chosen], 30)
        for index, reading in zip(chosen, together, strict=True):
            assert reading.ids == alone[index].ids
            assert torch.equal(reading.counts, alone[index].counts)


def test_reading_is_in_fp32_unless_it_need_not_be_exact(trained, data, monkeypatch):
    batch = next(iter(data.evaluation_loader("train")))
    expected = trained.read(batch)[0].counts
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(trained.read(batch)[0].counts, expected)
        monkeypatch.setattr(trained, "exact", False)
        rounded = trained.read(batch)[0].counts
    assert not torch.equal(rounded, expected)
    torch.testing.assert_close(rounded, expected, rtol=0.1, atol=0.02)
