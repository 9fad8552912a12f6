from dataclasses import fields

import pytest

from hmer_pll.core.errors import InputError
from hmer_pll.core.schedules import Cosine
from hmer_pll.hmer.data.crohme import Crohme
from hmer_pll.pll.data.views import View
from hmer_pll.runtime.cli.config import choices, run_with_hydra
from hmer_pll.runtime.training.assembly import assemble
from hmer_pll.runtime.training.binding import bind
from hmer_pll.runtime.training.trainer import build_trainer
from tests.helpers import METHODS


def compose(*arguments):
    configs = []
    run_with_hydra(configs.append, "train", arguments)
    return configs[0]


@pytest.mark.parametrize("experiment", [e for e in choices("experiment") if "reader" not in e])
def test_a_model_builds_on_its_own_half_and_is_refused_on_the_other(
    data_dir, cifar_dir, experiment
):
    own = METHODS if experiment.startswith("papi") else ["can", "can_guess", "dwap"]
    settings = [f"experiment={experiment}", "data.val_fraction=0.3"]
    if experiment.endswith("instance_dependent"):
        settings.append("candidate_sets=uniform")
    if experiment.endswith(("custom", "hme100k")):  # their own data is tested apart
        settings += ["data=crohme"] if "can" in own else ["data=cifar10", "partial_rate=0.5"]
    for model in choices("model"):
        config = compose(*settings, f"model={model}")
        if model in own:
            method = assemble(config).method
            assert config["model"]["_target_"].endswith(type(method).__name__)
        else:
            with pytest.raises(InputError, match=f"model={model} (is for|does not go with)"):
                assemble(config)


@pytest.mark.parametrize(
    ("experiment", "lr", "epochs", "temperature", "mixup", "sets"),
    [
        ("papi_cifar10", 0.05, 500, 0.3, 8, "Uniform"),
        ("papi_cifar100", 0.1, 500, 0.3, 8, "Uniform"),
        ("papi_cifar100_hierarchical", 0.1, 500, 0.3, 8, "Hierarchical"),
        ("papi_cifar100_instance_dependent", 0.1, 200, 1, 5, "InstanceDependent"),
    ],
)
def test_papis_recipes(experiment, lr, epochs, temperature, mixup, sets):
    config = compose(f"experiment={experiment}")
    sgd = {"lr": lr, "momentum": 0.9, "weight_decay": 1e-3}
    assert config["optimizer"] == {"_target_": "torch.optim.SGD", **sgd}
    assert (config["trainer"]["max_epochs"], config["data"]["batch_size"]) == (epochs, 256)
    assert bind(config["scheduler"], "scheduler")() == Cosine(floor=1e-3, per_epoch=True)
    assert bind(config["model"], "model").keywords == {
        **{"projection_size": 128, "temperature": temperature, "mixup": mixup},
        **{"alignment_weight": 1, "alignment_warmup": 10},
        **{"target_momentum": [0.95, 0.8], "prototype_momentum": [0.9, 0.5]},
    }
    views = bind(config["augmentation"], "augmentation")()
    assert (views.weak, views.strong) == (View(), View(autoaugment=True, cutout=16))
    assert config["candidate_sets"]["_target_"].endswith(sets)
    assert config["data"]["_target_"].lower().endswith(experiment.split("_")[1])


@pytest.mark.parametrize(
    ("group", "choice"),
    [
        (group, choice)
        for group in ("network", "augmentation", "optimizer", "scheduler", "logger")
        for choice in choices(group)
    ],
)
def test_a_choice_is_the_same_on_every_experiment(group, choice):
    demo, paper = (
        compose(f"experiment={e}", f"{group}={choice}") for e in ("can_demo", "can_crohme")
    )
    assert demo[group] == paper[group]
    assert bind(demo[group], group).func.__name__ in demo[group]["_target_"]


@pytest.mark.parametrize(("experiment", "model"), [("can_crohme", "can"), ("dwap_crohme", "dwap")])
def test_the_papers_recipe(experiment, model):
    config = compose(f"experiment={experiment}")
    assert config["names"]["model"] == model
    adadelta = {"lr": 1, "rho": 0.9, "eps": 1e-6, "weight_decay": 1e-4}
    assert config["optimizer"] == {"_target_": "torch.optim.Adadelta", **adadelta}
    assert config["scheduler"]["_target_"].endswith("Cosine")
    assert config["scheduler"]["warmup_epochs"] == 1
    trainer = build_trainer(config["trainer"])
    assert (trainer.max_epochs, trainer.gradient_clip_val) == (240, 100)
    assert (config["data"]["batch_size"], config["data"]["scale"]) == (8, 1)
    assert not bind(config["augmentation"], "augmentation").keywords
    assert config["model"]["token_noise"] == 0
    assert config["model"]["position"] == (model == "can")


def test_the_papers_network_and_the_datas_defaults():
    config = compose("experiment=can_crohme", "data.num_workers=0")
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
