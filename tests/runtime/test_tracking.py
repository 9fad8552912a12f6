import json
import subprocess
import sys
from pathlib import Path

from wandb.proto.wandb_internal_pb2 import Record

from tests.helpers import TINY, history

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


def test_with_no_key_a_run_is_tracked_offline(data_dir):
    arguments = [argument for argument in TINY if argument != "logger=none"]
    done = subprocess.run(
        [sys.executable, "-m", "hmer_pll.train", *arguments, "run_dir=my run"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    (log,) = Path("my run").glob("wandb/offline-run-*/*.wandb")
    assert "wandb sync" in done.stderr
    assert log.parent.name in done.stderr

    records = list(offline_records(log))
    config = values(next(r.run for r in records if r.HasField("run")).config.update)
    assert (config["experiment"], config["model"]) == ("can_crohme_small", "can")
    assert config["data"]["batch_size"] == 8
    points = [values(record.history.item) for record in records if record.HasField("history")]
    for name in ("epoch", "train/loss", "val/exprate", "learning_rate"):
        curve = [point[name] for point in points if "val/exprate" in point]
        assert curve == [row[name] for row in history("my run")]
    assert any("step/loss" in point for point in points)

    (table,) = log.parent.glob("files/media/table/*.json")
    table = json.loads(table.read_text("utf-8"))
    assert table["columns"] == ["name", "image", "label", "reading", "exact"]
    assert len(table["data"]) == history("my run")[0]["val/count"]
