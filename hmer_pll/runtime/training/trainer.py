"""Building Lightning's trainer: the device, the precision and the checks on its settings."""

import logging
import os
import re
import signal
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.strategies import DDPStrategy

from hmer_pll.core.distributed import world_size
from hmer_pll.core.errors import InputError, require
from hmer_pll.core.precision import has_fast_bf16
from hmer_pll.runtime.training.binding import check_type

# Lightning's advice on matters that are settled by design here.
_ADVICE = (
    ".*does not have many workers",
    ".*GPU available but not used",
    ".*but have no `val_dataloader`",
    ".*Total length of `list` across ranks is zero",
    ".*It is recommended to use `self.log",  # torchmetrics has summed over the processes
    ".*was called before the ``update`` method",  # in a process for which no batch was left
    ".*`broadcast_buffers` is deprecated",  # torch 2.11 has no other name for it
    ".*Grad strides do not match",  # on an axis of length 1, where they mean nothing
    r".*isinstance\(treespec, LeafSpec\)",
)
_WITH_UNUSED = "ddp_find_unused_parameters_true"
_LIMITS = ("limit_train_batches", "limit_val_batches", "limit_test_batches")


def build_trainer(settings: Mapping[str, Any], callbacks: Sequence[Callback] = ()) -> Trainer:
    _check(settings)
    accelerator, precision = settings["accelerator"], settings["precision"]
    if accelerator == "auto":
        accelerator = "cuda" if torch.cuda.is_available() else "cpu"
    elif accelerator != "cpu" and not torch.cuda.is_available():
        raise InputError("PyTorch finds no CUDA device. Use trainer=cpu, or a CUDA build of torch.")
    if precision == "auto":
        fast = has_fast_bf16("cpu" if accelerator == "cpu" else "cuda")
        precision = "bf16-mixed" if fast else "32-true"

    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    for advice in _ADVICE:
        warnings.filterwarnings("ignore", advice)
    fixed: dict[str, Any] = {
        "logger": False,
        # Lightning adds a checkpoint callback of its own unless it is told this or given ours.
        "enable_checkpointing": any(isinstance(callback, Checkpoint) for callback in callbacks),
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "num_sanity_val_steps": 0,
        "use_distributed_sampler": False,
        "reload_dataloaders_every_n_epochs": 1,
        "plugins": [LightningEnvironment()],  # reads the places that `cluster` has settled
    }
    chosen: dict[str, Any] = {
        "accelerator": accelerator,
        "precision": precision,
        "callbacks": [_OwnSigterm(), *callbacks],
        "strategy": _ddp(settings.get("strategy", "auto"), accelerator)
        if world_size() > 1
        else "auto",
    }
    try:
        trainer = Trainer(**fixed | dict(settings) | chosen)
    except (MisconfigurationException, ValueError, TypeError) as error:
        raise InputError(f"A setting under trainer is wrong: {error}") from error
    known = trainer.precision in ("32-true", "bf16-mixed", "16-mixed")
    require(known, "trainer.precision", precision, "auto, 32-true, bf16-mixed or 16-mixed")
    _check_processes(trainer)
    return trainer


def _ddp(strategy: str, accelerator: str) -> DDPStrategy:
    # Unless it looks for unused weights, DDP regroups the gradients after its first step. A resumed
    # run then adds them in another order, which shows with three terms or more on an exact device.
    keep_order = accelerator == "cpu" and world_size() > 2
    return DDPStrategy(
        # It would send every soft target before every step. `Method` shares buffers once an epoch.
        broadcast_buffers=False,
        find_unused_parameters=keep_order or strategy == _WITH_UNUSED,
    )


def _check_processes(trainer: Trainer) -> None:
    if "LOCAL_WORLD_SIZE" in os.environ:
        devices = int(os.environ["LOCAL_WORLD_SIZE"])
        nodes = world_size() // devices
        if (trainer.num_devices, trainer.num_nodes) != (devices, nodes):
            raise InputError(
                f"The launcher started {devices} × {nodes} processes. Set "
                f"trainer.devices={devices} trainer.num_nodes={nodes}."
            )
    elif trainer.num_nodes > 1:
        raise InputError(
            f"trainer.num_nodes={trainer.num_nodes} needs a process for each device on each "
            "machine. Start them with torchrun, srun or hydra/launcher=submitit_slurm."
        )


class _OwnSigterm(Callback):
    """Takes back SIGTERM. Lightning's handler waits for processes that may never answer."""

    def setup(self, *_: Any, **__: Any) -> None:
        self.handler = signal.getsignal(signal.SIGTERM)

    def _take_back(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if signal.getsignal(signal.SIGTERM) is not self.handler:
            signal.signal(signal.SIGTERM, self.handler)

    on_train_start = on_test_start = _take_back


def _check(settings: Mapping[str, Any]) -> None:
    accelerator = settings["accelerator"]
    known = accelerator in ("auto", "cpu", "cuda", "gpu")
    require(known, "trainer.accelerator", accelerator, "auto, cpu or cuda")
    strategy = settings.get("strategy", "auto")
    known = strategy in ("auto", "ddp", _WITH_UNUSED)
    require(known, "trainer.strategy", strategy, f"auto, ddp or {_WITH_UNUSED}")
    for name in ("max_epochs", "accumulate_grad_batches", "num_nodes"):
        value = settings.get(name, 1)
        require(
            type(value) is int and value > 0, f"trainer.{name}", value, "a whole number above 0"
        )
    for name in _LIMITS:
        check_type(f"trainer.{name}", settings.get(name), float | None)
    limit = settings.get("limit_train_batches")
    require(limit is None or limit > 0, "trainer.limit_train_batches", limit, "above 0")
    limit = settings.get("max_time")
    readable = not isinstance(limit, str | int | float) or re.fullmatch(r"(\d+:){3}\d+", str(limit))
    require(bool(readable), "trainer.max_time", limit, "DD:HH:MM:SS, as in 00:01:30:00")
    require(bool(str(limit).strip("0:")), "trainer.max_time", limit, "above 0")


@contextmanager
def late_refusals() -> Iterator[None]:
    """Lightning can judge some settings only once it has seen the data."""
    try:
        yield
    except MisconfigurationException as error:
        raise InputError(f"A setting under trainer is wrong: {error}") from error


def describe_hardware(trainer: Trainer) -> str:
    device = trainer.strategy.root_device
    on_gpu = device.type == "cuda"
    name = torch.cuda.get_device_name(device) if on_gpu else "the CPU"
    threads = "" if on_gpu else f" ({torch.get_num_threads()} threads)"
    processes = f" × {world_size()} processes" if world_size() > 1 else ""
    return f"{name}{threads}{processes}, {trainer.precision}"
