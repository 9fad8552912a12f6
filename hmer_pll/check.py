"""python -m hmer_pll.check experiment=NAME"""

import json
import sys
from collections.abc import Sequence

from hmer_pll.core.errors import InputError
from hmer_pll.runtime.cli import command
from hmer_pll.runtime.cli.config import Config, list_experiments, run_with_hydra


def _check(config: Config) -> None:
    from hmer_pll.runtime.report.check.checking import (
        check,  # spares `--help` the import of PyTorch
    )
    from hmer_pll.runtime.report.check.summary import summary

    found, refusal = check(config)
    if config["json"]:
        print(json.dumps(found))
    elif found["samples"] or len(found["problems"]) > 1:
        print(summary(found), flush=True)
    if refusal:
        raise refusal


def main(arguments: Sequence[str]) -> None:
    if not {text.partition("=")[0] for text in arguments} & {"experiment", "--help", "-h"}:
        raise InputError(f"Name an experiment, as in experiment=can_custom:\n{list_experiments()}")
    run_with_hydra(_check, "check", arguments)


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
