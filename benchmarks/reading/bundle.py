"""python -m benchmarks.reading.bundle RUN_DIR

Makes the best checkpoint of a finished `reader` or `reader_continued` the bundled one, in fp16.
"""

import argparse

from hmer_pll.core.checkpoint import load_checkpoint, save_checkpoint
from hmer_pll.runtime.runs.naming import checkpoint_path
from hmer_pll.weights import BUNDLED


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir")
    checkpoint = load_checkpoint(checkpoint_path(parser.parse_args().run_dir))
    checkpoint["state_dict"] = {name: w.half() for name, w in checkpoint["state_dict"].items()}
    checkpoint["data"]["args"].pop("data_dir", None)
    save_checkpoint(checkpoint, BUNDLED)


if __name__ == "__main__":
    main()
