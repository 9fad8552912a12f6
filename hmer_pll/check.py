"""Read all of an experiment's data, list its faults and draw a contact sheet."""

import json
import sys
from collections.abc import Sequence

from hmer_pll.core.errors import InputError
from hmer_pll.runtime.cli import command
from hmer_pll.runtime.cli.config import Config, list_experiments, run_with_hydra
from hmer_pll.runtime.training.typed_settings import respect_typed


def _check(config: Config) -> None:
    # Imported here, to spare `--help` the import of PyTorch.
    from hmer_pll.runtime.training.check.checking import check
    from hmer_pll.runtime.training.check.summary import summary

    found, refusal = check(config)
    if config["json"]:
        print(json.dumps(found))
    elif found["samples"] or len(found["problems"]) > 1:
        print(*summary(found), sep="\n", flush=True)
    if refusal:
        raise refusal


def main(arguments: Sequence[str]) -> None:
    if not {text.partition("=")[0] for text in arguments} & {"experiment", "--help", "-h"}:
        raise InputError(f"Name an experiment, as in experiment=can_custom:\n{list_experiments()}")
    run_with_hydra(_check, "check", arguments, adjust=respect_typed)


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
