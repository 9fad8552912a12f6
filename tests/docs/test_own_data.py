"""Training on users' files: from another model's weights, with no true label, on a backbone."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from torchvision import models

from hmer_pll import evaluate, report, train
from hmer_pll.core.checkpoint import load_checkpoint
from hmer_pll.runtime.cli.config import run_with_hydra
from hmer_pll.runtime.training.assembly import assemble
from tests import layouts
from tests.helpers import PAPI_SHRUNK, SHRUNK, drawn, results, same_weights, table, weights

CAN = ["experiment=can_crohme_small", "data=formula_files", *(s for s in SHRUNK if "url" not in s)]
PAPI = ["experiment=papi_custom", *(s for s in PAPI_SHRUNK if "url" not in s)]


def assembled(*arguments):
    configs = []
    run_with_hydra(configs.append, "train", arguments)
    return assemble(configs[0])


def write_candidates(folder, labels=False):
    lines = ["image,candidates,split" + ",label" * labels]
    for row, path in enumerate(sorted(folder.rglob("*.png"))):
        split, name, _ = path.relative_to(folder).parts
        label = f",class {row % 3}" * labels
        lines.append(f"{path.relative_to(folder)},{name}|class {row % 10},{split}{label}")
    Path("sets.csv").write_text("\n".join(lines))
    return [f"data.images={folder}", "data.candidates=sets.csv"]


def test_hme100ks_recipe_is_the_default_for_own_formulas():
    configs = []
    for name in ("can_custom", "can_hme100k"):
        run_with_hydra(configs.append, "train", [f"experiment={name}"])
    for config in configs:
        assert (config["trainer"]["max_epochs"], config["data"]["height"]) == (90, 120)
        assert config["optimizer"]["weight_decay"] == 2e-5
        assert config["network"]["decoder"]["dropout"] == 0


def test_init_from_keeps_every_token_and_what_it_has_learnt(finished):
    formulas = [f for f in drawn(40) if "a" not in f.tokens]
    formulas[0] = replace(formulas[0], tokens=("!", "米"))
    layouts.tamer(Path("set"), formulas, drawn(2, 1))
    source = finished / "checkpoints/best.ckpt"
    old, start = load_checkpoint(source), assembled(*CAN, "data.root=set", f"init_from={source}")
    assert start.data.audit.notes[-1].endswith("New: ! 米.")
    before, after = old["spec"]["vocabulary"], start.data.spec["vocabulary"]
    assert after == [*before, "!", "米"]
    shared = before
    axes = {"embedding.weight": 0, "output.weight": 0, "output.bias": 0, "from_counts.weight": 1}
    axes |= {"classify.weight": 0, "classify.bias": 0}
    for name, new in start.method.state_dict().items():
        trained, axis = old["state_dict"][name], axes.get(".".join(name.split(".")[-2:]))
        if axis is not None:
            torch.testing.assert_close(new.select(axis, after.index("米")), trained.mean(axis))
            new = new.index_select(axis, torch.tensor([after.index(t) for t in shared]))
            trained = trained.index_select(axis, torch.tensor([before.index(t) for t in shared]))
        assert torch.equal(new, trained), name


def test_init_from_matches_classes_by_name_where_their_number_is_the_same(run, class_folders):
    own = [*PAPI, "data.images=images", "partial_rate=0.1"]
    shutil.copytree(class_folders, "images")
    assert run(train, *own, "run_dir=first").status == 0
    for split in ("train", "test"):
        Path(f"images/{split}/class 0").rename(f"images/{split}/zebra")
    start = assembled(*own, "init_from=first/checkpoints/best.ckpt")
    assert "New: zebra. Dropped: class 0." in start.data.audit.notes[-1]
    trained = weights("first", "best")["network.classifier.weight"]
    assert torch.equal(start.method.network.classifier.weight[:9], trained[1:])
    run(evaluate, "checkpoint=first/checkpoints/best.ckpt", "run_dir=again")
    assert "no class zebra" in results("again")["notes"][0]


def test_with_no_true_label_it_trains_picks_and_reports(run, class_folders):
    outcome = run(train, *PAPI, *write_candidates(class_folders), "run_dir=blind")
    assert outcome.status == 0, outcome.err
    found = results("blind")
    assert found["headline_metric"] == "covering_rate"
    assert {"val/covering_rate", "test/covering_rate"} < found["metrics"].keys()
    assert "test/accuracy" not in found["metrics"]
    assert len(table("blind/training_labels.csv")) == 200
    assert "test/covering_rate" in run(report, "blind").out
    run(train, *PAPI, *write_candidates(class_folders), "model=supervised").assert_refused("label")

    assert run(train, *PAPI, *write_candidates(class_folders, True), "run_dir=told").status == 0
    assert "test/accuracy" in results("told")["metrics"]
    assert same_weights(weights("blind", "best"), weights("told", "best"))


def test_a_run_on_own_files_resumes_where_they_have_moved_and_scores_others(run):
    settings = layouts.one_folder(Path("set"), drawn(20), drawn(3, 1))
    assert (
        run(train, *CAN, *(f"data.{k}={v}" for k, v in settings.items()), "run_dir=r").status == 0
    )
    Path("set").rename("moved")
    moved = [f"data.{key}=moved/{path.name}" for key, path in settings.items()]
    assert run(train, "resume=r", "trainer.max_epochs=3", *moved).status == 0
    assert results("r")["metrics"]["test/count"] == 3
    layouts.tamer(Path("other"), drawn(2), drawn(5, 2))
    best = "checkpoint=r/checkpoints/best.ckpt"
    named = ["data.test_images=other/2014/images.pkl", "data.test_labels=other/2014/caption.txt"]
    for folder, changes in (("test_2014", ["data.root=other"]), ("test", named)):
        assert run(evaluate, best, *changes, f"run_dir={folder}").status == 0
        assert results(folder)["metrics"][f"{folder}/count"] == 5
    run(evaluate, best, "data.images=other").assert_refused("data.test_images")


@pytest.fixture
def backbone(class_folders, server, monkeypatch):
    """A small one of torchvision's, whose ImageNet weights are on the loopback server."""
    monkeypatch.setenv("TORCH_HOME", "hub")
    offered = models.get_model_weights("shufflenet_v2_x0_5").DEFAULT.value
    monkeypatch.setattr(offered, "url", f"{server.url}/weights.pth")
    return [
        *("experiment=papi_custom", "logger=none", "trainer=cpu", "partial_rate=0.1"),
        *("network=torchvision", "network.encoder.name=shufflenet_v2_x0_5"),
        *("network.encoder.pretrained=true", f"data.images={class_folders}"),
    ]


def test_a_pretrained_backbone_is_downloaded_for_a_new_run_only(run, backbone, server):
    run(train, *backbone).assert_refused("Cannot get the weights", "weights.pth")
    served = models.shufflenet_v2_x0_5().state_dict()
    torch.save(served, server.folder / "weights.pth")
    start = assembled(*backbone)
    assert start.data.spec["size"] == [224, 224]
    assert torch.equal(start.method.network.encoder.body.conv5[0].weight, served["conv5.0.weight"])
    short = "data.size=48", "data.train_size=20", "trainer.max_epochs=1", "run_dir=r"
    assert run(train, *backbone, *short).status == 0
    (server.folder / "weights.pth").unlink()
    shutil.rmtree("hub")
    assert run(evaluate, "checkpoint=r/checkpoints/best.ckpt").status == 0


def test_a_backbone_that_does_not_fit(run, backbone):
    run(train, *backbone, "network.encoder.name=resnet15").assert_refused("Did you mean resnet")
    small = "network.encoder.name=densenet121", "data.size=16"
    run(train, *backbone, *small).assert_refused("cannot take images of side 16")
