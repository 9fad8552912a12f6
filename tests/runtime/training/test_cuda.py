"""What goes wrong on CUDA, forced on a machine that has none."""

import sys
from contextlib import nullcontext
from copy import deepcopy
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from lightning import Trainer
from lightning.pytorch.accelerators import CUDAAccelerator
from lightning.pytorch.callbacks import EMAWeightAveraging
from lightning.pytorch.strategies import ddp
from torch._dispatch.python import enable_python_dispatcher
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.nn.modules.module import register_module_forward_pre_hook
from torch.utils._pytree import tree_leaves

import hmer_pll
from hmer_pll.core.compute.devices import loading_device
from hmer_pll.pll.methods.proden import Proden
from hmer_pll.runtime.runs.run_folder import RunFolder
from hmer_pll.runtime.training import run as life
from hmer_pll.runtime.training import trainer
from hmer_pll.runtime.training.assembly import assemble
from tests.helpers import METHODS, ROOT, STORED, TINY, TINY_AMBIGUOUS, TINY_PAPI
from tests.hmer.models.test_transformer import TINY as TINY_TRANSFORMER
from tests.runtime.cli.test_config import compose
from tests.strokes import TINY_READER, write_strokes

CUDA = torch.device("cuda:0")
SETTINGS = {model: [*TINY_PAPI, f"model={model}"] for model in METHODS}
SETTINGS |= {model: [*TINY_TRANSFORMER, f"model={model}"] for model in ("bttr", "comer")}
SETTINGS |= {model: [*TINY, f"model={model}"] for model in ("can", "dwap")}
SETTINGS |= {"ambiguous": TINY_AMBIGUOUS, "can_guess": [*TINY_AMBIGUOUS, "model=can_guess"]}
SETTINGS |= {"pointer": TINY_READER}


class PretendedGpu(FakeTensorMode):
    """Tensors on CUDA have a shape and a type, and no values. Those on the CPU are real."""

    def __init__(self):
        super().__init__(allow_non_fake_inputs=True)

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        given = tree_leaves((args, kwargs))
        if any(isinstance(x, FakeTensor) or getattr(x, "type", None) == "cuda" for x in given):
            return super().__torch_dispatch__(func, types, args, kwargs or {})
        return func(*args, **kwargs or {})


def started(model):
    run = assemble(compose(*SETTINGS[model], "data.batch_size=2"))
    run.method.data_callback().start(run.data, run.method)
    return run.method, run.data, next(iter(run.data.training_loader(0)))


def losses_on(device, method, data, batch, precision):
    batch = data.on_after_batch_transfer(data.transfer_batch_to_device(batch, device, 0), 0)
    with precision, pytest.MonkeyPatch.context() as patch:
        # CoMER counts the cells that are no padding, for which it needs values: let all count.
        patch.setattr(
            torch.Tensor, "nonzero", lambda mask: torch.arange(len(mask)).to(mask.device)[:, None]
        )
        return method.to(device).losses(batch)


def losses_under_autocast(method, data, batch):
    """The forward pass on CUDA. Autograd would ask the driver for a stream, so it is off."""
    method = deepcopy(method)
    with pytest.MonkeyPatch.context() as patch, torch.no_grad(), PretendedGpu():
        patch.setattr(torch.__future__, "_overwrite_module_params_on_conversion", True)
        patch.setattr(torch.cuda.amp.common, "amp_definitely_not_available", lambda: False)
        patch.setattr(torch.nn.GRU, "flatten_parameters", lambda _: None)
        has_gru = any(isinstance(part, torch.nn.GRU) for part in method.modules())
        with enable_python_dispatcher() if has_gru else nullcontext():  # it runs without cuDNN
            return losses_on(CUDA, method, data, batch, torch.autocast("cuda", torch.half))


