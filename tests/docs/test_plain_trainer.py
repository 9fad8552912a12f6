"""The models with a `lightning.Trainer` of the user's, and no Hydra."""

import runpy
from functools import partial
from pathlib import Path

import lightning
import pytest
import torch
from lightning.pytorch.callbacks import EMAWeightAveraging, LearningRateMonitor, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from torch.utils.data import DistributedSampler

import hmer_pll
from hmer_pll.core.checkpoint import load_checkpoint
from hmer_pll.core.checkpoint_io import SafeCheckpointIO
from hmer_pll.core.data.datamodule import Mode
from hmer_pll.core.data.seen import TRAINED, packed, unpacked
from hmer_pll.core.errors import InputError
from hmer_pll.core.parts import register
from hmer_pll.core.schedules import Linear
from hmer_pll.hmer.data.augmentation import Augmentation
from hmer_pll.hmer.data.drawn import DrawnFormulas
from hmer_pll.hmer.module import FormulaModule
from hmer_pll.pll.data.drawn import DrawnLetters
from hmer_pll.pll.methods.papi import PaPi
from hmer_pll.pll.methods.proden import Proden
from hmer_pll.pll.models.network import ImageNetwork
from hmer_pll.pll.models.plain import PlainEncoder
from hmer_pll.pll.module import PartialLabelMethod
from tests import pages
from tests.helpers import STORED, same_weights, table, tiny_network

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

NETWORK = partial(ImageNetwork, encoder=partial(PlainEncoder, widths=(4, 8), depth=1))


def trainer(**settings):
    quiet = dict.fromkeys(("logger", "enable_progress_bar", "enable_model_summary"), False)
    return lightning.Trainer(accelerator="cpu", **quiet | settings)


def letters(kind=PaPi, network=NETWORK):
    torch.manual_seed(0)
    data = DrawnLetters(train_size=50, test_size=8, batch_size=10, val_fraction=0.2)
    data.load()
    return kind(data.spec, network), data


def formulas():
    torch.manual_seed(0)
    views = Augmentation(rotation=5, paste=0.5)
    data = DrawnFormulas(train_size=24, test_size=2, batch_size=4, scale=0.4, augmentation=views)
    data.load()
    return FormulaModule(data.spec, tiny_network, token_noise=0.3, max_tokens=4), data


class Seen(lightning.Callback):
    def __init__(self):
        self.epochs = {}

    def on_train_batch_start(self, trainer, module, batch, batch_idx):
        self.epochs.setdefault(trainer.current_epoch, []).extend(batch.names)


@pytest.mark.parametrize("script", ["classifier.py", "reader.py"])
def test_the_docs_script(script):
    pages.write_files("extending.md")
    made = runpy.run_path(script)
    first, resumed = (table(f"logs/lightning_logs/version_{n}/metrics.csv") for n in range(2))
    rates = [float(row["learning_rate"]) for row in first + resumed if row["learning_rate"]]
    assert rates == [0.01, 0.005, 0.0025]
    assert made["trainer"].current_epoch == 3
    assert made["predictor"].calibrated
    answers = {name: answer for batch in made["batches"] for name, answer in batch.items()}
    made["trainer"].test(made["model"], made["data"], verbose=False)
    assert [answers] == [made["model"].predictions[name] for name in made["data"].test_sets]
    assert "hydra" not in Path(script).read_text()


@pytest.mark.parametrize("make", [letters, formulas])
def test_each_epoch_has_every_sample_in_an_order_of_its_own(make):
    model, data = make()
    trainer(max_epochs=3, callbacks=[seen := Seen()]).fit(model, data)
    assert len({tuple(names) for names in seen.epochs.values()}) == 3
    assert [len(set(names)) for names in seen.epochs.values()] == [data.sizes["train"]] * 3


def test_a_loader_follows_set_epoch_and_is_not_divided_again():
    loader = letters()[1].train_dataloader()
    first = [batch.names for batch in loader]
    loader.sampler.set_epoch(1)
    assert [batch.names for batch in loader] != first
    assert isinstance(loader.sampler, DistributedSampler)


@pytest.mark.parametrize("make", [letters, formulas])
def test_a_resume_within_an_epoch_or_at_its_end_is_exact(make):
    alone, data = make()
    by_step = ModelCheckpoint("c", "step", every_n_train_steps=6, save_top_k=-1)
    by_epoch = ModelCheckpoint("c", "{epoch}", save_top_k=-1)
    (first := trainer(max_epochs=2, callbacks=[by_step, by_epoch])).fit(alone, data)
    for name in ("step", "epoch=0"):
        model, data = make()
        torch.manual_seed(5)
        (again := trainer(max_epochs=2)).fit(model, data, ckpt_path=f"c/{name}.ckpt")
        assert same_weights(model.state_dict(), alone.state_dict())
        assert again.global_step == first.global_step
        assert again.callback_metrics["train/loss"] == first.callback_metrics["train/loss"]


