"""Each image is framed once, after its label has been checked."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hmer_pll.core.errors import InputError
from hmer_pll.core.io.images import ImageFile
from hmer_pll.hmer.data import frames
from hmer_pll.hmer.data.finetuning import ReaderFiles
from hmer_pll.hmer.reading.pointer.restoring import bundled_predictor
from tests import layouts
from tests.helpers import drawn


@pytest.fixture
def own():
    formulas = [formula for formula in drawn(20) if len(formula.tokens) > 5]
    layouts.save_images(Path("in"), formulas[:4], change=layouts.on_white)
    Path("labels.txt").write_text(layouts.rows(formulas[:4]))
    return {"images": "in", "labels": "labels.txt", "val_fraction": 0}


@pytest.fixture
def decoded(monkeypatch):
    """The users' files that are opened as images."""
    paths, opened = [], ImageFile._opened
    monkeypatch.setattr(ImageFile, "_opened", lambda f: paths.append(Path(f.path)) or opened(f))
    return lambda: {path for path in paths if path.parent.name == "in"}


def test_a_labels_fault_shows_before_any_image_is_decoded(own, decoded):
    Path("test.txt").write_text("nowhere\tx\n")
    with pytest.raises(InputError, match="has no image nowhere"):
        layouts.load(ReaderFiles, **own, test_labels="test.txt")
    assert not decoded()


def test_a_later_start_frames_only_what_has_changed_or_is_damaged(own, request):
    first = layouts.load(ReaderFiles, **own)
    changed, damaged, *_ = first.sets["train"]
    Image.open(changed.source.path).rotate(2, fillcolor="white").save(changed.source.path)
    damaged.image.file.write_bytes(damaged.image.file.read_bytes()[:-40])
    decoded = request.getfixturevalue("decoded")
    second = layouts.load(ReaderFiles, **own)
    assert (
        second.seen() != first.seen()
        and second.contents("train")[1:] == first.contents("train")[1:]
    )
    assert decoded() == {Path(changed.source.path), Path(damaged.source.path)}
    assert second.contents("train") == layouts.load(**own).contents("train")


def test_workers_frame_as_predict_does_and_report_faults(own, monkeypatch):
    monkeypatch.setattr(frames, "workers_for", lambda _: 2)
    monkeypatch.setattr(frames, "_JOB", 2)
    Image.new("L", (90, 30), 200).save("in/white.png")
    sources = [ImageFile(str(path)) for path in sorted(Path("in").iterdir())]
    *found, blank = frames.Frames(Path("kept"), 0.75).of(sources)
    assert blank.problem == "has no ink"
    for frame, source in zip(found, sources, strict=False):
        assert np.array_equal(frame.pixels(), bundled_predictor(0.75).model_input(source, ""))
    Path("taken").touch()
    with pytest.raises(InputError, match="Cannot write taken"):
        frames.Frames(Path("taken"), 0.75).of(sources)
