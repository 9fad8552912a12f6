"""Keeping this machine's paths, which hold the user's name, out of what leaves the run's folder."""

from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

WITHHELD = "(a path)"


def without_paths(value: Any) -> Any:
    """Settings, with `WITHHELD` in the place of each absolute path."""
    if isinstance(value, Mapping):
        return {name: without_paths(entry) for name, entry in value.items()}
    if isinstance(value, list):
        entries = list(map(without_paths, value))
        return WITHHELD if WITHHELD in entries else entries
    if not isinstance(value, str):
        return value
    absolute = value.startswith(("/", "~", "file:")) or PureWindowsPath(value).is_absolute()
    return WITHHELD if absolute else value
