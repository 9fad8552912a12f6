"""What goes with a checkpoint wherever it is taken, and what stays behind."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

import hmer_pll
from hmer_pll import evaluate, predict, train
from hmer_pll.core.checkpoint import load_checkpoint, save_checkpoint
from hmer_pll.core.io.images import InMemory
from tests import layouts
from tests.helpers import OWN_FORMULAS, SHRUNK, STORED, TINY, drawn, results

BEST, LAST = Path("checkpoints/best.ckpt"), Path("checkpoints/last.ckpt")
ONE_EPOCH = "trainer.max_epochs=1"
DEMO = ["experiment=can_demo", *SHRUNK, "fallback_data.train_size=20", "fallback_data.test_size=2"]


def test_the_licence_goes_with_the_weights_through_every_run(run, finished, data_dir):
    bundled = load_checkpoint(finished / BEST)  # as release 0.1.0 stored its bundled model
    bundled.pop("notices", None)
    bundled["origin"]["experiment"] = "can_bundled"
    save_checkpoint(bundled | {"format_version": 1}, Path("bundled.ckpt"))
    assert run(train, *TINY, ONE_EPOCH, "init_from=bundled.ckpt", "run_dir=a").status == 0
    assert run(train, *TINY, ONE_EPOCH, f"init_from={'a' / LAST}", "run_dir=b").status == 0
    shutil.rmtree("a")
    assert "non-commercial" in run(train, "resume=b", "trainer.max_epochs=2").out
    assert run(evaluate, f"checkpoint={'b' / BEST}", "run_dir=e").status == 0
    (notice,) = load_checkpoint("b" / BEST)["notices"]
    assert "CC BY-NC-SA" in notice
    for folder in "be":
        assert results(folder)["notices"] == [notice]
        assert notice in Path(folder, "NOTICE.md").read_text("utf-8")
    assert results(finished)["notices"] == []
    assert not (finished / "NOTICE.md").exists()


def test_a_download_that_fails_its_checksum_has_no_stand_in(run, server):
    (server.folder / "data.zip").write_bytes(b"something else")
    run(train, *DEMO, f"data.url={server.url}/data.zip", "run_dir=r").assert_refused("checksum")
    assert not Path("r").exists()


def test_a_run_on_real_data_never_goes_on_with_a_stand_in(run, data_dir):
    assert run(train, *DEMO, ONE_EPOCH, "run_dir=r").status == 0
    shutil.rmtree(data_dir)
    run(train, "resume=r", "trainer.max_epochs=2").assert_refused("Cannot download")


@pytest.mark.parametrize("made", ["now", "can", "papi"])
def test_a_model_of_synthetic_data_says_so_wherever_it_is_loaded(run, made):
    if made == "now":
        assert run(train, *DEMO, ONE_EPOCH, "run_dir=r").status == 0
    shutil.copy(("r" if made == "now" else STORED / made) / BEST, "shared.ckpt")
    Image.fromarray(drawn(1)[0].pixels).save("a.png")
    assert "synthetic" in run(predict, "--checkpoint", "shared.ckpt", "a.png").err


def test_every_checkpoint_prepares_pictures_in_the_same_way(run, monkeypatch):
    layouts.tamer(Path("set"), drawn(20), drawn(2, 1))
    own = "data.root=set", "data.height=48", "model._target_=tests.spies.Reader"
    monkeypatch.setenv("SPY_FAULT", "stop,2")
    assert run(train, *OWN_FORMULAS, *own, "run_dir=r").status == 143
    shutil.copy("r" / BEST, "stopped.ckpt")
    monkeypatch.delenv("SPY_FAULT")
    assert run(train, "resume=r", "trust=tests").status == 0
    photo = Image.fromarray(layouts.as_photo(drawn(1, 5)[0].pixels))
    stopped, last, best = (
        hmer_pll.load(path, trust="tests").model_input(InMemory(photo, ""), "").tolist()
        for path in ("stopped.ckpt", "r" / LAST, "r" / BEST)
    )
    assert stopped == last == best


def test_no_path_of_the_machine_is_in_a_checkpoint(run, finished, tmp_path):
    settings = layouts.one_folder(Path("set"), drawn(20), drawn(3, 1))
    own = [f"data.{key}={path}" for key, path in settings.items()]
    assert run(train, *OWN_FORMULAS, *own, ONE_EPOCH, "run_dir=r").status == 0
    for path in ("r" / BEST, "r" / LAST, finished / BEST):
        assert str(tmp_path.parent).encode() not in path.read_bytes()

    Path("r").rename("moved")
    assert run(evaluate, f"checkpoint={'moved' / BEST}", "run_dir=e").status == 0
    assert results("e")["metrics"]["test/wer"] == results("moved")["metrics"]["test/wer"]
    shutil.copy("moved" / BEST, "shared.ckpt")
    run(evaluate, "checkpoint=shared.ckpt").assert_refused("run's folder", "data.test_images")
