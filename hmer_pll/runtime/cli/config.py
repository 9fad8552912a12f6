"""From the command line, through Hydra, to a configuration of plain values."""

import logging
import os
import re
import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from hmer_pll.core.errors import InputError, suggestion
from hmer_pll.runtime.cli import command
from hmer_pll.runtime.cli.jobs import Jobs
from hmer_pll.runtime.cli.overrides import CONF, NOT_PARSED, as_override, quoted
from hmer_pll.runtime.cli.shell import train_command
from hmer_pll.runtime.cli.signals import Terminated

log = logging.getLogger(__name__)

Config = dict[str, Any]

# A run makes its own folder and prints its own messages.
_QUIET_HYDRA = (
    "hydra.run.dir=.",
    "hydra.sweep.subdir=.",
    "hydra.output_subdir=null",
    "hydra/job_logging=none",
    "hydra/hydra_logging=none",
)


def choices(group: str) -> list[str]:
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


def list_experiments() -> str:
    """Each experiment with the comment on its second line."""
    rows = []
    for name in choices("experiment"):
        comment = (CONF / "experiment" / f"{name}.yaml").read_text("utf-8").splitlines()[1]
        rows.append(f"  {name:<34}{comment.removeprefix('# ')}")
    return "\n".join(rows)


def run_with_hydra(
    job: Callable[[Config], float | None],
    config_name: str,
    arguments: Sequence[str],
    open_keys: Collection[str] = (),
    adjust: Callable[[Config, set[str], bool], None] | None = None,
) -> float | None:
    """Compose the configuration and call `job` with it: once, or for each job of a multirun.

    Returns what the last job returned. A sweeper gets that of each.

    Keys under `open_keys` are set without a `+` although the YAML does not list them.
    `adjust` gets each configuration first, with the typed keys and whether its experiment is ours.
    """
    arguments = list(map(as_override, arguments))
    opened = tuple(f"{key}." for key in open_keys)
    typed = [quoted(f"++{text}" if text.startswith(opened) else text) for text in arguments]
    # argparse wants the overrides in one run, wherever the user put them among the flags.
    settings = [text for text in typed if "=" in text and not text.startswith("-")]
    first = typed.index(settings[0]) if settings else 0
    flags = [text for text in typed[first:] if text not in settings]
    argv = [sys.argv[0], *typed[:first], *_QUIET_HYDRA, *settings, *flags]
    jobs = Jobs(job, settings)

    @hydra.main(config_path=str(CONF), config_name=config_name, version_base="1.3")
    def main(config: DictConfig) -> float | None:
        _check_recipe(config)
        plain = OmegaConf.to_container(config, resolve=True)
        assert isinstance(plain, dict)
        composed = {str(key): value for key, value in plain.items()}
        if adjust:
            ours = HydraConfig.get().runtime.choices.get("experiment") in choices("experiment")
            with command.messages():
                adjust(composed, {text.partition("=")[0].lstrip("+") for text in settings}, ours)
        return jobs.run(composed)

    # With HYDRA_FULL_ERROR, Hydra raises instead of printing and exiting with 1.
    os.environ["HYDRA_FULL_ERROR"] = "1"
    original, sys.argv = sys.argv, argv
    try:
        with command.printed("hydra_plugins.hydra_optuna_sweeper", sys.stdout):
            main()
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(_explain(error, arguments)) from error
    except ValueError:  # a sweeper has no best trial where all have failed
        jobs.raise_failures()
        raise
    except (KeyboardInterrupt, SystemExit, Terminated):
        if jobs.sweep_dir and config_name == "train":
            same = [text for text in arguments if not text.startswith("hydra.sweep.dir=")]
            again = train_command([*same, f"hydra.sweep.dir={jobs.sweep_dir}"])
            log.error("To go on with the whole sweep:\n  %s", again)
        raise
    finally:
        sys.argv = original
    jobs.raise_failures()
    return jobs.returned


def _check_recipe(config: DictConfig) -> None:
    """Refuse a recipe's key that no choice asks for. A stored configuration has asked already."""
    if "recipe" not in config or "format_version" in config:
        return
    sources = HydraConfig.get().runtime.config_sources
    files = (f for s in sources if s.schema == "file" for f in Path(s.path).glob("*/*.yaml"))
    texts = [OmegaConf.to_yaml(config), *(file.read_text("utf-8", "replace") for file in files)]
    known = set(re.findall(r"\$\{(?:oc\.select:)?recipe\.(\w+)", "".join(texts)))
    for key in map(str, config.recipe.keys() - known):
        raise InputError(
            f"No choice asks for recipe.{key}.{suggestion(key, known)}\n"
            f"The keys are {', '.join(sorted(known))}."
        )


def _explain(error: Exception, arguments: Sequence[str]) -> str:
    if isinstance(error, OverrideParseException):
        return f"Cannot read the setting {error.override!r}. {NOT_PARSED}"
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        group, _, choice = error.missing_cfg_file.rpartition("/")
        if extra := {"submitit": "slurm", "optuna": "optuna"}.get(choice.partition("_")[0]):
            return f"{choice} needs an extra: python -m pip install 'hmer_pll[{extra}]'"
        if known := choices(group) if group else None:
            return (
                f"There is no {group} named {choice}.{suggestion(choice, known)}\n"
                f"The choices are {', '.join(known)}."
            )
    if unknown := re.match(r"Could not override '([^']+)'", str(error)):
        return _unknown_key(unknown[1], error.__cause__, arguments)
    return f"{str(error).strip()}\n--help lists the settings."


def _unknown_key(key: str, cause: BaseException | None, arguments: Sequence[str]) -> str:
    # OmegaConf's error knows the node that lacks the key.
    node, missing = getattr(cause, "parent_node", None), str(getattr(cause, "full_key", key))
    parent, dot, _ = missing.rpartition(".")
    known = [f"{parent}{dot}{name}" for name in node or ()]
    if not parent:
        known += [path.name for path in CONF.iterdir() if path.is_dir()]
    experiment = [text for text in arguments if text.startswith("experiment=")]
    return (
        f"There is no setting {key} here.{suggestion(missing, known)}\n"
        f"{' '.join([*experiment, '--help'])} lists the settings."
    )
