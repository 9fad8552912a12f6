"""BTTR and CoMER, against the values of Green-Wood/CoMER at ee15cdb."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

import hmer_pll
from hmer_pll import export, train
from hmer_pll.hmer.data.batch import FormulaBatch, padded_ids
from hmer_pll.hmer.data.vocabulary import SOS
from hmer_pll.hmer.models.densenet import DenseNet
from hmer_pll.hmer.models.network import FormulaNetwork, mirrored
from hmer_pll.hmer.models.padding import pad_together
from hmer_pll.hmer.models.transformer import TransformerDecoder
from hmer_pll.hmer.module import FormulaModule
from hmer_pll.hmer.official import our_name
from tests.helpers import GOLDEN, SHRUNK, assert_same_run, drawn, history, official_weights

VALUES = np.load(GOLDEN / "comer.npz")
# The official ids in our order. Its `pad`, which we never write, stands last as one more symbol.
ORDER = [2, 1, *range(3, 113), 0]
RENAMES = {
    r"^encoder\.model\.norm1": "encoder.stem_norm",
    r"^encoder\.model\.post_norm": "encoder.final_norm",
    r"^encoder\.feature_proj": "decoder.cells",
    r"^encoder\.norm": "decoder.cell_norm",
    r"^decoder\.norm": "decoder.input_norm",
    r"^decoder\.proj": "decoder.output",
    r"\.model\.": ".",
    r"word_embed\.0": "embedding",
    r"word_embed\.1": "embedding_norm",
    r"arm\.proj": "refine.project",
    r"arm\.post_norm\.bn": "refine.norm",
    r"arm\.": "refine.",
    r"self_attn\.in_proj_": "own.",
    r"self_attn\.out_proj": "from_own",
    r"multihead_attn\.in_proj_": "memory.",
    r"multihead_attn\.out_proj": "from_memory",
    r"linear1": "expand",
    r"linear2": "reduce",
    r"norm(\d)": lambda found: f"norms.{int(found[1]) - 1}",
}
SMALL = {"width": 16, "heads": 2, "feedforward": 16, "refinement_channels": 4}
TINY = [s for s in SHRUNK if not s.startswith("network.decoder")]
TINY += ["experiment=can_crohme_small", *(f"model.decoder.{k}={v}" for k, v in SMALL.items())]


@pytest.fixture(scope="module")
def weights():
    found = {}
    for name, tensor in official_weights("comer").items():
        for pattern, replacement in RENAMES.items():
            name = re.sub(pattern, replacement, name)
        if ".memory." in (name := our_name(name)):
            found[name.replace("memory", "query")], tensor = tensor[:256], tensor[256:]
        tensor = tensor.flatten(1) if name.endswith(("cells.weight", "project.weight")) else tensor
        found[name] = tensor[ORDER] if tensor.shape[:1] == (113,) else tensor
    return found | {"decoder.padding": found["decoder.embedding.weight"][-1]}


def official(model, weights):
    spec = {"vocabulary": ["eos", "sos", *map(str, ORDER[2:])], "scale": 1.0, "ink": 1}
    network = partial(FormulaNetwork, encoder=partial(DenseNet, dropout=0, outer_norms=True))
    refinement = {"comer": "both", "bttr": "none"}[model]
    decoder = partial(TransformerDecoder, dropout=0, refinement=refinement)
    module = FormulaModule(spec, network, counting=False, decoder=decoder)
    kept = {k: v for k, v in weights.items() if model == "comer" or "refine" not in k}
    module.network.load_state_dict(kept)
    return module


def in_official_form(module, rows, dtype):
    """The logits, as (direction, image, step, official id) in writing order, and the loss."""
    images = [torch.tensor(VALUES[f"image{row}"] / 255, dtype=dtype)[None] for row in rows]
    labels = [tuple(map(str, VALUES[f"tokens{row}"])) for row in rows]
    ids = padded_ids(labels, module.vocabulary)
    batch = FormulaBatch("train", [], labels, *pad_together(images), *ids)
    forced = module.force(module.network.encode(batch.images, batch.mask), *ids)
    backwards = mirrored(forced.logits[1], batch.lengths)[..., [1, 0, *range(2, 113)]]
    logits = torch.stack([forced.logits[0], backwards])[..., np.argsort(ORDER)]
    return logits, module.losses_from(forced, batch)["loss"]


@pytest.mark.parametrize(("model", "parameters"), [("comer", 6_389_041), ("bttr", 6_375_937)])
@torch.no_grad()
def test_the_official_values(weights, model, parameters):
    module = official(model, weights).eval()
    padding = 256  # its embedding is there twice, since `pad` is a symbol here
    assert sum(each.numel() for each in module.parameters()) == parameters + padding
    for row in (0, 1):
        image = torch.tensor(VALUES[f"image{row}"] / 255, dtype=torch.float32)[None, None]
        features = module.network.encoder(image)[0, ::12]
        np.testing.assert_allclose(features, VALUES[f"features{row}"], atol=1e-3)
        logits, loss = in_official_form(module, [row], torch.float32)
        np.testing.assert_allclose(logits[:, 0], VALUES[f"{model}_logits{row}"], atol=1e-3)
        np.testing.assert_allclose(loss, VALUES[f"{model}_loss{row}"], atol=1e-3)
    logits, loss = in_official_form(module.double().train(), [0, 1], torch.float64)
    np.testing.assert_allclose(logits, VALUES[f"{model}_batch_logits"], atol=1e-3)
    np.testing.assert_allclose(loss, VALUES[f"{model}_batch_loss"], atol=1e-3)


def small_case(refinement, dropout=0.0):
    torch.manual_seed(0)
    decoder = TransformerDecoder(5, 9, True, True, dropout=dropout, refinement=refinement, **SMALL)
    mask = torch.ones(3, 4, 6, dtype=torch.bool)
    mask[1, 3:], mask[2, :, 4:] = False, False
    fed = torch.randint(2, 9, (3, 7))
    fed[:, 0] = SOS
    fed[2] += decoder.backwards
    inputs = torch.randn(3, 5, 4, 6).double(), mask, torch.rand(3, 9).double()
    return decoder.double(), inputs, fed, torch.tensor([7, 4, 6])


@pytest.mark.parametrize("refinement", ["both", "cross", "self", "none"])
@torch.no_grad()
def test_writing_step_by_step_equals_teacher_forcing(refinement):
    decoder, inputs, fed, lengths = small_case(refinement)
    logits, attention = decoder.eval()(*inputs, fed, lengths)
    state, rows = decoder.start(*inputs), torch.arange(3)
    for step in range(7):
        running = lengths[rows] > step
        before, rows = state.select(running), rows[running]
        found, state = decoder.step(fed[rows, step], before)
        torch.testing.assert_close(found, logits[rows, step])
        torch.testing.assert_close(
            state.coverage - before.coverage, attention[rows, step].flatten(1)
        )
    assert not attention[1, :, 3:].any() and not attention[1, 4:].any()


def test_nothing_is_detached_from_the_gradient():
    decoder, (features, *others), fed, lengths = small_case("both")
    logits = lambda features: decoder(features, *others, fed, lengths)[0]  # noqa: E731
    assert torch.autograd.gradcheck(logits, features.requires_grad_(), fast_mode=True)


def test_the_coverage_sums_maps_after_dropout():
    decoder, inputs, fed, lengths = small_case("both", dropout=0.5)
    coverages = []
    decoder.refine.register_forward_pre_hook(lambda _, given: coverages.append(given[0]))
    decoder(*inputs, fed, lengths)
    first, second = coverages[0][0, :, 0], coverages[0][0, :, 1]
    assert len(coverages) == 2 and not first.any()
    assert 0.3 < (second == 0).double().mean() < 0.7


def test_with_counting_it_trains_resumes_calibrates_and_exports(run, data_dir):
    settings = *TINY, "model=comer", "model.counting=true", "model.decoder.layers=2"
    constant = "scheduler=step", "select_on=last"
    assert run(train, *settings, *constant, "run_dir=alone").status == 0
    assert run(train, *settings, *constant, "trainer.max_epochs=1", "run_dir=r").status == 0
    assert run(train, "resume=r", "trainer.max_epochs=2").status == 0
    assert_same_run("r", "alone")
    assert history("r")[0]["train/counting_loss"] > 0

    outcome = run(export, "--checkpoint", "r", "--out", "out")
    assert outcome.status == 0, outcome.err
    readers = [hmer_pll.load(Path(name)).reader for name in ("r", "out")]
    for formula in drawn(2):
        original, exported = (r.rescore(formula.pixels, [[2, 3, 4, 5]])[0] for r in readers)
        assert exported.log_probabilities == pytest.approx(original.log_probabilities, abs=1e-4)
        assert np.allclose(exported.symbols, original.symbols, atol=0.01)
        first, second = (r.read([formula.pixels])[0].ids for r in readers)
        assert first == second


def test_the_papers_recipe_measures_every_second_epoch(run, data_dir):
    small = [s for s in TINY if not s.startswith(("network", "experiment"))]
    small += [f"network.encoder.{s}" for s in ("layers=1", "stem=4", "bottleneck=4", "growth=4")]
    outcome = run(train, "experiment=bttr_crohme", *small, "trainer.max_epochs=3", "run_dir=r")
    assert outcome.status == 0, outcome.err
    assert ["val/exprate" in row for row in history("r")] == [False, True, False]


def test_a_setting_of_the_replaced_decoder_is_refused(run):
    outcome = run(train, *TINY, "model=bttr", "network.decoder.hidden=8")
    outcome.assert_refused("network.decoder.hidden has no effect", "model.decoder")
