"""Run the model in this folder. Prints a name, a tab and the answer on each line."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hmer_pll.core.predictor import Predictor
from hmer_pll.runtime.cli import command
from hmer_pll.runtime.inference.bulk.running import predict_all
from hmer_pll.runtime.inference.onnx.folder import open_export
from hmer_pll.runtime.inference.predicting import add_arguments


def load() -> Predictor[Any, Any]:
    """A predictor, which takes paths, Pillow images or arrays."""
    return open_export(Path(__file__).parent)


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.set_defaults(device="cpu", plots=None)
    predict_all(load, Path(__file__).parent, parser.parse_intermixed_args(arguments))


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
