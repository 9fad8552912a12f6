"""Fit a model's confidence to your own labelled images, which it was not trained on.

With --precision, the new checkpoint also says which answers to accept. With 95% confidence, at
least that share of them is right.
"""

import json
import sys
from collections.abc import Sequence

from hmer_pll.core.errors import InputError, require
from hmer_pll.core.io.files import require_new
from hmer_pll.runtime.cli import command
from hmer_pll.runtime.cli.printing import results_table
from hmer_pll.runtime.cli.process_settings import let_threads_sleep, tune_process
from hmer_pll.runtime.inference.options import add_labelled, add_model

_EXAMPLE = "--checkpoint best.ckpt --images new --labels new.txt --precision 0.95 --out sure.ckpt"


def main(arguments: Sequence[str]) -> None:
    parser = command.parser("calibrate", __doc__, _EXAMPLE)
    add_model(parser)
    add_labelled(parser)
    command.add_path(parser, "--out", "FILE", "a new one", required=True)
    parser.add_argument("--precision", type=float, metavar="P", help="a share, such as 0.98")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options = parser.parse_args(arguments)
    if (precision := options.precision) is not None:
        require(0 < precision < 1, "--precision", precision, "above 0 and below 1, as 0.98 is")
    require_new(options.out)

    let_threads_sleep()
    from hmer_pll.runtime.inference.calibrating import calibrate  # `--help` needs no PyTorch
    from hmer_pll.runtime.inference.onnx.folder import is_export
    from hmer_pll.runtime.runs.naming import checkpoint_path

    if is_export(path := checkpoint_path(options.checkpoint)):
        raise InputError(f"{path} is an export. Calibrate its checkpoint, and export the result.")
    tune_process()
    figures = calibrate(path, options)
    known = {name: value for name, value in figures.items() if value is not None}
    print(json.dumps(figures) if options.json else results_table(known))


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
