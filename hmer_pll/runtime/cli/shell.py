"""Commands that the user is told to type."""

import os
import shlex
import subprocess
from collections.abc import Sequence


def quote(argument: str) -> str:
    return subprocess.list2cmdline([argument]) if os.name == "nt" else shlex.quote(argument)


def train_command(arguments: Sequence[str]) -> str:
    return " ".join(["python -m hmer_pll.train", *map(quote, arguments)])
