"""Score a checkpoint on the test sets of its own data, or on others."""

import sys
from collections.abc import Sequence

from hmer_pll.runtime.cli import command
from hmer_pll.runtime.cli.config import Config, run_with_hydra
from hmer_pll.runtime.cli.printing import print_results


def _evaluate(config: Config) -> None:
    # Imported here, to spare `--help` the import of PyTorch.
    from hmer_pll.runtime.training.scoring.evaluation import evaluate

    print_results(evaluate(config))


def main(arguments: Sequence[str]) -> None:
    run_with_hydra(_evaluate, "evaluate", arguments, open_keys=("data",))


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
