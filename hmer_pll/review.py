"""Find the mistakes in your formulas' labels, or without --labels, label your images.

It writes suspects.csv, with the likeliest mistake first, and review.html, on which you go through
them and save a label file. Your own file is never changed.
"""

import sys
from collections.abc import Sequence

from hmer_pll.core.errors import InputError
from hmer_pll.core.io.files import require_new
from hmer_pll.runtime.cli import command
from hmer_pll.runtime.inference.options import add_labelled, add_model, load_model

_EXAMPLE = "--checkpoint best.ckpt --images photos --labels labels.txt --out review"


def main(arguments: Sequence[str]) -> None:
    parser = command.parser("review", __doc__, _EXAMPLE)
    add_model(parser)
    add_labelled(parser)
    command.add_path(parser, "--out", "DIR", "a new or empty folder", required=True)
    top = "so many get a suggestion, and are on the page (default: 200)"
    parser.add_argument("--top", type=command.positive, default=200, metavar="N", help=top)
    options = parser.parse_args(arguments)
    require_new(options.out, folder=True)

    # `--help` needs neither of these.
    from hmer_pll.hmer.reading.formula_predictor import FormulaPredictor
    from hmer_pll.runtime.inference.reviewing import review

    if not isinstance(predictor := load_model(options), FormulaPredictor):
        raise InputError("review is for formulas. A classifier's run has its own suspects.html.")
    print(f"{review(predictor, options)}. Open {options.out / 'review.html'} in a browser.")


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
