"""Score predictions against labels. A labelled row with no prediction counts as read empty."""

import json
import sys
from collections.abc import Sequence
from functools import partial

from hmer_pll.core.errors import InputError
from hmer_pll.core.io.files import write_bytes, write_text
from hmer_pll.runtime.cli import command
from hmer_pll.runtime.cli.printing import score_tables

_EXAMPLE = "--labels data/crohme/14_test_labels.txt --predictions run/predictions/test_2014.tsv"


def main(arguments: Sequence[str]) -> None:
    parser = command.parser("score", __doc__, _EXAMPLE)
    rows = "a name and its formula on each row: text, CSV, JSON or .xlsx"
    parser.add_argument("--labels", type=command.path, required=True, metavar="FILE", help=rows)
    parser.add_argument(
        "--predictions", type=command.path, required=True, metavar="FILE", help=rows
    )
    parser.add_argument(
        "--against", type=command.path, metavar="FILE", help="other predictions, for a paired test"
    )
    command.add_label_flags(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--html", type=command.path, metavar="FILE", help="write a page of the misread formulas"
    )
    parser.add_argument(
        "--images", type=command.path, metavar="PATH", help="a folder or pickle, for that page"
    )
    drawn = "draw precision against coverage, where the predictions have confidences"
    parser.add_argument("--plot", type=command.path, metavar="FILE", help=drawn)
    options = parser.parse_args(arguments)
    if options.images and not options.html:
        raise InputError("--images has no effect without --html. Add that, or leave it out.")
    if options.html and options.html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html would write to {options.html}. Name a file that ends in .html.")
    if options.plot and options.plot.suffix.lower() != ".png":
        raise InputError(f"--plot would write to {options.plot}. Name a file that ends in .png.")

    # `--help` needs no PyTorch.
    from hmer_pll.hmer.evaluation.scoring import (
        analyse_pairs,
        confidence_curve,
        pair_files,
        score_pairs,
    )
    from hmer_pll.runtime.report.coverage import by_coverage, draw_coverage
    from hmer_pll.runtime.report.misreadings import misreadings_page

    read = partial(
        pair_files, options.labels, encoding=options.encoding, label_format=options.label_format
    )
    scores = score_pairs(pairs := read(options.predictions))
    analysis = analyse_pairs(pairs, scores, options.against and read(options.against))
    plot = None
    if curve := confidence_curve(pairs):
        analysis["by_coverage"] = by_coverage(curve, len(pairs))
        plot = draw_coverage(curve, len(pairs)) if options.plot or options.html else None
    if options.plot:
        if not plot:
            raise InputError(
                f"{options.predictions} has no confidences. predict --json gives them."
            )
        write_bytes(options.plot, plot)
    if options.html:
        write_text(options.html, misreadings_page(pairs, scores, options.images, plot))
    print(json.dumps(scores | analysis) if options.json else score_tables(scores, analysis))


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
