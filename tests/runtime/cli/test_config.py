import inspect
import pkgutil
import re
from dataclasses import fields

import numpy as np
import pytest

from hmer_pll.core.errors import InputError
from hmer_pll.core.parts import describe, named_class
from hmer_pll.hmer.data.crohme import Crohme
from hmer_pll.pll.methods.papi import PaPi
from hmer_pll.runtime.cli.config import choices, run_with_hydra
from hmer_pll.runtime.cli.overrides import CONF
from hmer_pll.runtime.training.assembly import assemble
from hmer_pll.runtime.training.binding import bind
from tests.helpers import METHODS
from tests.strokes import write_strokes


def compose(*arguments):
    configs = []
    run_with_hydra(configs.append, "train", arguments)
    return configs[0]


@pytest.mark.parametrize("experiment", [e for e in choices("experiment") if "reader_" not in e])
def test_every_experiment_builds(data_dir, cifar_dir, experiment):
    settings = [f"experiment={experiment}", "data.val_fraction=0.3"]
    write_strokes(data_dir)
    if experiment.endswith("instance_dependent"):
        settings.append("candidate_sets=uniform")
    if experiment.startswith("pll"):  # tests/pll trains them
        assert bind(compose(*settings)["data"], "data").keywords["val_fraction"] == 0.3
        return
    if experiment.endswith(("custom", "hme100k", "fmnist", "svhn", "imagenet")):  # tested apart
        settings += ["data=crohme"] if "can" in experiment else ["data=cifar10", "partial_rate=0.5"]
    config = compose(*settings)
    assert config["model"]["_target_"].endswith(type(assemble(config).method).__name__)


@pytest.mark.parametrize("model", choices("model"))
def test_a_model_builds_on_its_own_half_and_is_refused_on_the_other(data_dir, cifar_dir, model):
    readers = ["can", "can_guess", "dwap", "bttr", "comer"]
    halves = {"papi_cifar10_small": METHODS, "can_crohme_small": readers}
    for experiment, own in halves.items():
        config = compose(f"experiment={experiment}", "data.val_fraction=0.3", f"model={model}")
        if model in own:
            assert config["model"]["_target_"].endswith(type(assemble(config).method).__name__)
        else:
            with pytest.raises(InputError, match=f"model={model} (is for|does not go with)"):
                assemble(config)


def test_a_recipe_reaches_only_the_method_that_asks_for_it():
    paper, small = (compose(f"experiment=papi_cifar10{end}") for end in ("", "_small"))
    defaults = inspect.signature(PaPi).parameters
    for key, value in bind(paper["model"], "model").keywords.items():
        assert np.array_equal(value, defaults[key].default)  # the class's defaults are the paper's
    assert small["model"]["alignment_warmup"] == small["recipe"]["alignment_warmup"]
    assert not bind(compose("experiment=papi_cifar10_small", "model=cc")["model"], "model").keywords


@pytest.mark.parametrize("group", ["data", "model", "network"])
def test_a_checkpoint_can_name_each_of_our_classes(group):
    texts = "".join(path.read_text("utf-8") for path in (CONF / group).glob("*.yaml"))
    for target in re.findall(r"_target_: (\S+)", texts):
        cls = pkgutil.resolve_name(target)
        assert named_class(describe(cls)["name"]) is cls


@pytest.mark.parametrize(
    ("group", "choice"),
    [
        (group, choice)
        for group in ("network", "augmentation", "optimizer", "scheduler")
        for choice in choices(group)
    ],
)
def test_a_choice_is_the_same_on_every_experiment(group, choice):
    asked_for = "++recipe.muon_lr=0.005", "++recipe.counting_kernel=3"
    demo, paper = (
        compose(f"experiment={e}", f"{group}={choice}", *asked_for)
        for e in ("can_demo", "can_crohme")
    )
    assert demo[group] == paper[group]
    bind({k: v for k, v in demo[group].items() if k not in ("interval", "monitor")}, group)


def test_the_papers_network_and_the_datas_defaults():
    config = compose("experiment=can_crohme")
    network = bind(config["network"], "network")(111)
    assert sum(parameter.numel() for parameter in network.parameters()) == 16_838_280
    groups = ("augmentation", "candidate_sets")
    defaults = {f.name: f.default for f in fields(Crohme) if f.name not in groups}
    assert bind(config["data"], "data").keywords == defaults


@pytest.mark.parametrize(
    "path",
    [
        *(
            "/data/公式",
            r"C:\Users\José",
            "scans (1)",
            "[a],{b}",
            "a=b",
            'it\'s "x"',
            "2024",
            "true",
        ),
        *("${seed}", r"a\${b", "$x", "~nobody-here", " spaced ", "a\\", "#1*?", "1e3", r"a\'b"),
    ],
)
def test_a_path_is_taken_as_typed(path):
    config = compose("experiment=can_demo", f"data_dir={path}", f"data.root={path}")
    assert config["data_dir"] == config["data"]["data_dir"] == config["data"]["root"] == path


def test_a_tilde_is_the_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    assert compose("experiment=can_demo", "run_dir=~/x")["run_dir"] == str(tmp_path / "x")


def test_text_that_hydra_cannot_parse_is_taken_as_typed():
    assert (
        compose("experiment=can_demo", "logger.project=公式 (1)")["logger"]["project"] == "公式 (1)"
    )
