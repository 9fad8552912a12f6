"""The flags and the output of `predict`, which an export's script has too."""

import json
import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

from hmer_pll.core.errors import FileError, RunError
from hmer_pll.runtime.cli import command

if TYPE_CHECKING:
    from hmer_pll.core.predictor import Answer, Predictor

log = logging.getLogger("hmer_pll")

_SETTINGS = ("top", "lines", "beam", "batch_size", "as_is", "max_file_pixels")


def add_arguments(parser: ArgumentParser) -> None:
    add, number = parser.add_argument, command.positive
    inputs = "an image, a PDF, an InkML file, a folder of them, or a pickle of images"
    command.add_path(parser, "inputs", "INPUT", inputs, nargs="+")
    add("--json", action="store_true", help="one object a line, with LaTeX and confidences")
    add("--top", type=number, metavar="N", help="as --json, with the N likeliest answers")
    expected = "as --json, with the chance that each picture says what this label file expects"
    command.add_path(parser, "--expect", "FILE", expected)
    command.add_label_flags(parser)
    add("--lines", action="store_true", help="read each line of a page of working")
    add("--beam", type=number, metavar="N", help="1 is greedy (default: 5)")
    add("--batch-size", type=number, metavar="N", help="(default: 8; classifiers 64)")
    add("--as-is", action="store_true", help="do not crop or rescale a formula, or even its light")
    add("--max-file-pixels", type=number, metavar="N", help="(default: 64000000)")


def print_answers(
    predictor: "Predictor[Any, Any]", options: Namespace
) -> Iterator[tuple[str, "Answer"]]:
    """Print and yield each answer with its name. Raises at the end if any is missing."""
    from hmer_pll.core.predictor import named_answers  # `--help` needs none of these
    from hmer_pll.runtime.inference.inputs import find_inputs

    had_threshold = predictor.threshold is not None
    predictor = predictor.configured(**{key: getattr(options, key) for key in _SETTINGS})
    if had_threshold and predictor.threshold is None:
        log.warning("The threshold holds for the default way of reading, so accept is left out.")
    if (as_json := options.json or options.top or options.expect) and not predictor.calibrated:
        log.warning("This model's confidence is not calibrated. That of a best.ckpt is.")
    sources, skipped = find_inputs(options.inputs, predictor.open), 0
    if options.expect:
        from hmer_pll.runtime.inference.keys import Key  # a classifier's export has no SciPy

        key = Key(predictor, list(sources), options)
    for file, result in zip(sources, predictor.each(sources.values()), strict=True):
        if isinstance(result, FileError):
            log.error("Skipped: %s", result)
            skipped += 1
            continue
        for name, found in named_answers(file, result).items():
            answer = key.applied(name, cast(Any, found)) if options.expect else found
            row = json.dumps({"name": name} | answer.as_dict()) if as_json else f"{name}\t{answer}"
            print(row, flush=True)
            if answer.hint:
                log.warning("%s %s", name, answer.hint)
            yield name, answer
    if skipped:
        raise RunError(f"{skipped} of {len(sources)} could not be read.")
