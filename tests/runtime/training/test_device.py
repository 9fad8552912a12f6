"""What makes a GPU fast, as far as a CPU can show it."""

from collections import defaultdict

import pytest
import torch
from lightning import Callback, Trainer
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from hmer_pll import train
from hmer_pll.core.compute.precision import true_fp32
from hmer_pll.runtime.training.assembly import assemble
from tests.helpers import METHODS, TINY, TINY_AMBIGUOUS, TINY_PAPI, history
from tests.runtime.cli.test_config import compose

READS = {"item", "tolist", "numpy", "cpu", "__bool__", "__int__", "__float__", "__index__"}
READS |= {"nonzero", "argwhere", "masked_select", "unique", "equal", "bincount"}


def on_device(tensor):
    tensor.on_device = True
    return tensor


class HostReads(TorchFunctionMode, Callback):
    """Follows what would be on the device: weights, buffers, the batch, and all made of them."""

    def __init__(self):
        super().__init__()
        self.step, self.reads = None, defaultdict(list)

    def on_train_batch_start(self, trainer, module, batch, batch_idx):
        self.step = batch_idx + 1
        for tensor in (*module.parameters(), *module.buffers()):
            on_device(tensor)

    def on_train_epoch_end(self, *_):
        self.step = None

    def __torch_function__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        inputs = [x for x in tree_leaves((args, kwargs)) if getattr(x, "on_device", False)]
        name = getattr(func, "__name__", "")
        masks = [x for x in inputs if x.dtype == torch.bool and x is not args[0]]
        if inputs and (name in READS or (name == "__getitem__" and masks)):
            self.reads[self.step].append(name)
        for output in tree_leaves(result) if inputs else ():
            if isinstance(output, torch.Tensor):
                on_device(output)
        return result


def reads_of(*settings):
    run, counter = assemble(compose(*settings)), HostReads()
    transfer = run.data.transfer_batch_to_device

    def moved(batch, *rest):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(torch.Tensor, "to", lambda self, *_, **__: on_device(self.clone()))
            return transfer(batch, *rest)

    run.data.transfer_batch_to_device = moved
    limits = {"max_epochs": 1, "limit_train_batches": 4, "limit_val_batches": 0}
    quiet = {"logger": False, "enable_checkpointing": False, "enable_model_summary": False}
    with counter:
        trainer = Trainer(
            accelerator="cpu", callbacks=counter, log_every_n_steps=3, **limits, **quiet
        )
        trainer.fit(run.method, run.data)
    return {step: names for step, names in counter.reads.items() if step}


SETTINGS = {model: [*TINY_PAPI, f"model={model}"] for model in METHODS}
SETTINGS |= {"can": TINY, "dwap": [*TINY, "model=dwap"], "ambiguous": TINY_AMBIGUOUS}
SETTINGS["two_way"] = [
    "experiment=can_crohme_small",
    "network=formula_two_way",
    "data.batch_size=2",
]


@pytest.mark.parametrize("model", SETTINGS)
def test_only_a_logging_step_reads_from_the_device(data_dir, cifar_dir, model):
    assert reads_of(*SETTINGS[model]) == {3: ["item"]}


@pytest.mark.parametrize("settings", [TINY, TINY_PAPI], ids=["can", "papi"])
def test_compiled_losses_are_the_eager_ones(run, data_dir, cifar_dir, settings):
    torch.compiler.reset()
    counters = torch._dynamo.utils.counters
    counters.clear()
    short = *settings, "trainer.max_epochs=1", "trainer.precision=32-true"
    compiled = "callbacks=compile", "callbacks.compile.backend=eager"
    assert run(train, *short, "run_dir=eager").status == 0
    assert run(train, *short, *compiled, "run_dir=compiled").status == 0
    assert 1 <= counters["stats"]["unique_graphs"] <= 5
    assert history("compiled")[0]["train/loss"] == pytest.approx(history("eager")[0]["train/loss"])


def test_exact_scoring_is_not_tf32(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    convolutions = torch.backends.cudnn.conv
    with true_fp32(torch.device("cpu")):
        assert convolutions.fp32_precision == "ieee"
    assert convolutions.fp32_precision == "tf32"
