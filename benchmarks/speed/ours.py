"""Our sides: an experiment as `train` and `evaluate` run it, on a round's batches."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from lightning import Trainer

from benchmarks.speed.contest import Machine, Round, Turn
from hmer_pll.core.checkpoint import load_checkpoint, restore_method
from hmer_pll.core.data.datamodule import ExperimentData, Mode
from hmer_pll.core.data.loader import PlannedLoader
from hmer_pll.hmer.module import FormulaModule
from hmer_pll.pll.module import PartialLabelMethod
from hmer_pll.runtime.cli.config import Config, run_with_hydra
from hmer_pll.runtime.cli.process_settings import tune_process
from hmer_pll.runtime.training.assembly import assemble, build_data
from hmer_pll.runtime.training.trainer import build_trainer

TEST_SET = "test_2014"
_PRECISIONS = {"fp32": "32-true", "bf16": "bf16-mixed"}
_OFFICIAL_TOKEN_LIMIT = 200


def compose(settings: Sequence[str]) -> Config:
    configs: list[Config] = []
    run_with_hydra(configs.append, "train", [*settings, "data.num_workers=0"])
    return configs[0]


def _trainer(config: Config, precision: str, machine: Machine) -> Trainer:
    chosen = {"accelerator": machine.device, "precision": _PRECISIONS[precision]}
    return build_trainer(config["trainer"] | chosen | {"max_epochs": 1, "limit_val_batches": 0})


def _part(data: ExperimentData, whole: PlannedLoader[Any], work: Round) -> PlannedLoader[Any]:
    plan = list(whole.sampler)
    return data.loader(whole.batches, [plan[place] for place in work.batches])


class Training:
    def __init__(self, config: Config, precision: str, machine: Machine) -> None:
        tune_process()
        self.assembly, self.precision, self.machine = assemble(config), precision, machine
        self.config, data, method = config, self.assembly.data, self.assembly.method
        each_step = method.configure_callbacks()[:-2]  # no round ends with a calibration
        method.data_callback().start(data, method)
        method.configure_callbacks = lambda: each_step  # type: ignore[method-assign]
        self.epoch = data.training_loader(0)
        # One optimiser for all rounds, as in one run.
        method.configure_optimizers = cache(method.configure_optimizers)  # type: ignore[method-assign]

    def __call__(self, work: Round) -> Turn:
        data, method = self.assembly.data, self.assembly.method
        trainer = _trainer(self.config, self.precision, self.machine)
        loader = _part(data, self.epoch, work)
        data.train_dataloader = lambda: loader  # type: ignore[method-assign]
        started = self.machine.clock()
        trainer.fit(method, datamodule=data)
        return Turn(len(work.samples), self.machine.clock() - started)


class Views:
    """Times the making of both views, as far as the network's input."""

    def __init__(self, config: Config, machine: Machine) -> None:
        tune_process()
        self.assembly, self.machine = assemble(config), machine
        self.assembly.method.data_callback().start(self.assembly.data, self.assembly.method)
        self.epoch = self.assembly.data.training_loader(0)

    def __call__(self, work: Round) -> Turn:
        data, method = self.assembly.data, self.assembly.method
        assert isinstance(method, PartialLabelMethod)
        started = self.machine.clock()
        for loaded in _part(data, self.epoch, work):
            batch = data.on_after_batch_transfer(loaded, 0)
            method.normalise(batch.weak)
            method.normalise(batch.strong)
        return Turn(len(work.samples), self.machine.clock() - started)


class Reading:
    def __init__(self, config: Config, source: Path, precision: str, machine: Machine) -> None:
        tune_process()
        checkpoint = load_checkpoint(source)
        self.method = restore_method(checkpoint, source)
        assert isinstance(self.method, FormulaModule)
        self.method.exact, self.method.max_tokens = precision == "fp32", _OFFICIAL_TOKEN_LIMIT
        self.data = build_data(config)
        self.data.load(checkpoint["spec"], Mode.EVALUATION)
        self.trainer, self.machine = _trainer(config, precision, machine), machine

    def __call__(self, work: Round) -> Turn:
        loader = _part(self.data, self.data.evaluation_loader(TEST_SET), work)
        started = self.machine.clock()
        self.trainer.test(self.method, loader, verbose=False)
        readings = self.method.predictions[TEST_SET]
        return Turn(len(readings), self.machine.clock() - started, readings)
