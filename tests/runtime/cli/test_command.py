import io
import os
import pkgutil
import signal
import subprocess
import sys
import threading
import time
import tomllib
import warnings
from pathlib import Path

import PIL
import pytest

from hmer_pll.core.errors import InputError
from hmer_pll.core.io.images import for_each_file
from hmer_pll.runtime.cli import command
from tests.helpers import ROOT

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


def test_what_goes_to_a_file_is_utf8_whatever_the_code_page(monkeypatch):
    def main(_):
        print("公式\tcafé")
        raise InputError("公式.png")

    files = {name: io.TextIOWrapper(io.BytesIO(), "cp1252") for name in ("stdout", "stderr")}
    for name, file in files.items():
        monkeypatch.setattr(sys, name, file)
    assert command.run(main, []) == 2
    written = [file.detach().getvalue().decode().strip() for file in files.values()]
    assert written == ["公式\tcafé", "Error: 公式.png"]


@pytest.mark.skipif(os.name == "nt", reason="sends a signal to a thread")
def test_ctrl_c_waits_only_for_the_files_that_are_open():
    begun = []

    def slow(entry):
        begun.append(entry)
        if entry == 2:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.02)

    assert command.run(lambda _: list(for_each_file(slow, range(1024))), []) == 130
    assert len(begun) < 512


def test_one_script_lists_the_commands_and_runs_each(monkeypatch, capsys):
    script = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]["hmer-pll"]

    def typed(*arguments):
        monkeypatch.setattr(sys, "argv", ["hmer-pll", *arguments])
        monkeypatch.setattr(sys, "path", [*sys.path])
        with pytest.raises(SystemExit) as stop, warnings.catch_warnings(action="ignore"):
            pkgutil.resolve_name(script)()
        return stop.value.code, "".join(capsys.readouterr())

    status, listed = typed("--help")
    assert status == 0 and "  train      Train an experiment" in listed and "  serve " in listed
    assert "--workers" in typed("predict", "--help")[1]
    assert typed("predict", "--out", "a.pdf", "b")[0] == 2
    assert "invalid choice: 'read'" in typed("read")[1]
