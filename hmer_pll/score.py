"""Score predictions against labels. A labelled row with no prediction counts as read empty."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from hmer_pll.core.errors import InputError
from hmer_pll.core.io.files import require_writable, write_bytes, write_text
from hmer_pll.runtime.cli import command
from hmer_pll.runtime.cli.printing import score_tables

_EXAMPLE = "--labels data/crohme/14_test_labels.txt --predictions run/predictions/test_2014.tsv"


def main(arguments: Sequence[str]) -> None:
    parser = command.parser("score", __doc__, _EXAMPLE)
    rows = "a name and its formula on each row: text, CSV, JSON or .xlsx"
    command.add_path(parser, "--labels", "FILE", rows, required=True)
    command.add_path(parser, "--predictions", "FILE", rows, required=True)
    command.add_path(parser, "--against", "FILE", "other predictions, for a paired test")
    command.add_label_flags(parser)
    parser.add_argument("--split", help="of labels with several: one, or all (default: test)")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    command.add_path(parser, "--html", "FILE", "write a page of the misread formulas")
    command.add_path(parser, "--images", "PATH", "a folder or pickle, for that page")
    drawn = "draw precision against coverage, where the predictions have confidences"
    command.add_path(parser, "--plot", "FILE", drawn)
    options = parser.parse_args(arguments)
    if options.images and not options.html:
        raise InputError("--images has no effect without --html. Add that, or leave it out.")
    if options.html and options.html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html would write to {options.html}. Name a file that ends in .html.")
    if options.plot and options.plot.suffix.lower() != ".png":
        raise InputError(f"--plot would write to {options.plot}. Name a file that ends in .png.")
    for out in filter(None, (options.html, options.plot)):
        require_writable(out)

    from hmer_pll.hmer.evaluation import scoring  # `--help` needs no PyTorch
    from hmer_pll.runtime.report.coverage import by_coverage, draw_coverage
    from hmer_pll.runtime.report.misreadings import misreadings_page

    def read(predictions: Path) -> list[scoring.Pair]:
        settings = options.encoding, options.label_format, options.split
        return scoring.pair_files(options.labels, predictions, *settings)

    scores = scoring.score_pairs(pairs := read(options.predictions))
    analysis = scoring.analyse_pairs(pairs, scores, options.against and read(options.against))
    plot = None
    if curve := scoring.confidence_curve(pairs):
        analysis["by_coverage"] = by_coverage(curve, len(pairs))
        plot = draw_coverage(curve, len(pairs)) if options.plot or options.html else None
    elif options.plot:
        raise InputError(f"{options.predictions} has no confidences. predict --json gives them.")
    if options.plot and plot:
        write_bytes(options.plot, plot)
    if options.html:
        write_text(options.html, misreadings_page(pairs, scores, options.images, plot))
    print(json.dumps(scores | analysis) if options.json else score_tables(scores, analysis))


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
