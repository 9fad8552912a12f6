"""Commands that the user is told to type."""

import os
import shlex
import subprocess


def quote(argument: str) -> str:
    return subprocess.list2cmdline([argument]) if os.name == "nt" else shlex.quote(argument)
