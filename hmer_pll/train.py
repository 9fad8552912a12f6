"""Train an experiment or a sweep, or resume a run."""

import sys
from collections.abc import Sequence

from hmer_pll.core.errors import InputError
from hmer_pll.runtime.cli import command
from hmer_pll.runtime.cli.config import Config, list_experiments, run_with_hydra
from hmer_pll.runtime.cli.overrides import as_override
from hmer_pll.runtime.cli.printing import print_results
from hmer_pll.runtime.training.typed_settings import respect_typed

# The jobs import PyTorch themselves, so that `--help` and a misspelt key answer at once.


def _train(config: Config) -> float | None:
    from hmer_pll.runtime.training.run import objective, train

    print_results(results := train(config))
    return objective(results, config.get("optimized_metric"))


def _resume(changes: Config) -> float | None:
    from hmer_pll.runtime.training.run import objective, resume

    print_results(results := resume(changes))
    return objective(results, None)


def main(arguments: Sequence[str]) -> float | None:
    """Run the command, and return the run's `optimized_metric`."""
    keys = {as_override(argument).partition("=")[0].lstrip("+") for argument in arguments}
    if "resume" in keys:
        return run_with_hydra(_resume, "resume", arguments, ("trainer", "data", "logger"))
    if keys & {"experiment", "--help", "-h", "--hydra-help", "--config-name", "-cn"}:
        return run_with_hydra(_train, "train", arguments, adjust=respect_typed)
    if arguments:
        raise InputError(f"Name an experiment, as in experiment=can_demo:\n{list_experiments()}")
    print(f"Name an experiment, as in experiment=can_demo:\n{list_experiments()}")
    return None


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
