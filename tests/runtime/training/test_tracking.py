import itertools
import json
from pathlib import Path
from types import SimpleNamespace

import pytest
import wandb
import yaml
from wandb.proto.wandb_internal_pb2 import Record

from hmer_pll.runtime.training.loggers import Wandb
from tests.apart import posix, start_train, status_of
from tests.helpers import OWN_IMAGES, TINY, TINY_PAPI, history
from tests.spies import SPIED

pytestmark = posix

_BLOCK, _HEADER = 32768, 7


def offline_records(path):
    """A .wandb file is a LevelDB log: blocks of chunks, each with a length and a kind."""
    content, place, pending = path.read_bytes(), _HEADER, b""
    while place + _HEADER <= len(content):
        if (left := -place % _BLOCK) < _HEADER:
            place += left
        length, kind = int.from_bytes(content[place + 4 : place + 6], "little"), content[place + 6]
        pending += content[place + _HEADER : place + _HEADER + length]
        place += _HEADER + length
        if kind in (1, 4):  # a whole record, or its last chunk
            yield Record.FromString(pending)
            pending = b""


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def tracked(*arguments, variables=None, status=0):
    logger = [] if arguments[0].startswith("resume=") else ["logger=wandb"]
    ended = status_of(start_train(*arguments, *logger, variables=variables))
    output = Path("train.log").read_text("utf-8")
    assert ended == status, output
    return output


def read_back(log):
    """The run's own record, its config, and the points of its curves."""
    records = list(offline_records(log))
    run = next(record.run for record in records if record.HasField("run"))
    points = [values(record.history.item) for record in records if record.HasField("history")]
    return run, values(run.config.update), points


@pytest.mark.parametrize(("trainer", "rates"), [("cpu", [0.1, 0.5]), ("ddp_cpu", [0.5])])
def test_each_job_of_a_sweep_is_a_run_with_a_point_an_epoch(cifar_dir, trainer, rates):
    swept = f"partial_rate=choice({','.join(map(str, rates))})", "model=papi,cc"
    tracked("-m", *TINY_PAPI, *swept, f"trainer={trainer}", "hydra.sweep.dir=all/rates")
    identities = set()
    for rate, model in itertools.product(rates, ("papi", "cc")):
        folder = Path(f"all/rates/partial_rate-{rate}_model-{model}")
        (log,) = folder.glob("wandb/offline-run-*/*.wandb")
        run, config, points = read_back(log)
        identities.add(run.run_id)
        assert (run.run_group, run.display_name) == ("all/rates", folder.name)
        assert (config["partial_rate"], config["model"]) == (rate, model)
        for name in ("val/accuracy", "test/accuracy", "train/disambiguation_accuracy"):
            curve = [(point["epoch"], point[name]) for point in points if name in point]
            assert curve == [(row["epoch"], row[name]) for row in history(folder)]
            assert len(curve) == 2
    assert len(identities) == len(list(Path().rglob("*.wandb"))) == 2 * len(rates)
    assert len(list(Path().rglob("checkpoints"))) == 2 * len(rates)
    assert sorted(path.name for path in Path().iterdir()) == ["all", "data", "train.log"]


def test_a_resume_goes_on_with_the_same_run(cifar_dir):
    tracked(*SPIED["papi"], "run_dir=r", variables={"SPY_FAULT": "stop,2"}, status=143)
    tracked("resume=r", "trust=tests", "logger.mode=offline")
    parts = [read_back(log) for log in sorted(Path("r").glob("wandb/offline-run-*/*.wandb"))]
    assert len({run.run_id for run, _, _ in parts}) == 1
    assert parts[1][0].resume  # so that `wandb sync` appends it
    epochs = [[point["epoch"] for point in points if "train/loss" in point] for *_, points in parts]
    assert epochs == [[1], [2]]


def test_with_no_key_a_run_is_tracked_offline(data_dir):
    output = tracked(*TINY, "run_dir=my run", "logger.every_n_steps=2")
    (log,) = Path("my run").glob("wandb/offline-run-*/*.wandb")
    assert "wandb sync" in output
    assert log.parent.name in output

    _, config, points = read_back(log)
    assert (config["experiment"], config["model"]) == ("can_crohme_small", "can")
    assert config["data"]["batch_size"] == 8
    for name in ("train/loss", "val/exprate", "learning_rate"):
        curve = [(point["epoch"], point[name]) for point in points if name in point]
        assert curve == [(row["epoch"], row[name]) for row in history("my run")]
    assert any("step/loss" in point for point in points)

    (table,) = log.parent.glob("files/media/table/*.json")
    table = json.loads(table.read_text("utf-8"))
    assert table["columns"] == ["name", "image", "label", "reading", "exact"]
    assert len(table["data"]) == history("my run")[0]["val/count"]


@pytest.mark.parametrize("examples", [False, True])
def test_of_own_data_only_figures_and_settings_are_sent(class_folders, tmp_path, examples):
    own = f"data.images={class_folders}", "partial_rate=0.1", "trainer.max_epochs=1"
    asked = ["logger.examples=true"] * examples
    tracked("-m", *OWN_IMAGES, *own, *asked, f"hydra.sweep.dir={tmp_path / 'sweep'}")
    (log,) = Path("sweep/run").glob("wandb/offline-run-*/*.wandb")
    run, config, points = read_back(log)
    assert (config["data"]["batch_size"], run.host) == (32, "")
    assert any("val/accuracy" in point for point in points)
    assert any(log.parent.glob("files/media/table/*.json")) == examples
    if not examples:
        sent = b"".join(record.SerializeToString() for record in offline_records(log))
        sent += b"".join(path.read_bytes() for path in log.parent.glob("files/**/*.*"))
        for private in (class_folders.name, tmp_path.name, "train_00"):
            assert private.encode() not in sent


def test_a_run_of_a_sweep_agent_has_the_agents_id(cifar_dir):
    agent = {"WANDB_SWEEP_ID": "sweep", "WANDB_RUN_ID": "agents", "WANDB_MODE": "offline"}
    tracked(*TINY_PAPI, "--trainer.max_epochs=1", "--run_dir=r", variables=agent)
    (log,) = Path("r").glob("wandb/offline-run-*/*.wandb")
    assert read_back(log)[0].run_id == yaml.safe_load(Path("r/config.yaml").read_bytes())["run_id"]


@pytest.mark.parametrize(("machine", "mode"), [("127.0.0.1:8080", "online"), ("other", "offline")])
def test_a_login_for_a_server_with_a_port_is_found(monkeypatch, machine, mode):
    settings = wandb.Settings(base_url="http://127.0.0.1:8080")
    monkeypatch.setattr(wandb, "setup", lambda: SimpleNamespace(settings=settings))
    Path("netrc").write_text(f"machine {machine}\n  login user\n  password {'a' * 40}\n")
    monkeypatch.setenv("NETRC", "netrc")
    assert Wandb(Path())._choose_mode() == mode
