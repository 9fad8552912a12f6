"""Building Lightning's trainer. Each of its arguments is honoured, or refused by name."""

import logging
import os
import re
import signal
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from lightning.pytorch.strategies import DDPStrategy

from hmer_pll.core.arguments import Count, Positive, check_settings
from hmer_pll.core.checkpoint_io import SafeCheckpointIO
from hmer_pll.core.compute.distributed import world_size
from hmer_pll.core.compute.precision import has_fast_bf16
from hmer_pll.core.errors import InputError, require
from hmer_pll.runtime.training.binding import build
from hmer_pll.runtime.training.callbacks.progress import BarOnStandardError

# Lightning's advice on matters that are settled by design here.
_ADVICE = (
    ".*does not have many workers",
    ".*GPU available but not used",
    ".*but have no `val_dataloader`",
    ".*Total length of `list` across ranks is zero",
    ".*is smaller than the logging interval",
    ".*but have no logger configured",
    ".*module.s. in eval mode",
    ".*was called before the ``update`` method",  # in a process for which no batch was left
)
_SEVERAL = ("callbacks", "plugins", "logger")


@dataclass
class _Supported:
    """The trainer's settings of which a run supports fewer values than Lightning does."""

    accelerator: Literal["auto", "cpu", "cuda", "gpu"]
    strategy: Literal["auto", "ddp", "ddp_find_unused_parameters_true"]
    precision: Literal["auto", "32-true", "bf16-mixed", "16-mixed", 32, 16, "bf16"]
    max_epochs: Count  # the schedules need an end
    accumulate_grad_batches: Count
    num_nodes: Count
    limit_train_batches: Positive | None
    enable_checkpointing: Literal[True]
    use_distributed_sampler: Literal[False]  # a plan has each process's share already
    reload_dataloaders_every_n_epochs: Literal[1]


def uses_cuda(settings: Mapping[str, Any]) -> bool:
    return settings.get("accelerator") != "cpu" and torch.cuda.is_available()


def trial_trainer(settings: Mapping[str, Any]) -> Trainer:
    """A trainer that tries the settings and tells the devices, before the data is read."""
    tried = {key: value for key, value in settings.items() if key not in _SEVERAL}
    if tried.get("max_epochs") == "auto":  # only the data can tell
        tried["max_epochs"] = 1
    return build_trainer(tried)


def build_trainer(
    settings: Mapping[str, Any],
    callbacks: Sequence[Callback] = (),
    folder: Path | None = None,
    **defaults: Any,
) -> Trainer:
    """Build a trainer. `callbacks` follow any in the settings, which override `defaults`."""
    _check(settings)
    given = {k: build(v, f"trainer.{k}", save_dir=folder) for k, v in settings.items()}
    given["accelerator"] = "cuda" if uses_cuda(settings) else "cpu"
    if given["precision"] == "auto":
        given["precision"] = "bf16-mixed" if has_fast_bf16(given["accelerator"]) else "32-true"
    given["strategy"] = _ddp(given) if world_size() > 1 else "auto"
    # The environment reads the places that `launch` has settled.
    given["plugins"] = [*_listed(given.get("plugins")), LightningEnvironment(), SafeCheckpointIO()]
    given["callbacks"] = every = [*_listed(given.get("callbacks")), _OwnSigterm(), *callbacks]
    has_bar = any(isinstance(callback, ProgressBar) for callback in every)
    if given.get("enable_progress_bar", True) and not has_bar:
        every.append(BarOnStandardError())
    # Lightning adds a checkpoint callback of its own unless it is told this or given one.
    given["enable_checkpointing"] = any(isinstance(callback, Checkpoint) for callback in every)
    usual: Any = {"logger": False, "enable_model_summary": False, "num_sanity_val_steps": 0}
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    for advice in _ADVICE:
        warnings.filterwarnings("ignore", advice)
    try:
        trainer = Trainer(**usual | {"default_root_dir": folder} | defaults | given)
    except (MisconfigurationException, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"A setting under trainer is wrong: {error}") from error
    _check_processes(trainer)
    return trainer


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _check(settings: Mapping[str, Any]) -> None:
    limited = {k: v for k, v in settings.items() if k in _Supported.__annotations__}
    check_settings(_Supported, limited, "trainer.")
    if settings["accelerator"] not in ("auto", "cpu") and not torch.cuda.is_available():
        raise InputError("PyTorch finds no CUDA device. Use trainer=cpu, or a CUDA build of torch.")
    limit = settings.get("max_time")
    readable = not isinstance(limit, str | int | float) or re.fullmatch(r"(\d+:){3}\d+", str(limit))
    require(bool(readable), "trainer.max_time", limit, "DD:HH:MM:SS, as in 00:01:30:00")
    require(bool(str(limit).strip("0:")), "trainer.max_time", limit, "above 0")
    others = settings.keys() - limited.keys()
    check_settings(Trainer, {key: settings[key] for key in others}, "trainer.")


def _ddp(given: Mapping[str, Any]) -> DDPStrategy:
    # Unless it looks for unused weights, DDP regroups the gradients after its first step. A resumed
    # run then adds them in another order, which shows with three terms or more on an exact device.
    keep_order = given["accelerator"] == "cpu" and world_size() > 2
    return DDPStrategy(
        # It would send every soft target before every step. `Method` shares buffers once an epoch.
        broadcast_buffers=False,
        find_unused_parameters=keep_order or "unused" in given.get("strategy", ""),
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


@contextmanager
def late_refusals() -> Iterator[None]:
    """Make an `InputError` of a setting that Lightning refuses once it sees data or metrics."""
    try:
        yield
    except (MisconfigurationException, RuntimeError, ValueError) as error:
        ours = re.match(r"\s*(Early stopping conditioned|`val_check_interval`)", str(error))
        if not ours and not isinstance(error, MisconfigurationException):
            raise
        raise InputError(f"A setting is wrong: {error}") from error


def describe_hardware(trainer: Trainer) -> str:
    device = trainer.strategy.root_device
    on_gpu = device.type == "cuda"
    name = torch.cuda.get_device_name(device) if on_gpu else "the CPU"
    threads = "" if on_gpu else f" ({torch.get_num_threads()} threads)"
    processes = f" × {world_size()} processes" if world_size() > 1 else ""
    return f"{name}{threads}{processes}, {trainer.precision}"
