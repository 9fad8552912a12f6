"""Doing what a page of the docs says."""

import importlib
import re
import shlex
from pathlib import Path

from tests.helpers import ROOT


def blocks(page):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def write_files(page):
    """Each block whose first line is a comment with a file's path."""
    for _, text in blocks(page):
        if named := re.match(r"# (\S+\.\w+)\n", text):
            Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(named[1]).write_text(text[named.end() :], "utf-8")


def commands(page):
    """Each of our commands on it: the module, and its arguments."""
    scripts = (text.replace("\\\n", "") for kind, text in blocks(page) if kind == "sh")
    for line in "".join(scripts).splitlines():
        if line.startswith("python -m hmer_pll."):
            _, _, module, *arguments = shlex.split(line, comments=True)
            yield importlib.import_module(module), arguments
