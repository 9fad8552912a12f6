import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageOps

from hmer_pll import train
from hmer_pll.pll.data import files
from hmer_pll.pll.methods.papi import PaPi
from tests.helpers import OWN_IMAGES, TINY


def test_a_resume_names_the_formula_whose_label_has_changed(run, data_dir):
    assert run(train, *TINY, "trainer.max_epochs=1", "run_dir=r").status == 0
    before = Path("r/config.yaml").read_bytes()
    labels = shutil.copytree(data_dir, Path("other")) / "crohme" / "train_labels.txt"
    first, *rest = labels.read_text().splitlines(keepends=True)
    labels.write_text("".join([first.replace("\n", " 1\n"), *rest]))
    outcome = run(train, "resume=r", "trainer.max_epochs=2", "data_dir=other")
    outcome.assert_refused("has changed", f"the label of {first.split()[0]} differs")
    assert Path("r/config.yaml").read_bytes() == before


@pytest.mark.parametrize("change", ["image", "label", "gone"])
def test_a_resume_names_what_has_changed_in_a_folder_of_images(run, class_folders, change):
    shutil.copytree(class_folders, "own")
    own = *OWN_IMAGES, "data.images=own", "partial_rate=0", "trainer.max_epochs=1"
    assert run(train, *own, "run_dir=r").status == 0
    path = max(Path("own/train/class 0").iterdir())
    if change == "image":
        ImageOps.mirror(Image.open(path)).save(path)
    elif change == "label":  # it keeps its place in the order of the files
        path.rename(Path("own/train/class 1", f"a_{path.name}"))
    else:
        path.unlink()
    words = "samples, and has" if change == "gone" else f"the {change} of"
    run(train, "resume=r").assert_refused(words, path.stem * (change != "gone"))


@pytest.mark.parametrize("workers", [0, 1])
def test_a_file_that_vanishes_during_training_is_named(run, class_folders, monkeypatch, workers):
    shutil.copytree(class_folders, "own")
    path = min(Path("own/train/class 0").iterdir())
    monkeypatch.setattr(files, "_BYTES_KEPT", 0)
    monkeypatch.setattr(PaPi, "on_train_start", lambda _: path.unlink())
    outcome = run(
        train, *OWN_IMAGES, "data.images=own", "partial_rate=0", f"data.num_workers={workers}"
    )
    outcome.assert_refused(path.name, "No such file")
    assert "Traceback" not in outcome.err
