"""Each against its formula, written out for one image at a time, over three steps."""

import numpy as np
import pytest
import torch

from hmer_pll.pll.methods.bce import WeightedBce
from hmer_pll.pll.methods.cavl import Cavl
from hmer_pll.pll.methods.cc import ClassifierConsistent
from hmer_pll.pll.methods.lws import LeveragedWeighted
from hmer_pll.pll.methods.papi import PaPi
from hmer_pll.pll.methods.pico import PiCO
from hmer_pll.pll.methods.proden import Proden
from hmer_pll.pll.methods.supervised import Supervised

CANDIDATES = (
    torch.tensor([[1, 1, 0, 0], [0, 0, 1, 0], [1, 1, 1, 1], [0, 1, 1, 1], [1, 0, 0, 1]]) > 0
)
LABELS = torch.tensor([1, 2, 0, 3, 3])


def softmax(o):
    return np.exp(o) / np.exp(o).sum()


def sigmoid(o):
    return 1 / (1 + np.exp(-o))


def within(values, chosen):
    return values * chosen / (values * chosen).sum() if chosen.any() else 0 * values


# Each: (logits, set, weights, label) -> the loss, and the next weights.
def supervised(o, s, w, y):
    return -np.log(softmax(o)[y]), w


def proden(o, s, w, y):
    return -(w * s * np.log(softmax(o))).sum(), within(softmax(o), s)


def cc(o, s, w, y):
    return -np.log(softmax(o)[s].sum()), w


def cavl(o, s, w, y):
    best = max(np.flatnonzero(s), key=lambda j: o[j] * abs(1 - o[j]))
    return -(w * s * np.log(softmax(o))).sum(), np.eye(len(o))[best]


def lws(o, s, w, y, beta=1.0):
    loss = (w * sigmoid(-o))[s].sum() + beta * (w * sigmoid(o))[~s].sum()
    return loss, within(softmax(o), s) + within(softmax(o), ~s)


def bce(o, s, w, y):
    loss = -(w * np.log(sigmoid(o)))[s].sum() - (w * np.log(1 - sigmoid(o)))[~s].sum()
    return loss, lws(o, s, w, y)[1]


@pytest.mark.parametrize(
    ("cls", "settings", "formula"),
    [
        (Supervised, {}, supervised),
        (Proden, {}, proden),
        (ClassifierConsistent, {}, cc),
        (Cavl, {}, cavl),
        (LeveragedWeighted, {}, lws),
        (LeveragedWeighted, {"leverage": 2.0}, lambda *given: lws(*given, beta=2.0)),
        (WeightedBce, {}, bce),
    ],
)
def test_the_formula(build, batch_of, cls, settings, formula):
    method = build(cls, CANDIDATES, **settings)
    sets = CANDIDATES.numpy()
    weights = [within(np.ones(4), s) + within(np.ones(4), ~s) for s in sets]
    for index in map(torch.tensor, ([3, 0, 2, 1], [4, 2, 0, 3], [0, 1, 2, 3, 4])):
        logits = 2 * torch.randn(len(index), 4)
        method.forward = lambda _, logits=logits: logits
        loss = method.losses(batch_of(CANDIDATES, index, LABELS[index]))["loss"]
        expected = []
        for o, row in zip(logits.double().numpy(), index.tolist(), strict=True):
            own, weights[row] = formula(o, sets[row], weights[row], LABELS[row])
            expected.append(own)
        assert loss.item() == pytest.approx(np.mean(expected), rel=1e-5)


@pytest.mark.parametrize(
    "cls", [PaPi, Supervised, Proden, ClassifierConsistent, Cavl, LeveragedWeighted, WeightedBce]
)
@pytest.mark.parametrize("autocast", [False, True])
def test_confident_logits_give_no_nan(build, batch_of, cls, autocast):
    method = build(cls, CANDIDATES)
    method.network.classifier.bias.data = torch.tensor([1e4, -1e4, -2e4, -1e4])
    for _ in range(2):
        with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
            loss = method.losses(batch_of(CANDIDATES, labels=LABELS))["loss"]
        loss.backward()
    assert loss.isfinite()
    assert all(parameter.grad.isfinite().all() for parameter in method.network.parameters())
    rows = method.soft_targets.rows
    torch.testing.assert_close(rows.sum(dim=1), torch.ones(5))
    assert not rows[~CANDIDATES].any()


@pytest.mark.parametrize("method", [ClassifierConsistent, Proden, PaPi, PiCO])
def test_with_votes_a_loss_is_never_negative_and_is_0_at_its_best(build, batch_of, method):
    votes = torch.tensor([[3.0, 0, 0], [1, 2, 0], [0, 1, 4]]) * torch.tensor(8.0).log()
    model, batch = build(method, votes), batch_of(votes)
    assert min(model.losses(batch).values()) >= 0
    sure = 50 * torch.eye(3)
    model.network.register_forward_hook(lambda _, __, output: (sure, output[1]))
    model.soft_targets.rows.copy_(sure.softmax(dim=1))
    losses = model.losses(batch)
    assert losses.get("classification_loss", losses["loss"]).item() == pytest.approx(0, abs=1e-4)
