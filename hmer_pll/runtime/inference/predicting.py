"""The flags of `predict`, which an export's script has too. `--help` needs no more than this."""

from argparse import ArgumentParser

from hmer_pll.runtime.cli import command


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
    out = "write a .tsv, .jsonl, .md or .tex file; started again, it goes on"
    command.add_path(parser, "--out", "FILE", out)
    command.add_path(parser, "--crops", "DIR", "save each formula's picture under its row's name")
    add("--workers", type=number, metavar="N", help="processes (default: the cores, up to 8)")
