"""Serve a page on which to draw or upload a formula, or with a classifier, to upload an image.

With no checkpoint it uses the bundled formula reader, which is for non-commercial use.
"""

import os
import sys
import time
from collections.abc import Sequence
from tempfile import TemporaryDirectory

from hmer_pll.core.errors import require
from hmer_pll.runtime.cli import command


def main(arguments: Sequence[str]) -> None:
    parser = command.parser("serve", __doc__, "--port 7861")
    command.add_checkpoint(parser)
    parser.add_argument("--device", default="cpu", help="such as cuda (default: cpu)")
    parser.add_argument(
        "--host", default="127.0.0.1", help="off loopback it wants a token (default: 127.0.0.1)"
    )
    parser.add_argument("--port", type=command.positive, default=7860, help="(default: 7860)")
    options = parser.parse_args(arguments)
    require(options.port < 2**16, "--port", options.port, "below 65536")

    # Gradio keeps each upload in this folder, and would leave them there.
    with TemporaryDirectory(prefix="hmer_pll-", ignore_cleanup_errors=True) as uploads:
        os.environ.update(GRADIO_TEMP_DIR=uploads, GRADIO_ANALYTICS_ENABLED="False")
        with command.needing_extra("serve"):
            from hmer_pll.runtime.inference.serving.page import build_page
        from hmer_pll.runtime.inference.loading import load_predictor
        from hmer_pll.runtime.inference.serving.access import token_for
        from hmer_pll.runtime.inference.serving.server import serving

        page = build_page(load_predictor(options.checkpoint, options.trust, options.device))
        with serving(page, options.host, options.port, token_for(options.host)) as url:
            print(f"Serving on {url} until Ctrl-C", flush=True)
            while True:
                time.sleep(1)


if __name__ == "__main__":
    sys.exit(command.run(main, sys.argv[1:]))
