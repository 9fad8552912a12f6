"""What is wrong with the input ends with status 2, the cause and the remedy, and leaves no run."""

import subprocess
import sys
from pathlib import Path

import pytest

from hmer_pll import train
from tests.helpers import TINY, TINY_PAPI


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("experiment=can_demmo", ["no experiment named can_demmo", "Did you mean can_demo?"]),
        ("model=cann", ["no model named cann", "can, can_guess, cavl"]),
        ("trainer.max_epoch=3", ["trainer.max_epoch", "Did you mean trainer.max_epochs?"]),
        ("trianer.max_epochs=3", ["Did you mean trainer?"]),
        ("optimiser=adamw", ["Did you mean optimizer?"]),
        ("+data.bach_size=3", ["data.bach_size", "Did you mean batch_size?"]),
        ("+trainer.bogus=1", ["bogus"]),
        ("partial_rate=0.5", ["partial_rate has no effect"]),
        ("candidate_sets=uniform", ["candidate_sets=uniform is for partial labels"]),
        ("augmentation=weak", ["augmentation=weak is for partial labels"]),
        ("seed 3", ["KEY=VALUE"]),
        ("seed=-1", ["seed is -1"]),
        ("seed=1,2", ["multirun"]),
        ("data_dir=", ["no path"]),
        ("select_on=best", ["'val', 'last' or 'test'"]),
        ("data.batch_size=eight", ["data.batch_size is 'eight'", "a valid integer"]),
        ("data.batch_size=0", ["data.batch_size is 0"]),
        ("data.val_fraction=10", ["data.val_fraction is 10"]),
        ("data.val_fraction=0", ["select_on=last"]),
        ("data.skip_invalid=no", ["data.skip_invalid is 'no'", "boolean"]),
        ("data.encoding=utf9", ["names no encoding"]),
        ("data.root=nowhere", ["data.root=", "train_images.pkl"]),
        ("optimizer.lr=fast", ["optimizer.lr is 'fast'"]),
        ("optimizer.lr=-1", ["optimizer.lr is -1"]),
        ("network.counting.kernels=[2]", ["odd sizes"]),
        ("network.counting.kernels=3", ["kernels is 3", "array"]),
        ("network.decoder.hidden=-4", ["under model, network, optimizer"]),
        ("network.decoder._target_=my.Decoder", ["Cannot import", "my.Decoder"]),
        ("augmentation.rotation=90", ["rotation is 90", "less than or equal to 45"]),
        ("trainer.max_epochs=0", ["trainer.max_epochs is 0"]),
        ("trainer.max_time=10", ["DD:HH:MM:SS"]),
        ("trainer.limit_val_batches=0", ["select_on=last"]),
        ("trainer.precision=17", ["17"]),
        ("trainer.num_nodes=2", ["torchrun"]),
        ("+trainer.strategy=fsdp", ["trainer.strategy is 'fsdp'"]),
        ("init_from=nowhere.ckpt", ["Cannot read", "nowhere.ckpt"]),
        ("run_dir=data/crohme/words_dict.txt", ["Cannot make the folder"]),
    ],
)
def test_a_wrong_setting(run, data_dir, setting, words):
    run(train, *TINY, setting).assert_refused(*words)
    assert not Path("outputs").exists()


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("partial_rate=1.5", "partial_rate is 1.5; it should be less than or equal to 1"),
        ("partial_rate=-0.1", "partial_rate is -0.1"),
        ("partial_rate=50%", "partial_rate is '50%'"),
        ("partial_rate=null", "Set partial_rate to a number"),
        ("partial_rate=nan", "partial_rate is nan"),
        ("augmentation=handwriting", "is for formulas"),
        ("candidate_sets=hierarchical", "need coarse classes"),
        ("candidate_sets=instance_dependent", "candidate_sets.classifier="),
        ("model.target_momentum=[0.5]", "at least 2 items"),
        ("model.temperature=0", "model.temperature is 0"),
        ("data.train_size=0", "data.train_size is 0"),
        ("data_dir=data/cifar-10-batches-py", "holds the data itself"),
        ("data_dir=elsewhere", "cifar-10-python.tar.gz"),
    ],
)
def test_a_wrong_setting_for_partial_labels(run, cifar_dir, setting, words):
    run(train, *TINY_PAPI, setting).assert_refused(words)
    assert not Path("outputs").exists()


def test_a_checkpoint_of_the_other_half(run, cifar_dir, data_dir, finished):
    formulas = finished / "checkpoints" / "best.ckpt"
    run(train, *TINY_PAPI, f"init_from={formulas}").assert_refused("this data's classes")
    sets = "candidate_sets=instance_dependent", f"candidate_sets.classifier={formulas}"
    run(train, *TINY_PAPI, *sets).assert_refused("not a classifier")
    assert run(train, *TINY_PAPI, "run_dir=r").status == 0
    run(train, *TINY, "init_from=r/checkpoints/best.ckpt").assert_refused("formula reader")


def test_a_limit_that_leaves_no_batch(run, data_dir):
    run(train, *TINY, "trainer.limit_train_batches=0.001").assert_refused("limit_train_batches")


def test_no_data_and_no_network(run, server):
    outcome = run(train, "experiment=can_crohme", f"data.url={server.url}/data.zip")
    outcome.assert_refused(
        "Cannot download", f"put it at {Path('data/crohme/data.zip').absolute()}"
    )


def test_a_label_with_no_image(run, data_dir):
    with (data_dir / "crohme" / "train_labels.txt").open("a") as labels:
        labels.write("ghost\t1 + 1\n")
    run(train, *TINY).assert_refused("train_labels.txt, line 42", "ghost", "data.skip_invalid=true")


def test_a_cut_off_pickle_as_the_shell_sees_it(data_dir):
    images = data_dir / "crohme" / "train_images.pkl"
    images.write_bytes(images.read_bytes()[:5000])
    command = [sys.executable, "-m", "hmer_pll.train", *TINY]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout) == (2, "")
    (message,) = done.stderr.splitlines()
    assert "train_images.pkl is cut off" in message
    assert "download it again" in message
