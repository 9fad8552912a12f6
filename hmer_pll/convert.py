"""Make one of our checkpoints from one of the official CAN (github.com/LBH1024/CAN)."""

import sys
from collections.abc import Sequence

from hmer_pll.core.io.files import require_new
from hmer_pll.runtime.cli import command

_EXAMPLE = "--official CAN.pth --vocabulary data/crohme/words_dict.txt --out can.ckpt"
_FILES = {
    "--official": "the .pth file that the official code wrote",
    "--vocabulary": "the words_dict.txt that it was trained with",
    "--out": "the checkpoint to write",
}


def main(arguments: Sequence[str]) -> None:
    parser = command.parser("convert", __doc__, _EXAMPLE)
    for flag, meaning in _FILES.items():
        command.add_path(parser, flag, "FILE", meaning, required=True)
    options = parser.parse_args(arguments)
    require_new(options.out)

    from hmer_pll.core.checkpoint import save_checkpoint  # spares `--help` the import of PyTorch
    from hmer_pll.hmer.official import convert

    save_checkpoint(convert(options.official, options.vocabulary), options.out, replace=False)
    print(f"Wrote {options.out}")


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
