"""What a user of Lightning and Hydra does with `train`."""

import random
from pathlib import Path

import lightning
import numpy as np
import pytest
import torch
import yaml

from hmer_pll import evaluate, report, train
from hmer_pll.core.checkpoint import load_checkpoint
from hmer_pll.pll.methods.proden import Proden
from hmer_pll.runtime.cli import command
from tests.helpers import TINY_PAPI, assert_same_run, history, results, table, weights
from tests.spies import SPIED, steps_of

pytestmark = pytest.mark.usefixtures("cifar_dir")

PRODEN = *TINY_PAPI, "model=proden"
STOPPING = "_target_:lightning.pytorch.callbacks.EarlyStopping,monitor:train/loss,min_delta:9"


def trained(run, *settings):
    outcome = run(train, *settings)
    assert outcome.status == 0, outcome.err
    return outcome


def stopped_and_resumed(run, monkeypatch, *settings):
    """In the folder `r`, beside the same run left `alone`."""
    settings = *SPIED["papi"], "trainer.max_epochs=4", *settings
    trained(run, *settings, "run_dir=alone")
    with monkeypatch.context() as patch:
        patch.setenv("SPY_FAULT", "stop,3")
        assert run(train, *settings, "run_dir=r").status == 143
    trained(run, "resume=r", "trust=tests")
    assert_same_run("r", "alone")


def last(folder):
    return load_checkpoint(Path(folder, "checkpoints/last.ckpt"))


@pytest.mark.parametrize(
    "stopping",
    [
        [f"+trainer.callbacks=[{{{STOPPING},patience:1}}]"],
        [f"+callbacks.mine={{{STOPPING},patience:1}}"],
        [
            "callbacks=early_stopping",
            *(f"callbacks.early_stopping.{k}=1" for k in ("patience", "min_delta")),
        ],
    ],
)
def test_early_stopping_ends_a_run_for_good(run, stopping):
    sweep = "-m", *PRODEN, *stopping, "trainer.max_epochs=9", "hydra.sweep.dir=s"
    assert "Early stopping ended the run after 2 epochs" in trained(run, *sweep).out
    assert "finished already" in trained(run, *sweep).err
    trained(run, "resume=s/run")
    assert len(history("s/run")) == results("s/run")["epochs"] == 2
    assert run(report, "s").status == 0


def test_several_loggers_and_the_profiler(run):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    both = "logger=[csv,tensorboard]", "logger.every_n_steps=2", "+trainer.profiler=simple"
    assert "run_training_batch" in trained(run, *PRODEN, *both, "run_dir=r").err
    rows, events = table("r/csv/version_0/metrics.csv"), EventAccumulator("r/tensorboard").Reload()
    for name in history("r")[0].keys() - {"epoch"}:
        curve = [row[name] for row in history("r")]
        assert [float(row[name]) for row in rows if row[name]][:2] == curve
        assert [event.value for event in events.Scalars(name)][:2] == pytest.approx(curve)
    assert [event.step for event in events.Scalars("step/loss")] == [1, 3, 5, 7, 9]
    assert sorted(path.name for path in Path().iterdir()) == ["data", "r"]


def test_a_logger_as_the_trainers_argument_and_another_on_a_resume(run):
    csv = "+trainer.logger={_target_:lightning.pytorch.loggers.CSVLogger}"
    trained(run, *PRODEN, csv, "run_dir=a")
    assert any(row["val/accuracy"] for row in table("a/lightning_logs/version_0/metrics.csv"))
    trained(run, *PRODEN, "run_dir=r")
    trained(run, "resume=r", "trainer.max_epochs=3", "logger=csv", "logger.every_n_steps=1")
    steps = [row["step"] for row in table("r/csv/version_0/metrics.csv") if row["step/loss"]]
    assert steps == ["10", "11", "12", "13", "14"]


@pytest.mark.parametrize(
    ("scheduler", "factors"),
    [
        (["scheduler=step", "scheduler.step_size=3"], [1, 1, 1, 0.1]),
        (["scheduler=step", "scheduler.step_size=12", "scheduler.interval=step"], [1, 1, 0.1, 0.1]),
        (["scheduler=plateau", "scheduler.patience=1", "+scheduler.threshold=0.9"], [1, 1, 1, 0.1]),
    ],
)
def test_pytorchs_schedulers_across_a_resume(run, monkeypatch, scheduler, factors):
    stopped_and_resumed(run, monkeypatch, *scheduler, "optimizer.lr=0.01")
    assert [row["learning_rate"] / 0.01 for row in history("r")] == pytest.approx(factors)


class Habits(Proden):
    def __init__(self, spec, network):
        super().__init__(spec, network)
        self.register_buffer("mask", torch.tensor([0, -torch.inf]))
        self.register_buffer("at_start", torch.zeros(()))

    def start(self, candidates):
        super().start(candidates)
        self.at_start.fill_(self.network.classifier.weight.sum().item())

    def configure_optimizers(self):
        optimizer = torch.optim.SGD(self.parameters(), lr=0.5)
        return [optimizer], [torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)]


def test_own_optimizers_an_infinite_buffer_and_a_start_from_a_runs_folder(run):
    own = *PRODEN, "model=cc", f"model._target_={__name__}.Habits"
    trained(run, *own, "run_dir=a")
    assert [row["learning_rate"] for row in history("a")] == [0.5, 0.25]
    assert weights("a")["mask"].tolist() == [0, -torch.inf]
    trained(run, *own, "init_from=a", "run_dir=b")
    assert weights("b")["at_start"] == weights("a", "best")["network.classifier.weight"].sum()


