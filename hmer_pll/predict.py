"""Read formulas, or classify images. Prints a name, a tab and the answer on each line.

With no checkpoint it uses the bundled formula reader, which is for non-commercial use.
"""

import json
import logging
import sys
from collections.abc import Sequence

from hmer_pll.core.errors import FileError, InputError, RunError
from hmer_pll.runtime.cli import command

log = logging.getLogger("hmer_pll")


def main(arguments: Sequence[str]) -> None:
    parser = command.parser("predict", __doc__, "--json photo.jpg scans/")
    parser.add_argument(
        "inputs",
        type=command.path,
        nargs="+",
        metavar="INPUT",
        help="an image, an InkML file, a folder of them, or a pickle of images",
    )
    command.add_checkpoint(parser)
    add = parser.add_argument
    add("--device", default="cpu", help="such as cuda (default: cpu)")
    add("--beam", type=command.positive, metavar="N", help="1 is greedy (default: 5)")
    add("--batch-size", type=command.positive, metavar="N", help="(default: 8; classifiers 64)")
    add("--as-is", action="store_true", help="do not crop or rescale a formula, or even its light")
    add("--json", action="store_true", help="one object a line, with LaTeX and a confidence")
    add("--plots", type=command.path, metavar="DIR", help="draw what the model saw in each image")
    add("--max-file-pixels", type=command.positive, metavar="N", help="(default: 64000000)")
    options = parser.parse_intermixed_args(arguments)

    from hmer_pll.runtime.cli.process_settings import tune_process
    from hmer_pll.runtime.inference.inputs import (
        find_inputs,  # spares `--help` the import of PyTorch
    )
    from hmer_pll.runtime.inference.loading import load_predictor
    from hmer_pll.runtime.report.pictures import save_figures

    tune_process()
    predictor = load_predictor(options.checkpoint, options.trust, options.device)
    for setting in ("beam", "batch_size", "as_is", "max_file_pixels"):
        if value := getattr(options, setting):
            if not hasattr(predictor, setting):
                flag = setting.replace("_", "-")
                raise InputError(f"--{flag} has no effect on this checkpoint. Leave it out.")
            setattr(predictor, setting, value)
    if options.json and not predictor.calibrated:
        log.warning("This checkpoint's confidence is not calibrated. That of a best.ckpt is.")

    sources, skipped = find_inputs(options.inputs, predictor.open), 0
    for name, result in zip(sources, predictor.each(sources.values()), strict=True):
        if isinstance(result, FileError):
            log.error("Skipped: %s", result)
            skipped += 1
            continue
        row = {"name": name} | result.as_dict()
        print(json.dumps(row) if options.json else f"{name}\t{result}", flush=True)
        if options.plots:
            save_figures(predictor.figures(result), options.plots, name)
    if skipped:
        raise RunError(f"{skipped} of {len(sources)} could not be read.")


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
