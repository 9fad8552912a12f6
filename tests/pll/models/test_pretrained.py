"""timm's smallest network stands in for a pretrained one, with seeded weights as its download."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import timm
import torch
from PIL import Image

import hmer_pll
from hmer_pll import evaluate, export, train
from hmer_pll.core.compute import devices
from hmer_pll.pll.models.timm import FrozenEncoder
from tests.helpers import OWN_IMAGES, results, same_weights, weights

NAME = "test_resnet.r160_in1k"
FROZEN = "experiment=pll_pretrained", f"encoder.name={NAME}", "recipe.image_size=32", "logger=none"
FROZEN += ("trainer=cpu", "trainer.max_epochs=2", "partial_rate=0.2", "data.images=images")


@pytest.fixture
def hub(monkeypatch):
    create, hub = timm.create_model, SimpleNamespace(seed=0, reachable=True)

    def create_model(name, pretrained, **settings):
        if not pretrained:
            return create(name, **settings)
        if not hub.reachable:
            raise OSError("no network")
        with torch.random.fork_rng():
            torch.manual_seed(hub.seed)
            return create(name, **settings)

    monkeypatch.setattr(timm, "create_model", create_model)
    return hub


def test_only_what_changed_is_encoded_again(run, hub, class_folders):
    shutil.copytree(class_folders, "images")
    assert "Encoding 200 images" in run(train, *FROZEN, "run_dir=first").err
    assert "Encoding" not in run(train, *FROZEN, "run_dir=second").err
    assert same_weights(weights("first"), weights("second"))
    Image.new("RGB", (32, 32), "red").save(next(Path("images/train").rglob("*.png")))
    assert "Encoding 1 image" in run(train, *FROZEN, "run_dir=third").err
    hub.seed = 1
    run(train, "resume=third", "trainer.max_epochs=3").assert_refused("have changed")
    assert "Encoding 200 images" in run(train, *FROZEN, "run_dir=fourth").err


def test_the_checkpoint_alone_classifies_files_and_exports(run, hub, class_folders, monkeypatch):
    shutil.copytree(class_folders, "images")
    with monkeypatch.context() as patch:  # a GPU, which trainer=cpu must leave alone
        cuda = SimpleNamespace(is_available=lambda: True)
        patch.setattr(devices, "torch", SimpleNamespace(device=torch.device, cuda=cuda))
        assert run(train, *FROZEN, "run_dir=r").status == 0
    hub.reachable = False
    shutil.rmtree("data")
    with monkeypatch.context() as patch:  # a move between devices makes new tensors, as this does
        patch.setattr(FrozenEncoder, "to", lambda encoder, _: encoder.double().float())
        assert run(evaluate, "checkpoint=r", "run_dir=e").status == 0
    scored = Path("r/predictions/test.tsv").read_text()
    assert Path("e/predictions/test.tsv").read_text() == scored
    assert run(export, "--checkpoint", "r", "--out", "exported").status == 0
    rows = [line.split("\t") for line in scored.splitlines()]
    for predictor in map(hmer_pll.load, ("r", "exported")):
        assert [[name, predictor(f"images/{name}.png").label] for name, _ in rows] == rows


def test_fine_tuning_starts_from_the_download(run, hub, class_folders):
    settings = [s for s in OWN_IMAGES if not s.startswith("network")]
    settings += ["network=timm", "recipe.image_size=32", f"data.images={class_folders}"]
    settings += ["partial_rate=0.2", "model=cc", "optimizer=adamw", "optimizer.lr=0"]
    run(train, *settings, "network.encoder.name=hf-hub:a/b").assert_refused("timm has no model")
    settings.append(f"network.encoder.name={NAME}")
    assert run(train, *settings, "run_dir=r").status == 0
    downloaded = timm.create_model(NAME, pretrained=True, num_classes=0).conv1[0].weight
    assert torch.equal(weights("r")["network.encoder.body.conv1.0.weight"], downloaded)
    hub.reachable = False
    assert run(evaluate, "checkpoint=r", "run_dir=e").status == 0
    assert results("e")["metrics"].items() < results("r")["metrics"].items()
    run(train, *settings).assert_refused("HF_HUB_OFFLINE")