def test_a_schedule_stretches_over_max_steps_and_is_monitored_on_time():
    model, data = letters()
    model.make_optimizer, model.make_scheduler = partial(torch.optim.SGD, lr=1), Linear
    monitored = {"callbacks": [LearningRateMonitor("step")], "logger": CSVLogger("l", "", "")}
    trainer(max_steps=8, log_every_n_steps=1, **monitored).fit(model, data)
    for name in ("lr-SGD", "step/learning_rate"):
        rates = [float(row[name]) for row in table("l/metrics.csv") if row[name]]
        assert rates == [1 - step / 8 for step in range(8)]


def test_averaging_leaves_the_tables_of_tokens_alone():
    model, data = formulas()
    ids = model.counted_ids.clone()
    trainer(max_epochs=1, callbacks=[EMAWeightAveraging(decay=0.9)]).fit(model, data)
    assert model.counted_ids.equal(ids)


def test_a_loaded_model_keeps_its_soft_targets_and_refuses_other_data():
    model, data = letters()
    (first := trainer(max_epochs=1)).fit(model, data)
    first.save_checkpoint("m.ckpt")
    loaded = PartialLabelMethod.load_from_checkpoint("m.ckpt", temperature=2.0)
    assert (type(loaded), loaded.temperature) == (PaPi, 2.0)
    trainer(max_epochs=0).fit(loaded, data)
    assert loaded.soft_targets.rows.equal(model.soft_targets.rows)
    assert len(loaded.reports["training_labels.csv"]) == 50
    with pytest.raises(InputError, match="train_size differs"):
        trainer(max_epochs=1).fit(loaded, DrawnLetters(train_size=30, test_size=8))
    with pytest.raises(InputError, match=r"fit\(model, data\)"):
        trainer(max_epochs=1).fit(loaded, data.train_dataloader())


class Mine(Proden):
    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, **keywords)


def test_a_class_of_the_users_and_an_argument_that_cannot_be_stored():
    model, data = letters(Mine, lambda classes: NETWORK(classes))
    (first := trainer(max_epochs=1)).fit(model, data)
    first.save_checkpoint("m.ckpt")
    with pytest.raises(InputError, match="network was a lambda"):
        Mine.load_from_checkpoint("m.ckpt")
    loaded = Mine.load_from_checkpoint("m.ckpt", network=NETWORK)
    assert same_weights(loaded.state_dict(), model.state_dict())
    with pytest.raises(InputError, match="trust=tests"):
        hmer_pll.load("m.ckpt")


def test_a_registered_class_needs_no_trust():
    model, data = letters(register("mine")(type("Registered", (Proden,), {})))
    (first := trainer(max_epochs=1)).fit(model, data)
    first.save_checkpoint("m.ckpt")
    assert load_checkpoint(Path("m.ckpt"))["method"]["name"] == "mine"
    assert hmer_pll.load("m.ckpt").calibrated


def test_format_1_opens_in_lightnings_ways():
    last = STORED / "papi" / "checkpoints" / "last.ckpt"
    model = PaPi.load_from_checkpoint(last)
    data = DrawnLetters(test_size=10)
    data.load(model.spec, Mode.EVALUATION)
    (answers,) = trainer(plugins=[SafeCheckpointIO()]).predict(model, data, ckpt_path=last)
    assert answers.keys() == set(data.sets["test"].names)


def test_an_argument_out_of_range_is_refused_in_python_too():
    with pytest.raises(InputError, match="temperature is 0"):
        PaPi(letters()[1].spec, NETWORK, temperature=0)
    with pytest.raises(InputError, match="batch_size is 0"):
        DrawnLetters(batch_size=0)


def test_a_model_remembers_its_samples_and_is_not_validated_on_them():
    model, data = letters()
    (first := trainer(max_steps=1, enable_checkpointing=False)).fit(model, data)
    first.save_checkpoint("m.ckpt")
    model = PaPi.load_from_checkpoint("m.ckpt")
    assert unpacked(model.provenance.seen) == data.seen() and len(data.seen()) == 50
    model, other = formulas()
    model.provenance.seen = packed(dict.fromkeys(other.seen(), TRAINED), {})
    with pytest.raises(InputError, match="trained on some of the validation samples"):
        trainer(max_steps=1, enable_checkpointing=False).fit(model, other)