def gradients_on_meta(method, data, batch):
    """The backward pass on a device that is not the CPU, and that has no autocast."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
        patch.setattr(torch, "is_autocast_enabled", lambda *_: False)
        losses_on(torch.device("meta"), method, data, batch, nullcontext())["loss"].backward()
    return [weight.grad for weight in method.parameters() if weight.requires_grad]


def test_every_model_is_tried():
    assert {path.stem for path in (ROOT / "conf/model").iterdir()} <= SETTINGS.keys()


@pytest.mark.parametrize("model", SETTINGS)
def test_a_step_stays_on_its_device_and_its_loss_in_fp32(data_dir, cifar_dir, model):
    if model == "pointer":
        write_strokes(data_dir)
    method, data, batch = started(model)
    for loss in losses_under_autocast(method, data, batch).values():
        assert (loss.device, loss.dtype) == (CUDA, torch.float32)
    assert all(gradient.is_meta for gradient in gradients_on_meta(method, data, batch))


@pytest.mark.parametrize(
    ("planted", "cause"),
    [
        (lambda logits: logits * torch.ones(10), "device"),
        (lambda logits: F.binary_cross_entropy(logits.sigmoid(), logits), "unsafe to autocast"),
    ],
)
def test_a_planted_fault_shows(cifar_dir, monkeypatch, planted, cause):
    monkeypatch.setattr(Proden, "losses", lambda self, b: {"loss": planted(self(b.weak)).sum()})
    step = started("proden")
    with pytest.raises(RuntimeError, match=cause):
        losses_under_autocast(*step)
    if cause == "device":
        with pytest.raises(RuntimeError, match=cause):
            gradients_on_meta(*step)


def test_fused_sgd_survives_a_first_step_that_overflows(cifar_dir, monkeypatch):
    method = started("cc")[0]
    plain = deepcopy(method)
    monkeypatch.setattr(torch, "empty_like", partial(torch.full_like, fill_value=torch.nan))
    for model, fused in ((method, True), (plain, False)):
        model.optimise_with(partial(torch.optim.SGD, lr=0.1, momentum=0.9, fused=fused), None)
        optimizer, scaler = model.configure_optimizers(), torch.amp.GradScaler("cpu")
        for factor in (torch.inf, 1, 1):
            optimizer.zero_grad()
            scaler.scale(factor * sum(w.square().sum() for w in model.parameters())).backward()
            scaler.step(optimizer)
            scaler.update()
    torch.testing.assert_close(list(method.parameters()), list(plain.parameters()))


@pytest.mark.parametrize(("named", "expected"), [(None, "meta"), ("cpu", "cpu")])
def test_an_average_follows_the_weights_to_their_device(cifar_dir, named, expected):
    method, average = started("cc")[0], EMAWeightAveraging(device=named)
    method.trainer = Trainer(accelerator="cpu", callbacks=average, logger=False)
    average.setup(method.trainer, method, "fit")  # which Lightning calls before the move
    method.to("meta").on_fit_start()
    assert {weight.device.type for weight in average._average_model.parameters()} == {expected}


def test_each_process_loads_on_its_own_device(monkeypatch):
    monkeypatch.setattr(CUDAAccelerator, "is_available", lambda *_: True)
    monkeypatch.setattr(CUDAAccelerator, "parse_devices", lambda *_: [0, 1])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(trainer, "world_size", lambda: 2)
    monkeypatch.setenv("LOCAL_RANK", "1")
    for noted in (ddp.rank_zero_only, ddp.utils_rank_zero_only):  # or later tests would log nothing
        monkeypatch.setattr(noted, "rank", 0)
    monkeypatch.setattr(life, "assemble", lambda *_: sys.exit(str(loading_device())))
    config = compose(*TINY_PAPI, "trainer=ddp", "trainer.devices=2", "trainer.precision=32-true")
    with pytest.raises(SystemExit, match="cuda:1"):
        life.life_cycle(config, RunFolder(Path("r")))


@pytest.mark.parametrize("checkpoint", [None, STORED / "can", STORED / "papi"])
def test_a_predictor_uses_no_tf32(monkeypatch, checkpoint):
    predictor, convolutions, seen = hmer_pll.load(checkpoint), torch.backends.cudnn.conv, set()
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    with register_module_forward_pre_hook(lambda *_: seen.add(convolutions.fp32_precision)):
        list(predictor.each([np.pad(np.full((30, 4), 255, np.uint8), 20)]))
    assert (seen, convolutions.fp32_precision) == ({"ieee"}, "tf32")
