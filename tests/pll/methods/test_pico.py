"""Against the official code (hbzju/PiCO at ad687bb)."""

import numpy as np
import pytest
import torch

from hmer_pll.pll.methods.pico import KeyQueue, PiCO
from hmer_pll.pll.methods.prototypical import Output
from tests.helpers import GOLDEN

golden = {name: torch.from_numpy(array) for name, array in np.load(GOLDEN / "pico.npz").items()}


def step(pico, batch, given):
    pico.embed = lambda _: Output(given["logits"], given["query"])
    pico.keys = lambda _: given["key"]
    pico.momentum = lambda: None if given["warming_up"] else given["target_momentum"].item()
    return pico.losses(batch)


@pytest.mark.parametrize("autocast", [False, True])
def test_five_steps_of_the_official_code(build, batch_of, autocast):
    candidates, queue = golden["candidates"].bool(), golden["queue_at_start"]
    settings = {"projection_size": queue.shape[1], "queue_length": 16, "prototype_momentum": 0.9}
    pico = build(PiCO, candidates, **settings)
    pico.queue.keys.copy_(queue)
    for number in range(5):
        given = {name: values[number].clone() for name, values in golden.items()}
        graded = [given[name].requires_grad_() for name in ("logits", "query")]
        with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
            losses = step(pico, batch_of(candidates, given["index"]), given)
        losses["loss"].backward()
        found = {
            "loss_classification": losses["classification_loss"],
            "loss_contrast": losses["contrast_loss"],
            "targets_after": pico.soft_targets.rows,
            "prototypes_after": pico.prototypes.vectors,
            "grad_logits": graded[0].grad,
            "grad_query": graded[1].grad,
        }
        torch.testing.assert_close(found, {name: given[name] for name in found}, atol=1e-5, rtol=0)


def test_the_key_network_follows_and_gets_no_gradient(build, batch_of):
    candidates = torch.ones(6, 3, dtype=torch.bool)
    pico = build(PiCO, candidates, key_momentum=0.75, queue_length=8)
    key, query = pico.key_network[1][0].weight, pico.projector[0].weight
    before = key.clone()
    query.data += 1
    pico.losses(batch_of(candidates))["loss"].backward()
    torch.testing.assert_close(key, before + 0.25)
    assert key.grad is None


def test_the_queue_keeps_the_latest_keys_whatever_the_batch():
    queue = KeyQueue(5, 1)
    for rows in torch.arange(13).split([3, 3, 7]):
        queue.push(rows[:, None].float(), rows)
    assert queue.labels.tolist() == queue.keys.flatten().tolist() == [8, 9, 10, 11, 12]
