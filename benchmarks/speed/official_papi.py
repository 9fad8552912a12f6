"""The sides of AlphaXia/PaPi: the clone's own dataset, model, loss and training loop."""

import io
import logging
import os
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import torch
from torch.utils.data import DataLoader

from benchmarks.speed.contest import Machine, Round, Turn

_BATCH_SIZE = 256


def _loader(work: Round) -> DataLoader[Any]:
    pixels, candidates, labels = (torch.stack(column) for column in zip(*work.samples, strict=True))
    dataset = import_module("utils.cifar10").CIFAR10_Partialize
    return DataLoader(dataset(pixels.numpy(), candidates.float(), labels.float()), _BATCH_SIZE)


class Views:
    def __init__(self, clone: Path, machine: Machine) -> None:
        sys.path.insert(0, str(clone))
        self.machine = machine

    def __call__(self, work: Round) -> Turn:
        loader, started = _loader(work), self.machine.clock()
        return Turn(sum(len(batch[0]) for batch in loader), self.machine.clock() - started)


def _main_module(clone: Path) -> Any:
    """Import the official main.py, which parses arguments, opens a log and wants a logger."""
    sys.path.insert(0, str(clone))
    sys.modules["tensorboard_logger"] = ModuleType("tensorboard_logger")
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        chdir(folder),
        mock.patch.object(sys, "argv", ["main.py"]),
        mock.patch.dict(os.environ),
    ):
        Path("result").mkdir()
        main = import_module("main")
    logging.disable()
    return main


class Training:
    def __init__(self, clone: Path, machine: Machine) -> None:
        self.main, self.machine = _main_module(clone), machine
        if machine.device == "cpu":
            torch.Tensor.cuda = lambda self, *_, **__: self  # type: ignore[method-assign]
        torch.backends.cudnn.benchmark = True
        backend = "nccl" if machine.device == "cuda" else "gloo"
        store = torch.distributed.HashStore()  # type: ignore[attr-defined]
        torch.distributed.init_process_group(backend, store=store, rank=0, world_size=1)
        self.model = self.main.PaPi(self.main.args, self.main.PaPiNet).to(machine.device)
        self.optimizer = torch.optim.SGD(self.model.parameters(), 0.05, 0.9, weight_decay=1e-3)

    def __call__(self, work: Round) -> Turn:
        loader, settings = _loader(work), self.main.args
        candidates = torch.stack([sample[1] for sample in work.samples]).to(self.machine.device)
        loss = self.main.PaPiLoss(candidates / candidates.sum(dim=1, keepdim=True))
        loss.set_alpha(0, settings)
        divergence = torch.nn.KLDivLoss(reduction="batchmean")
        with redirect_stdout(io.StringIO()):
            started = self.machine.clock()
            self.main.train(loader, self.model, loss, self.optimizer, 0, settings, divergence)
        return Turn(len(work.samples), self.machine.clock() - started)
