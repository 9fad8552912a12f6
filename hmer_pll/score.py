"""Score predictions against labels. A labelled row with no prediction counts as read empty."""

import json
import sys
from collections.abc import Sequence

from hmer_pll.runtime import command
from hmer_pll.runtime.table import results_table

_EXAMPLE = "--labels data/crohme/14_test_labels.txt --predictions run/predictions/test_2014.tsv"


def main(arguments: Sequence[str]) -> None:
    parser = command.parser("score", __doc__, _EXAMPLE)
    rows = "a name and its tokens on each row"
    parser.add_argument("--labels", type=command.path, required=True, metavar="FILE", help=rows)
    parser.add_argument(
        "--predictions", type=command.path, required=True, metavar="FILE", help=rows
    )
    parser.add_argument("--encoding", default="utf-8", help="of both files (default: utf-8)")
    parser.add_argument(
        "--label-format",
        choices=("auto", "tokens", "latex"),
        default="auto",
        help="of both files (default: decided for each)",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options = parser.parse_args(arguments)

    from hmer_pll.hmer.scoring import score_files  # spares `--help` the import of PyTorch

    scores = score_files(
        options.labels, options.predictions, options.encoding, options.label_format
    )
    print(json.dumps(scores) if options.json else results_table(scores))


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
