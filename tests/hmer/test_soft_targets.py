"""What `FormulaModule` does at an ambiguous position."""

from dataclasses import replace
from functools import partial

import pytest
import torch
import torch.nn.functional as F

from benchmarks import ambiguity
from hmer_pll.hmer.data.augmentation import Augmentation
from hmer_pll.hmer.data.drawn import DrawnFormulas
from hmer_pll.hmer.data.look_alikes import LookAlikes
from hmer_pll.hmer.latex.oneof import candidates_of, sets_in
from hmer_pll.hmer.losses import counting_loss
from hmer_pll.hmer.models.network import both_ways
from hmer_pll.hmer.models.two_way import TwoWayDecoder
from hmer_pll.hmer.module import FormulaModule
from tests.helpers import tiny_network

GROUPS = ["0 1 2 3", "4 5 6", "7 8 9", "x y n", "+ -"]
two_way = partial(tiny_network, decoder=partial(TwoWayDecoder, embedding=8, hidden=8, attention=8))
networks = pytest.mark.parametrize("network", [tiny_network, two_way], ids=["one way", "two ways"])


def load(rate, size=40):
    data = DrawnFormulas(
        train_size=size,
        test_size=1,
        batch_size=4,
        scale=0.4,
        val_fraction=0,
        augmentation=Augmentation(paste=0.5),
        candidate_sets=None if rate is None else LookAlikes(GROUPS, rate),
    )
    data.load()
    return data


def build(data, network=tiny_network, kind=FormulaModule, **settings):
    torch.manual_seed(0)
    module = kind(data.spec, network, **settings)
    module.data_callback().start(data, module)
    return module


def step(module, batch):
    torch.manual_seed(1)
    module.zero_grad()
    losses = module.losses(batch)
    losses["loss"].backward()
    return losses, [parameter.grad for parameter in module.parameters()]


@networks
@pytest.mark.parametrize("recipe", [{}, {"poisson_counts": True, "token_noise": 0.3}])
@pytest.mark.parametrize("padded_loss", [False, True])
def test_with_no_ambiguous_position_it_is_plain_can(network, recipe, padded_loss):
    plain, none, few = load(None), load(0.0), load(0.02)
    batches = zip(*(data.training_loader(0) for data in (plain, none, few)), strict=True)
    exact = next(row for row in batches if not row[2].sets.ambiguous.any())
    expected, same, close = (
        step(build(data, network, padded_loss=padded_loss, **recipe), batch)
        for data, batch in zip((plain, none, few), exact, strict=True)
    )
    torch.testing.assert_close(same, expected, rtol=0, atol=0)
    torch.testing.assert_close(close, expected)  # others of its data have sets


@networks
def test_a_step_is_the_method_written_out(network):
    data = load(0.7)
    module = build(data, network, target_momentum=(0.6, 0.6)).eval()
    batch = next(b for b in data.training_loader(0) if len(b.names) > len(b.labels))
    rows = module.soft_targets.rows
    rows *= torch.rand_like(rows)
    rows /= rows.sum(dim=1, keepdim=True)
    before, ids = rows.clone(), module.vocabulary.id_of

    # The soft targets' rows are the training set's ambiguous positions, in order.
    numbered = [(f.name, at) for f in data.sets["train"] for at in sets_in(f.tokens)]
    index = [n for name in batch.names for n, (of, _) in enumerate(numbered) if of == name]
    places = [(row, at) for row, label in enumerate(batch.labels) for at in sets_in(label)]
    sets = [[*map(ids, candidates_of(batch.labels[row][at]))] for row, at in places]
    fed = batch.tokens.clone()
    for number, place, candidates in zip(index, places, sets, strict=True):
        fed[place] = candidates[before[number].argmax()]

    encoded = module.network.encode(batch.images, batch.mask)
    arguments = (encoded, fed, batch.lengths)
    forced = module.network.force(*(both_ways(*arguments) if network is two_way else arguments))
    ways = list(forced.logits.detach().clone().split(len(fed)))
    for way in ways[1:]:
        for row, length in enumerate(batch.lengths):
            way[row, : length - 1] = way[row, : length - 1].flip(0)

    after, targets = before.clone(), F.one_hot(fed, len(module.vocabulary)).float()
    for number, place, candidates in zip(index, places, sets, strict=True):
        belief = (sum(way[place] for way in ways) / len(ways))[candidates].softmax(0)
        after[number, : len(candidates)] = 0.6 * before[number, : len(candidates)] + 0.4 * belief
        targets[place] = 0
        targets[place][candidates] = after[number, : len(candidates)]
    each = [
        -(targets[row, at] * way[row, at].log_softmax(0)).sum()
        for way in ways
        for row, length in enumerate(batch.lengths)
        for at in range(length)
    ]

    losses = module.losses(batch)
    assert len(places) > 5
    torch.testing.assert_close(module.soft_targets.rows, after)
    torch.testing.assert_close(losses["token_loss"], torch.stack(each).mean())
    counting = counting_loss(encoded.head_counts, targets.sum(dim=1) * module.counted)
    torch.testing.assert_close(losses["counting_loss"], counting)


def test_soft_targets_start_uniform_and_stay_fp32_under_autocast():
    data = load(0.7)
    module = build(data)
    sizes = [len(s.candidates) for f in data.sets["train"] for s in sets_in(f.tokens).values()]
    uniform = torch.tensor([[1 / size] * size + [0] * (4 - size) for size in sizes])
    torch.testing.assert_close(module.soft_targets.rows, uniform)
    with torch.autocast("cpu", torch.bfloat16):
        step(module, next(iter(data.training_loader(0))))
    rows = module.soft_targets.rows
    assert not rows.equal(uniform) and (rows > 0).equal(uniform > 0)
    torch.testing.assert_close(rows.sum(dim=1), torch.ones(len(rows)))


def test_the_baseline_is_plain_can_on_one_fair_guess():
    data = load(1.0, size=300)
    module = build(data, guess=True)
    guesses = module.soft_targets.rows.clone()
    assert (guesses.amax(dim=1) == 1).all()
    sizes = [len(s.candidates) for f in data.sets["train"] for s in sets_in(f.tokens).values()]
    of_three = guesses[torch.tensor(sizes) == 3].mean(dim=0)
    assert of_three.tolist() == pytest.approx([1 / 3, 1 / 3, 1 / 3, 0], abs=0.06)

    batch = next(iter(data.training_loader(0)))
    guessed = replace(batch, tokens=module.fed_tokens(batch), sets=None)
    torch.testing.assert_close(step(module, batch), step(module, guessed))
    assert module.soft_targets.rows.equal(guesses)


@pytest.mark.parametrize("name", ["FeedSample", "FeedMixture", "CountLikeliest", "WithPrototypes"])
def test_the_benchmarks_variants_differ_from_ours_in_their_loss(name):
    data = load(0.7)
    batch = next(iter(data.training_loader(0)))
    # An untrained head overcounts every symbol, and there smooth L1 sees only the targets' sum.
    ours, other = (
        build(data, kind=kind, poisson_counts=True).eval().losses(batch)
        for kind in (FormulaModule, getattr(ambiguity, name))
    )
    assert all(value.isfinite() for value in other.values())
    assert max(abs(value - ours.get(key, 0)) for key, value in other.items()) > 1e-3
