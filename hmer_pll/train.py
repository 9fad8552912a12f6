"""python -m hmer_pll.train experiment=NAME"""

import sys
from collections.abc import Sequence

from hmer_pll.core.errors import InputError
from hmer_pll.runtime.cli import command
from hmer_pll.runtime.cli.config import Config, list_experiments, run_with_hydra
from hmer_pll.runtime.cli.printing import print_results

# The jobs import PyTorch themselves, so that `--help` and a misspelt key answer at once.


def _train(config: Config) -> None:
    from hmer_pll.runtime.training.run import train

    print_results(train(config))


def _resume(changes: Config) -> None:
    from hmer_pll.runtime.training.run import resume

    print_results(resume(changes))


def main(arguments: Sequence[str]) -> None:
    keys = {argument.partition("=")[0].lstrip("+") for argument in arguments}
    if "resume" in keys:
        run_with_hydra(_resume, "resume", arguments, open_keys=("trainer", "data"))
    elif keys & {"experiment", "--help", "-h", "--hydra-help", "--config-name", "-cn"}:
        run_with_hydra(_train, "train", arguments)
    elif arguments:
        raise InputError(f"Name an experiment, as in experiment=can_demo:\n{list_experiments()}")
    else:
        print(f"Name an experiment, as in experiment=can_demo:\n{list_experiments()}")


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
