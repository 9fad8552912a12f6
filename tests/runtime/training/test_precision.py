"""Every model in mixed precision. Select those that need a GPU with `-m cuda`."""

import pytest
import torch
from lightning.pytorch.plugins import MixedPrecision
from lightning.pytorch.trainer.connectors.accelerator_connector import _AcceleratorConnector

from hmer_pll import evaluate, train
from hmer_pll.core.checkpoint import load_checkpoint
from tests.helpers import (
    METHODS,
    TINY,
    TINY_AMBIGUOUS,
    TINY_PAPI,
    assert_same_run,
    history,
    results,
    weights,
)
from tests.spies import SPIED

MODELS = {"can": TINY, "dwap": TINY} | dict.fromkeys(METHODS, TINY_PAPI)
MODELS["ambiguous"] = TINY_AMBIGUOUS
GPUS = torch.cuda.device_count()


@pytest.mark.cuda
@pytest.mark.skipif(GPUS == 0, reason="needs a CUDA device")
@pytest.mark.parametrize("precision", ["32-true", "16-mixed", "bf16-mixed"])
@pytest.mark.parametrize("model", MODELS)
def test_it_trains_resumes_and_scores_on_a_gpu(run, data_dir, cifar_dir, model, precision):
    choice = "can" if model == "ambiguous" else model
    settings = *MODELS[model], f"model={choice}", f"trainer.precision={precision}"
    assert run(train, *settings, "trainer=gpu", "run_dir=r").status == 0
    before = weights("r")
    assert run(train, "resume=r", "trainer.max_epochs=4").status == 0
    after = weights("r")
    assert (results("r")["precision"], len(history("r"))) == (precision, 4)
    assert any(not before[name].equal(after[name]) for name in after if name.endswith("weight"))
    assert {value.dtype for value in after.values()} == {torch.float32, torch.int64}
    assert run(evaluate, "checkpoint=r/checkpoints/best.ckpt", "trainer=cpu").status == 0


@pytest.mark.cuda
@pytest.mark.skipif(GPUS < 2, reason="needs two CUDA devices")
@pytest.mark.parametrize("model", ["can", "papi"])
def test_two_gpus_score_as_one(run, data_dir, cifar_dir, model):
    assert run(train, *MODELS[model], "trainer=ddp", "trainer.devices=2", "run_dir=r").status == 0
    assert run(evaluate, "checkpoint=r/checkpoints/best.ckpt", "run_dir=e").status == 0
    metrics = results("e")["metrics"]
    assert {name: results("r")["metrics"][name] for name in metrics} == pytest.approx(metrics)


@pytest.mark.parametrize("model", ["can", "papi"])
def test_a_resume_keeps_the_loss_scale(run, data_dir, cifar_dir, monkeypatch, model):
    """Lightning offers fp16 on a GPU only. PyTorch has it on a CPU too."""

    def half(_):
        scaler = torch.amp.GradScaler("cpu", init_scale=4.0, growth_interval=3)
        return MixedPrecision("16-mixed", "cpu", scaler)

    monkeypatch.setattr(_AcceleratorConnector, "_check_and_init_precision", half)
    assert run(train, *SPIED[model], "run_dir=alone").status == 0
    with monkeypatch.context() as patch:
        patch.setenv("SPY_FAULT", "stop,2")
        assert run(train, *SPIED[model], "run_dir=r").status == 143
    assert run(train, "resume=r", "trust=tests").status == 0
    assert_same_run("r", "alone")
    alone, resumed = (
        load_checkpoint(data_dir.parent / name / "checkpoints/last.ckpt")["MixedPrecision"]
        for name in ("alone", "r")
    )
    assert alone == resumed
    assert resumed["scale"] > 4
