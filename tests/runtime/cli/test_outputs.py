"""A command finds out before its work that it cannot write, and overwrites nothing new."""

from pathlib import Path

import pytest

from hmer_pll import calibrate, convert, export, predict, score
from hmer_pll.core.errors import WriteError
from hmer_pll.core.io.files import require_writable, write_new

SCORED = "--labels", "absent", "--predictions", "absent"


@pytest.mark.parametrize("out", ["file/below/out", "new/" + "x" * 300], ids=["in_file", "long"])
@pytest.mark.parametrize(
    ("module", "flags", "ending"),
    [
        (calibrate, ("--images", "absent", "--out"), ".ckpt"),
        (convert, ("--official", "absent", "--vocabulary", "absent", "--out"), ".ckpt"),
        (export, ("--checkpoint", "absent", "--out"), ""),
        (predict, ("absent", "--plots"), ""),
        (score, (*SCORED, "--html"), ".html"),
        (score, (*SCORED, "--plot"), ".png"),
    ],
)
def test_what_cannot_be_written_is_refused_first(run, module, flags, ending, out):
    Path("file").touch()
    run(module, *flags, out + ending).assert_refused("Cannot write")


def test_the_trial_leaves_nothing():
    for path in ("a/b/c.ckpt", "."):
        require_writable(Path(path))
    assert not list(Path().iterdir())


def test_a_new_file_takes_the_first_free_name():
    write_new(Path("a.ckpt"), b"1")
    for number in (2, 3):
        with pytest.raises(WriteError, match=f"a-{number}.ckpt"):
            write_new(Path("a.ckpt"), b"%d" % number)
    found = {path.name: path.read_bytes() for path in Path().iterdir()}
    assert found == {"a.ckpt": b"1", "a-2.ckpt": b"2", "a-3.ckpt": b"3"}
