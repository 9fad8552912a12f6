"""Methods that tell what each process did, or fail on request, in whichever process they run."""

import hashlib
import json
import os
import signal
from pathlib import Path

import torch

from hmer_pll.core.compute.distributed import rank, world_size
from hmer_pll.hmer.module import FormulaModule
from hmer_pll.pll.methods.lws import LeveragedWeighted
from hmer_pll.pll.methods.papi import PaPi
from hmer_pll.pll.methods.pico import PiCO
from hmer_pll.runtime.cli.signals import Terminated
from tests.helpers import TINY, TINY_AMBIGUOUS, TINY_PAPI


class Spy:
    """SPY_FAULT=KIND,EPOCH strikes the last process in that epoch's second step."""

    def losses(self, batch):
        losses = super().losses(batch)
        kind, _, epoch = os.environ.get("SPY_FAULT", "").partition(",")
        steps = self.trainer.fit_loop.epoch_loop.batch_idx
        if (epoch, steps, rank()) != (str(self.current_epoch + 1), 1, world_size() - 1):
            return losses
        Path("struck.json").write_text(json.dumps(batch.names))
        if kind == "stop":
            raise Terminated
        if kind == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if kind == "memory":
            torch.empty(2**60, dtype=torch.uint8)
        if kind == "bug":
            raise KeyError("a bug")
        return {"loss": losses["loss"] * torch.nan}

    def on_train_batch_end(self, outputs, batch, batch_idx):
        # Batch norm's statistics are each process's own until the epoch ends.
        shared = [value for name, value in self.state_dict().items() if ".running_" not in name]
        digest = hashlib.sha256(b"".join(value.numpy().tobytes() for value in shared)).hexdigest()
        step = {"epoch": self.current_epoch + 1, "names": batch.names, "state": digest}
        with Path(f"steps_{rank()}.jsonl").open("a") as steps:
            print(json.dumps(step), file=steps)


class Reader(Spy, FormulaModule):
    pass


class Classifier(Spy, PaPi):
    pass


class Contrastive(Spy, PiCO):
    pass


class Baseline(Spy, LeveragedWeighted):
    pass


SPIED = {
    "can": [*TINY, f"model._target_={__name__}.Reader"],
    "ambiguous": [*TINY_AMBIGUOUS, f"model._target_={__name__}.Reader"],
    "papi": [*TINY_PAPI, f"model._target_={__name__}.Classifier"],
    "pico": [
        *TINY_PAPI,
        "model=pico",
        "model.queue_length=50",
        f"model._target_={__name__}.Contrastive",
    ],
    "lws": [*TINY_PAPI, "model=lws", f"model._target_={__name__}.Baseline"],
}


def steps_of(process):
    return [json.loads(line) for line in Path(f"steps_{process}.jsonl").read_text().splitlines()]
