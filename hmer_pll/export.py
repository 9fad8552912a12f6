"""Write a model as ONNX, in a folder that answers as `predict` does and needs no PyTorch."""

import re
import sys
from collections.abc import Sequence
from importlib import import_module

from hmer_pll.core.errors import InputError
from hmer_pll.runtime.cli import command


def main(arguments: Sequence[str]) -> None:
    parser = command.parser("export", __doc__, "--checkpoint best.ckpt --out exported")
    command.add_checkpoint(parser)
    command.add_path(parser, "--out", "DIR", "a new or empty folder", required=True)
    options = parser.parse_args(arguments)

    with command.needing_extra("export"):
        installed = import_module("onnxscript").__version__
    # An older one fails deep within PyTorch, or writes graphs that do not run.
    if [*map(int, re.findall(r"\d+", installed))] < [0, 7, 2]:
        raise InputError(f'onnxscript {installed} is too old: pip install "onnxscript>=0.7.2"')
    from hmer_pll.runtime.inference.export.folder import export  # `--help` does without PyTorch
    from hmer_pll.runtime.runs.naming import checkpoint_path

    export(checkpoint_path(options.checkpoint), options.out, options.trust)
    print(f"Wrote {options.out}. Its README.md says how to use it.")


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
