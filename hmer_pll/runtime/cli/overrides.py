"""From the arguments as people and sweep agents type them, to those that Hydra understands."""

import os
import pkgutil
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import OverrideParseException
from pydantic import Field

from hmer_pll.core.arguments import path_arguments
from hmer_pll.core.errors import InputError
from hmer_pll.runtime.cli import command

_PACKAGE = Path(__file__).resolve().parents[2]
# Inside the package when installed from a wheel, beside it in a checkout.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"

NOT_PARSED = "A setting is KEY=VALUE with no spaces around the =. Quote a path that has spaces."
_HYDRAS_FLAGS = re.compile(r"--(config-\w+|cfg|package|info|experimental-rerun)=")


@dataclass
class TopLevel:
    """The types of the keys that belong to no group. The YAML files describe them."""

    seed: Annotated[int, Field(ge=0, lt=2**63)]
    select_on: Literal["val", "last", "test"]
    partial_rate: float | None
    optimized_metric: str | None
    exact: bool
    beam: Annotated[int, Field(gt=0)] | None
    data_dir: Path | None
    run_dir: Path | None
    init_from: Path | None
    checkpoint: Path | None
    resume: Path


def as_override(argument: str) -> str:
    """Turn the `--key=value` and `None` of W&B's agent into Hydra's `key=value` and `null`."""
    if argument.startswith("--") and "=" in argument and not _HYDRAS_FLAGS.match(argument):
        return re.sub("=None$", "=null", argument[2:])
    return argument


def quoted(argument: str) -> str:
    """Quote a path, so that Hydra's grammar and OmegaConf's interpolation leave it alone."""
    key, equals, value = argument.partition("=")
    if not equals or argument.startswith("-") or value == "null":
        return argument
    if key == "checkpoint" and re.fullmatch(r"\[.+\]", value) and not os.path.lexists(value):
        each = (quoted(f"{key}={one.strip()}").partition("=")[2] for one in value[1:-1].split(","))
        return f"{key}=[{','.join(each)}]"
    if _is_path(key.lstrip("+")):
        if not value:
            raise InputError(f"{key}= has no path after it. {NOT_PARSED}")
        value = re.sub(r"(\\*)\$\{", r"\1\1\\${", str(command.path(value)))
    elif "," in value or _parses(argument):  # else it is text such as 公式, for a user's own class
        return argument
    return f"{key}={QuotedString(value, Quote.single).with_quotes()}"


def _is_path(key: str) -> bool:
    group, _, name = key.rpartition(".")
    if group in ("data", "candidate_sets", "encoder"):
        return name in _paths_of(group)
    return key in (*path_arguments(TopLevel), "hydra.sweep.dir")


@cache
def _paths_of(group: str) -> set[str]:
    """The arguments that are paths in any of a group's choices, since none is chosen yet."""
    texts = "\n".join(path.read_text("utf-8") for path in (CONF / group).glob("*.yaml"))
    classes = map(pkgutil.resolve_name, re.findall(r"^_target_: (\S+)", texts, re.MULTILINE))
    return {name for cls in classes for name in path_arguments(cls)}


def _parses(argument: str) -> bool:
    try:
        return argument.isascii() and bool(OverridesParser.create().parse_overrides([argument]))
    except OverrideParseException:
        return False
