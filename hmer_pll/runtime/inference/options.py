"""The flags that the commands around a predictor share. `--help` imports this, so it is light."""

from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from hmer_pll.runtime.cli import command
from hmer_pll.runtime.cli.process_settings import let_threads_sleep, tune_process

if TYPE_CHECKING:
    from hmer_pll.core.predictor import Predictor


def add_model(parser: ArgumentParser) -> None:
    command.add_checkpoint(parser)
    parser.add_argument("--device", default="cpu", help="such as cuda (default: cpu)")


def add_labelled(parser: ArgumentParser) -> None:
    images = "a folder of images, or a pickle or a list of them"
    command.add_path(parser, "--images", "PATH", images, required=True)
    labels = "a name and its label on each row: text, CSV, JSON or .xlsx"
    command.add_path(parser, "--labels", "FILE", labels)
    command.add_label_flags(parser)


def load_model(options: Namespace) -> "Predictor[Any, Any]":
    """Load the predictor that the flags name, and tune the process for it."""
    from hmer_pll.runtime.inference.loading import load_predictor
    from hmer_pll.runtime.inference.onnx.folder import is_export
    from hmer_pll.runtime.runs.naming import checkpoint_path

    if not is_export(checkpoint_path(options.checkpoint)) and find_spec("torch"):
        let_threads_sleep()
        tune_process()
    return load_predictor(options.checkpoint, options.trust, options.device)
