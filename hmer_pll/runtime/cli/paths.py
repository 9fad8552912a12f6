"""Keeping this machine's paths, which hold the user's name, out of what leaves the run's folder."""

from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

from hmer_pll.runtime.cli.config import INPUT_PATHS

WITHHELD = "(a path)"


def without_paths(value: Any, key: str = "") -> Any:
    """A configuration, or its node `key`, with `WITHHELD` in the place of each path."""
    if isinstance(value, Mapping):
        return {name: without_paths(v, f"{key}.{name}".lstrip(".")) for name, v in value.items()}
    if isinstance(value, list):
        entries = [without_paths(entry, key) for entry in value]
        return WITHHELD if WITHHELD in entries else entries
    return WITHHELD if isinstance(value, str) and _is_path(key, value) else value


def _is_path(key: str, text: str) -> bool:
    """The settings of a user's own class are known only by their looks."""
    absolute = text.startswith(("/", "~", "file:")) or PureWindowsPath(text).is_absolute()
    return absolute or key in (*INPUT_PATHS, "run_dir")
