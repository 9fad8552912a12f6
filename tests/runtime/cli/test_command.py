import os
import subprocess
import sys
import warnings
from pathlib import Path

import PIL
import pytest

from hmer_pll.runtime.cli import command

PRINTING = "from hmer_pll.runtime.cli.command import run; exit(run(lambda _: print('x'), []))"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_that_cannot_be_written():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as closed, Path("/dev/full").open("wb") as full:
        piped, filled = (
            subprocess.run([sys.executable, "-c", PRINTING], stdout=out, stderr=subprocess.PIPE)
            for out in (closed, full)
        )
    assert (piped.returncode, piped.stderr) == (1, b"")
    assert filled.returncode == 2
    assert filled.stderr == b"Error: Cannot write the output: No space left on device.\n"


def test_only_the_users_own_warnings_are_shown(capsys):
    def main(_):
        warnings.warn_explicit("of a library", UserWarning, PIL.__file__, 1)
        warnings.warn("mine", stacklevel=1)

    assert command.run(main, []) == 0
    assert capsys.readouterr().err == "Warning: mine\n"
