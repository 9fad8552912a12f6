"""Against what the official code (LBH1024/CAN at 89ba5e3) computes, through the importer."""

import copy

import numpy as np
import pytest
import torch

from hmer_pll import convert
from hmer_pll.core.checkpoint import load_checkpoint, restore_method
from hmer_pll.hmer.data.batch import FormulaBatches
from hmer_pll.hmer.data.batching import Item, Warp
from hmer_pll.hmer.data.formula import Formula
from hmer_pll.hmer.official import our_name
from hmer_pll.hmer.reading.can.greedy import greedy_decode
from hmer_pll.runtime.cli import command
from tests.helpers import GOLDEN, official_weights, write_official_vocabulary

golden = np.load(GOLDEN / "can.npz")


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    folder = tmp_path_factory.mktemp("official")
    torch.save({"model": official_weights()}, folder / "can.pth")
    vocabulary, out = write_official_vocabulary(folder / "words.txt"), folder / "can.ckpt"
    arguments = ["--official", folder / "can.pth", "--vocabulary", vocabulary, "--out", out]
    assert command.run(convert.main, list(map(str, arguments))) == 0
    return restore_method(load_checkpoint(out), out)


def batch_of(module, indices):
    """Through the loader's own code, so that the checkpoint's polarity is tested too."""
    formulas = [
        Formula(
            str(i), tuple(module.vocabulary.decode(golden[f"tokens{i}"][:-1])), golden[f"image{i}"]
        )
        for i in indices
    ]
    items = [Item((row,), (Warp.scaling(f.pixels.shape, 1),)) for row, f in enumerate(formulas)]
    return FormulaBatches("test", formulas, module.spec)[items]


def assert_matches(actual, name):
    np.testing.assert_allclose(actual.detach(), golden[name], rtol=0, atol=1e-2, err_msg=name)


def both_losses(losses):
    return torch.stack([losses["token_loss"], losses["counting_loss"]])


def test_parameter_counts(module):
    network = module.network
    parts = [network.encoder, *network.counting.heads, network.decoder, module]
    counts = [sum(parameter.numel() for parameter in part.parameters()) for part in parts]
    assert counts == [2_979_288, 3_243_040, 8_846_368, 1_769_584, 16_838_280]


@pytest.mark.parametrize("i", range(3))
@torch.no_grad()
def test_one_image(module, i):
    batch = batch_of(module, [i])
    forced = module.network(batch.images, batch.mask, batch.tokens, batch.lengths)
    assert_matches(forced.logits[0], f"logits{i}")
    assert_matches(forced.head_counts.mean(dim=0)[0], f"counts{i}")
    assert_matches(forced.attention[0], f"attention{i}")
    assert_matches(both_losses(module.losses(batch)), f"losses{i}")


@pytest.mark.parametrize("indices", [[0], [1], [2], [0, 1, 2]])
def test_greedy(module, indices):
    images = batch_of(module, indices).unpadded()
    readings = greedy_decode(module.network, images, 12, stop_at_eos=False)
    assert [r.ids for r in readings] == [golden[f"greedy{i}"].tolist() for i in indices]


def test_training_batch_and_gradients(module):
    module = copy.deepcopy(module).double().train()
    module.padded_loss = True
    for layer in module.modules():
        if isinstance(layer, torch.nn.Dropout):
            layer.p = 0
    batch = batch_of(module, range(3))
    batch.images = (batch.images * 255).round().double() / 255
    forced = module.network(batch.images, batch.mask, batch.tokens)
    assert_matches(forced.logits, "batch_logits")
    assert_matches(forced.head_counts.mean(dim=0), "batch_counts")
    losses = module.losses(batch)
    assert_matches(both_losses(losses), "batch_losses")

    losses["loss"].backward()
    norms = {name: p.grad.norm().item() for name, p in module.network.named_parameters()}
    names = map(our_name, golden["batch_grad_names"].tolist())
    expected = dict(zip(names, golden["batch_grad_norms"].tolist(), strict=True))
    # A softmax ignores a shift, so this gradient is rounding noise.
    assert norms.pop("decoder.attention.energy.bias") < 1e-9
    del expected["decoder.attention.energy.bias"]
    assert norms == pytest.approx(expected, rel=1e-4, abs=0)
