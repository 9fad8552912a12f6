"""Read formulas, or classify images. Prints a name, a tab and the answer on each line.

--checkpoint also takes an exported folder. With none it uses the bundled formula reader, which is
for non-commercial use.
"""

import sys
from collections.abc import Sequence
from functools import partial

from hmer_pll.runtime.cli import command
from hmer_pll.runtime.inference.options import add_model, load_model
from hmer_pll.runtime.inference.predicting import add_arguments
from hmer_pll.runtime.runs.naming import checkpoint_path


def main(arguments: Sequence[str]) -> None:
    parser = command.parser("predict", __doc__, "--lines --out read.md homework.pdf scans/")
    add_model(parser)
    add_arguments(parser)
    drawn = "draw the doubtful symbols, and what the model saw in each image"
    command.add_path(parser, "--plots", "DIR", drawn)
    options = parser.parse_intermixed_args(arguments)

    from hmer_pll.runtime.inference.bulk.running import predict_all  # `--help` does without NumPy

    predict_all(partial(load_model, options), checkpoint_path(options.checkpoint), options)


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