class Dice(lightning.Callback):
    def __init__(self):
        self.throws = []

    def on_train_batch_start(self, *_):
        self.throws.append((random.random(), float(np.random.rand())))

    def state_dict(self):
        return {"throws": self.throws}

    def load_state_dict(self, state):
        self.throws = state["throws"]


def test_a_callbacks_state_its_randomness_and_the_step_survive_a_resume(run, monkeypatch):
    stopped_and_resumed(run, monkeypatch, f"+callbacks.dice._target_={__name__}.Dice")
    throws = last("r")["callbacks"]["Dice"]["throws"]
    assert throws == last("alone")["callbacks"]["Dice"]["throws"]
    assert len(set(throws)) == last("r")["global_step"] == 20


def test_a_state_that_could_not_be_opened_is_refused_at_once(run, monkeypatch):
    monkeypatch.setattr(Dice, "state_dict", lambda _: {"throws": np.zeros(1)})
    outcome = run(train, *PRODEN, f"+callbacks.dice._target_={__name__}.Dice")
    outcome.assert_refused("numpy", "plain values")


def test_the_average_of_the_weights_is_saved_resumed_and_scored(run, monkeypatch):
    averaged = "callbacks=[ema,model_checkpoint]", "callbacks.ema.decay=0.7", "select_on=last"
    stopped_and_resumed(run, monkeypatch, *averaged)
    name = "network.classifier.weight"
    assert weights("r", "best")[name].equal(last("r")["state_dict"][name])
    assert not weights("r", "best")[name].equal(last("r")["current_model_state"][name])
    assert run(evaluate, "checkpoint=r", "trust=tests", "run_dir=e").status == 0
    assert results("e")["metrics"]["test/accuracy"] == history("r")[-1]["test/accuracy"]
    assert len(list(Path("r/checkpoints/model_checkpoint").iterdir())) == 4


def test_overfit_batches_repeats_the_same_ones(run):
    trained(run, *SPIED["papi"], "+trainer.overfit_batches=2")
    names = [step["names"] for step in steps_of(0)]
    assert names[:2] == names[2:] and len(names) == 4 and names[0] != names[1]


def test_max_steps_counts_over_a_resume(run):
    trained(run, *PRODEN, "trainer.max_epochs=3", "run_dir=alone")
    trained(run, *PRODEN, "trainer.max_epochs=3", "+trainer.max_steps=5", "run_dir=r")
    trained(run, "resume=r", "trainer.max_steps=7")
    assert (last("r")["global_step"], results("r")["whole_epochs"]) == (7, 1)
    run(train, "resume=r").assert_refused("7 steps", "trainer.max_steps")
    trained(run, "resume=r", "trainer.max_steps=99")
    assert_same_run("r", "alone")


def test_other_arguments_of_the_trainer_are_honoured(run):
    trained(run, *PRODEN, "+trainer.fast_dev_run=true", "run_dir=r")
    assert [row["train_images"] for row in history("r")] == [32]
    others = "num_sanity_val_steps=1", "val_check_interval=2", "enable_progress_bar=false"
    trained(run, *PRODEN, *(f"+trainer.{setting}" for setting in others), "run_dir=s")
    assert results("s")["metrics"]["val/count"] == 40


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("+trainer.enable_checkpointing=false", "trainer.enable_checkpointing is False"),
        ("+trainer.use_distributed_sampler=true", "trainer.use_distributed_sampler is True"),
        ("+trainer.profiler=simpel", "profiler"),
        ("+trainer.val_check_interval=99", "val_check_interval"),
        (f"+callbacks.mine={{{STOPPING},patiense:1}}", "Did you mean patience?"),
        (f"+callbacks.mine={{{STOPPING},monitor:val/loss}}", "`val/covering_rate`"),
        ("+recipe.muon_lrr=1", "Did you mean muon_lr?"),
        ("+scheduler.interval=week", "interval"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(run, setting, words):
    run(train, *PRODEN, setting).assert_refused(words)


def test_train_returns_the_optimized_metric_and_takes_an_agents_arguments(run):
    agents = "--optimized_metric=val/approximated_accuracy", "--model.mixup=None", "--run_dir=r"
    returned = []
    command.run(lambda typed: returned.append(train.main(typed)), [*TINY_PAPI, *agents])
    assert returned == [results("r")["metrics"]["val/approximated_accuracy"]]
    assert yaml.safe_load(Path("r/config.yaml").read_bytes())["model"]["mixup"] is None
    outcome = run(train, *PRODEN, "optimized_metric=val/acuracy")
    assert (outcome.status, "Did you mean val/accuracy?" in outcome.err) == (2, True)


def test_an_optuna_search_prints_its_best_value(run):
    search = "-m", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=3", "hydra.sweep.dir=s"
    Path("own/search").mkdir(parents=True)
    sweeper = "{direction: maximize, params: {optimizer.lr: 'interval(0.001,0.1)'}}"
    Path("own/search/lr.yaml").write_text(f"# @package _global_\nhydra: {{sweeper: {sweeper}}}")
    outcome = trained(run, *PRODEN, *search, "+search=lr", "--config-dir", "own")
    scores = [results(job)["metrics"]["val/covering_rate"] for job in Path("s").glob("optimizer*")]
    assert len(scores) == 3
    assert f"Best value: {max(scores)}" in outcome.out


def test_two_sweeps_of_one_second_have_a_folder_each(run):
    for _ in range(3):  # refused before any training, so they follow each other closely
        run(train, "-m", *PRODEN, "seed=-1")
    assert len(list(Path("outputs/papi_cifar10_small").iterdir())) == 3
