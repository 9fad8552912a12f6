"""Read formulas, or classify images. Prints a name, a tab and the answer on each line.

--checkpoint also takes an exported folder. With none it uses the bundled formula reader, which is
for non-commercial use.
"""

import sys
from collections.abc import Sequence

from hmer_pll.core.io.files import require_writable
from hmer_pll.runtime.cli import command
from hmer_pll.runtime.inference.options import add_model, load_model
from hmer_pll.runtime.inference.predicting import add_arguments, print_answers


def main(arguments: Sequence[str]) -> None:
    parser = command.parser("predict", __doc__, "--json photo.jpg scans/")
    add_model(parser)
    add_arguments(parser)
    drawn = "draw the doubtful symbols, and what the model saw in each image"
    command.add_path(parser, "--plots", "DIR", drawn)
    options = parser.parse_intermixed_args(arguments)
    if options.plots:
        require_writable(options.plots)

    predictor = load_model(options)
    for name, answer in print_answers(predictor, options):
        if options.plots:
            from hmer_pll.runtime.report.pictures import save_figures  # only plots need it

            save_figures(predictor.figures(answer), options.plots, name)


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
