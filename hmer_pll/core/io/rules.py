"""The version of the rules by which users' files are read.

A checkpoint's `spec` holds it, so that a run resumes on the samples that it began with, and scores
as it did. Release 0.1.0 stored none.
"""

from collections.abc import Mapping
from typing import Any

KEY, VERSION = "file_rules", 2


def is_of_first_release(spec: Mapping[str, Any] | None, own_symbols: bool) -> bool:
    """With the arguments of a dataset's `load`. A new run reads by today's rules."""
    return bool(spec and not own_symbols and KEY not in spec)


def with_file_rules(spec: Mapping[str, Any]) -> Mapping[str, Any]:
    return {**spec, KEY: VERSION}
