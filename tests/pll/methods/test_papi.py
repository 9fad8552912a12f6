"""Against the official code (AlphaXia/PaPi at 251f5df), and the mistakes of published copies."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from hmer_pll.pll.methods.papi import Mix, PaPi, Rates
from hmer_pll.pll.methods.prototypical import Output
from hmer_pll.pll.models.prototypes import Prototypes
from hmer_pll.pll.models.resnet import ResNet18
from tests.helpers import GOLDEN

golden = {name: torch.from_numpy(array) for name, array in np.load(GOLDEN / "papi.npz").items()}
UNIT = torch.eye(3)


def step(papi, batch, outputs, mix, rates):
    """The step that trains, with the four passes' outputs and the random draws given."""
    passes = iter(outputs)
    papi.embed = lambda _: Output(*next(passes))
    papi.draw_mix = lambda _: mix
    papi.rates = lambda *_: rates
    return papi.losses(batch)


@pytest.mark.parametrize("autocast", [False, True])
def test_four_steps_of_the_official_code(build, batch_of, autocast):
    papi = build(PaPi, golden["candidates"], projection_size=8)
    for number in range(4):
        given = {name: values[number].clone() for name, values in golden.items()}
        graded = [
            given[name].requires_grad_()
            for name in ("logits_weak", "z_weak_mixed", "z_strong_mixed")
        ]
        outputs = [(given[f"logits_{view}"], given[f"z_{view}"]) for view in ("weak", "strong")]
        outputs += [(None, given["z_weak_mixed"]), (None, given["z_strong_mixed"])]
        mix = Mix(given["phi"].item(), given["partner"])
        rates = Rates(*(given[name].item() for name in Rates._fields))
        with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
            losses = step(papi, batch_of(golden["candidates"], given["index"]), outputs, mix, rates)
        losses["loss"].backward()
        found = {
            "loss_classification": losses["classification_loss"],
            "loss_alignment": losses["alignment_loss"],
            "targets_after": papi.soft_targets.rows,
            "prototypes_after": papi.prototypes.vectors,
            "grad_logits_weak": graded[0].grad,
            "grad_z_weak_mixed": graded[1].grad,
            "grad_z_strong_mixed": graded[2].grad,
        }
        torch.testing.assert_close(found, {name: given[name] for name in found}, atol=1e-5, rtol=0)


def test_four_separate_passes_of_which_the_strong_one_has_no_gradient(build, batch_of):
    candidates = torch.ones(6, 3, dtype=torch.bool)
    papi, batch, seen = build(PaPi, candidates), batch_of(candidates), []
    papi.network.register_forward_pre_hook(
        lambda _, x: seen.append((x[0], torch.is_grad_enabled()))
    )
    partner = torch.tensor([1, 2, 0, 5, 4, 3])
    papi.draw_mix = lambda _: Mix(0.7, partner)
    papi.losses(batch)
    mean, std = (torch.tensor(papi.spec[key])[:, None, None] for key in ("mean", "std"))
    views = [(view.permute(0, 3, 1, 2) / 255 - mean) / std for view in (batch.weak, batch.strong)]
    mixed = [0.7 * view + 0.3 * view[partner] for view in views]
    torch.testing.assert_close([images for images, _ in seen], views + mixed)
    assert [graded for _, graded in seen] == [True, False, True, True]


def test_the_mix_is_beta_8_8_and_a_permutation(build):
    candidates = torch.ones(2, 2, dtype=torch.bool)
    papi = build(PaPi, candidates)
    shares = np.array([papi.draw_mix(1).share for _ in range(2000)])
    assert (shares.mean(), shares.var()) == pytest.approx((0.5, 1 / 68), rel=0.1)
    assert sorted(papi.draw_mix(50).partner.tolist()) == list(range(50))
    assert build(PaPi, candidates, mixup=None).draw_mix(1).share == 1


def test_alignment_is_the_kl_to_both_images_targets(build, batch_of):
    """Catches probabilities given to `kl_div`, and a mixed image aligned to its own target only."""
    candidates = UNIT[:2].bool()
    papi = build(PaPi, candidates, projection_size=3, temperature=0.5)
    papi.prototypes.vectors.copy_(UNIT)
    outputs = [(torch.zeros(2, 3), UNIT[:2])] * 4
    losses = step(
        papi, batch_of(candidates), outputs, Mix(0.75, torch.tensor([1, 0])), Rates(0, 0, 1)
    )
    own, other = np.log(np.array([np.e**2, 1]) / (np.e**2 + 2))
    assert losses["alignment_loss"].item() == pytest.approx(-2 * (0.75 * own + 0.25 * other))


def test_the_schedules_and_that_the_weight_stops_at_its_ceiling(build):
    candidates = torch.ones(2, 2, dtype=torch.bool)
    papi = build(PaPi, candidates)
    assert papi.rates(0, 500) == (0.95, 0.9, 0)
    assert papi.rates(5, 500).alignment_weight == 0.5
    assert papi.rates(250, 500) == pytest.approx((0.875, 0.7, 1))
    assert build(PaPi, candidates, alignment_weight=0.3).rates(499, 500).alignment_weight == 0.3


def test_both_views_feed_one_bank_by_their_own_best_candidate(build, batch_of):
    """Every candidate's logit is negative, so `argmax(logits × mask)` would pick class 0."""
    candidates = torch.tensor([[False, True, True]])
    papi = build(PaPi, candidates, projection_size=3)
    weak, strong = torch.tensor([[5.0, -1, -2]]), torch.tensor([[5.0, -2, -1]])
    outputs = [(weak, UNIT[:1]), (strong, UNIT[1:2])] * 2
    step(papi, batch_of(candidates), outputs, Mix(1, torch.tensor([0])), Rates(0.5, 0.5, 1))
    assert papi.prototypes.vectors.tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize("momentum", [0.0, 0.6, 1.0])
def test_the_prototypes_closed_form_is_the_loop(momentum):
    torch.manual_seed(0)
    prototypes, expected = Prototypes(6, 4), torch.zeros(6, 4)
    for _ in range(3):
        projections, classes = F.normalize(torch.randn(40, 4)), torch.randint(5, (40,))
        prototypes.update(projections, classes, momentum)
        for projection, k in zip(projections, classes, strict=True):
            expected[k] = momentum * expected[k] + (1 - momentum) * projection
        expected = F.normalize(expected)
        torch.testing.assert_close(prototypes.vectors, expected)
    assert not prototypes.vectors[5].any()


def test_resnet_18_for_small_images():
    encoder, sizes = ResNet18(), []
    encoder.body.layer4.register_forward_hook(lambda _, x, out: sizes.append(out.shape[2:]))
    assert encoder(torch.rand(2, 3, 32, 32)).shape == (2, 512)
    assert sizes == [(4, 4)]
    assert sum(parameter.numel() for parameter in encoder.parameters()) == 11_168_832
